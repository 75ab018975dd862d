"""Counts along the outcome's axis: who is at risk, the product-limit curve, and the cuts."""

from libc.math cimport INFINITY

from survcpm.kernels.vector cimport BLOCK, vectorised


def fill_risk_table(const int[::1] position, const unsigned char[::1] exact,
                    const double[::1] weights, const int[::1] starts, double[::1] events_out,
                    double[::1] survivors_out):
    """At each position, the weight of the events, and of the rows that are known to outlast it.

    `position` is sorted, and `weights` may be None. A row censored at a position outlasts it.
    """
    cdef Py_ssize_t i = position.shape[0] - 1, j, stratum
    cdef double weight, later, events, censored
    cdef bint weighted = weights is not None
    with nogil:
        for stratum in range(starts.shape[0] - 2, -1, -1):
            later = 0.0
            for j in range(starts[stratum + 1] - 1, starts[stratum] - 1, -1):
                events = censored = 0.0
                while i >= 0 and position[i] == j:
                    weight = weights[i] if weighted else 1.0
                    events += weight * exact[i]
                    censored += weight * (1 - exact[i])
                    i -= 1
                events_out[j], survivors_out[j] = events, later + censored
                later += censored + events


cdef inline void add_exactly(double* total, double term) noexcept nogil:
    """Add to total[0], and keep what rounding lost in total[1] (Knuth's two-sum)."""
    cdef double rounded = total[0] + term
    cdef double taken = rounded - total[0]
    total[1] += (total[0] - (rounded - taken)) + (term - taken)
    total[0] = rounded


def fill_survivor_sums(const int[::1] entry, const int[::1] position,
                       const unsigned char[::1] exact, const double[::1] terms,
                       double[:, ::1] entering, double[::1] sums_out):
    """At each position, the sum of `terms` over the rows that entered before it and outlast it.

    `position` is sorted, and `entering` is zeroed room for three numbers at each position. The
    sums carry twice the usual digits, so a row that leaves takes all of its term with it, and
    they are exactly 0 where no row is left.
    """
    cdef Py_ssize_t j, tied, i = position.shape[0] - 1
    cdef double total[2]
    cdef double count = 0.0
    total[0] = total[1] = 0.0
    with nogil:
        for j in range(position.shape[0]):
            add_exactly(&entering[entry[j], 0], terms[j])
            entering[entry[j], 2] += 1.0
        for j in range(sums_out.shape[0] - 1, -1, -1):
            add_exactly(total, -entering[j, 0])
            add_exactly(total, -entering[j, 1])
            count -= entering[j, 2]
            if count == 0.0:
                total[0] = total[1] = 0.0
            tied = i
            while tied >= 0 and position[tied] == j:
                add_exactly(total, 0.0 if exact[tied] else terms[tied])
                tied -= 1
            sums_out[j] = total[0] + total[1]
            count += i - tied
            while i > tied:
                add_exactly(total, terms[i] if exact[i] else 0.0)
                i -= 1


cdef vectorised find_shares(const double* events, const double* survivors, Py_ssize_t n,
                            double* failing, double* lasting) noexcept nogil:
    cdef Py_ssize_t j
    cdef double at_risk, empty
    for j in range(n):
        at_risk = events[j] + survivors[j]
        empty = 0.0 if at_risk > 0.0 else 1.0
        failing[j] = events[j] / (at_risk + empty)
        lasting[j] = (survivors[j] + empty) / (at_risk + empty)


def fill_product_limit(const double[::1] events, const double[::1] survivors,
                       const int[::1] starts, double[::1] survival_out, double[::1] cdf_out):
    """S and 1 - S just after each position (Kaplan and Meier, 1958), each to full precision.

    The outputs may be the inputs.
    """
    cdef double failing[BLOCK]
    cdef double lasting[BLOCK]
    cdef Py_ssize_t j, stratum, start, size
    cdef double survival, cdf
    with nogil:
        for stratum in range(starts.shape[0] - 1):
            survival, cdf, start = 1.0, 0.0, starts[stratum]
            while start < starts[stratum + 1]:
                size = min(<Py_ssize_t>BLOCK, starts[stratum + 1] - start)
                find_shares(&events[start], &survivors[start], size, failing, lasting)
                for j in range(size):
                    cdf += survival * failing[j]
                    survival *= lasting[j]
                    survival_out[start + j], cdf_out[start + j] = survival, cdf
                start += size


cdef vectorised greenwood_terms(const double* events, const double* survivors, Py_ssize_t n,
                                double* terms) noexcept nogil:
    cdef Py_ssize_t j
    cdef double product, term
    for j in range(n):
        product = (events[j] + survivors[j]) * survivors[j]
        term = events[j] / product
        terms[j] = term if product > 0.0 else 0.0


def fill_greenwood_terms(const double[::1] events, const double[::1] survivors,
                         double[::1] terms_out):
    """The variance of each step of log S; 0 where the curve falls to 0, and has no error left."""
    with nogil:
        greenwood_terms(&events[0], &survivors[0], events.shape[0], &terms_out[0])


def fill_steps(const double[::1] values, const double[::1] events, Py_ssize_t start,
               Py_ssize_t stop, double[::1] steps_out):
    """Gather the values of the positions start:stop that hold an event, and return their number."""
    cdef Py_ssize_t j, count = 0
    with nogil:
        for j in range(start, stop):
            steps_out[count] = values[j]
            count += events[j] > 0.0
    return count


def fill_ends(const double[::1] values, const double[::1] events, const double[::1] survivors,
              const int[::1] starts, double[::1] ends_out):
    """Each stratum's last value at risk if some outlast it, else +inf; -inf if it has no rows."""
    cdef Py_ssize_t j, stratum
    with nogil:
        for stratum in range(ends_out.shape[0]):
            ends_out[stratum] = -INFINITY
            for j in range(starts[stratum + 1] - 1, starts[stratum] - 1, -1):
                if events[j] > 0.0 or survivors[j] > 0.0:
                    ends_out[stratum] = values[j] if survivors[j] > 0.0 else INFINITY
                    break


def fill_running_sums(const double[::1] terms, const int[::1] starts, double[::1] sums_out):
    """Cumulative sums that start again in each stratum."""
    cdef Py_ssize_t j, stratum
    cdef double running
    with nogil:
        for stratum in range(starts.shape[0] - 1):
            running = 0.0
            for j in range(starts[stratum], starts[stratum + 1]):
                running += terms[j]
                sums_out[j] = running


def fill_neighbour_cuts(const int[::1] position, const unsigned char[::1] exact,
                        const int[::1] row_starts, double[::1] events, double[::1] survivors,
                        int[::1] upper_out, int[::1] lower_out, int[::1] cut_starts_out):
    """The cuts around each sorted exact or right-censored row; -1 where the bound is open.

    A cut lies just after each position with both events and survivors. Those entries of the
    risk table are moved to its front.
    """
    cdef Py_ssize_t i, stratum
    cdef int passed = 0, first, previous = -1, is_cut = 0, own, upper
    with nogil:
        for stratum in range(row_starts.shape[0] - 1):
            first = cut_starts_out[stratum] = passed
            for i in range(row_starts[stratum], row_starts[stratum + 1]):
                if position[i] != previous:
                    previous = position[i]
                    is_cut = (events[previous] > 0.0) & (survivors[previous] > 0.0)
                    events[passed], survivors[passed] = events[previous], survivors[previous]
                    passed += is_cut
                own = is_cut & exact[i]
                upper = passed - 1 - own
                upper_out[i] = upper if upper >= first else -1
                lower_out[i] = own * passed - 1
        cut_starts_out[row_starts.shape[0] - 1] = passed

"""The partial likelihood when each risk set holds the next, so that its sums only ever add.

The information is the sum over rows of expected · x x', less the sum over times of mean · mean'.
Both are products of blocks of columns, and nothing of the size times × columns is stored.
"""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport NAN, fabs

from survcpm.kernels.addresses cimport from_column, from_item
from survcpm.kernels.partial cimport efron_terms
from survcpm.kernels.products cimport (
    add_column_sums, add_combination, add_gram, fill_upper_triangle, total
)
from survcpm.kernels.vector cimport BLOCK, fast_exp, vectorised


cdef vectorised exponentiate(double* eta, const double* weights, const unsigned char* exact,
                             Py_ssize_t n, double room, double* risk) noexcept nogil:
    """Fill the weighted risks, and keep η only at events. It becomes NaN if it is too large."""
    cdef Py_ssize_t i
    for i in range(n):
        risk[i] = fast_exp(-eta[i])
        eta[i] = eta[i] * exact[i] if fabs(eta[i]) < room else NAN
    if weights != NULL:
        for i in range(n):
            risk[i] *= weights[i]


cdef vectorised subtract_observed(const double* expected, const double* weights,
                                  const unsigned char* exact, Py_ssize_t n,
                                  double* excess) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        excess[i] = expected[i] - exact[i] * (1.0 if weights == NULL else weights[i])


cdef vectorised running_sums(const double* x, Py_ssize_t stride, Py_ssize_t p, Py_ssize_t n,
                             const double* risk, const double* keep, const int* slots,
                             double* running, double* out) noexcept nogil:
    """From the last row to the first: running = keep * running + risk * x, stored in its slot.

    Four columns at once hide the time that each addition waits for the last.
    """
    cdef Py_ssize_t i, lane, first = 0
    cdef Py_ssize_t columns[4]
    cdef double sums[4]
    while first < p:
        for lane in range(4):
            columns[lane] = min(first + lane, p - 1)
            sums[lane] = running[columns[lane]]
        for i in range(n - 1, -1, -1):
            for lane in range(4):
                sums[lane] = risk[i] * x[columns[lane] * stride + i] + keep[i] * sums[lane]
                out[columns[lane] * BLOCK + slots[i]] = sums[lane]
        for lane in range(4):
            running[columns[lane]] = sums[lane]
        first += 4


cdef class NestedRows:
    """Sorted rows, with the fields of `Rows` and `EventTimes`; `weights` and `offset` may be None.

    `tied` asks for Efron's terms, and |η| must stay under `room`. Call the three methods in turn,
    with one workspace. Pieces start:stop move so as not to part the rows of one time.
    """

    cdef const double[:, ::1] x
    cdef const double[::1] weights, offset, event_weights
    cdef const unsigned char[::1] exact
    cdef const int[::1] stop, counts
    cdef const Py_ssize_t[::1] row_starts
    cdef bint tied, weighted, has_offset
    cdef double room
    cdef Py_ssize_t n, p, k
    cdef tuple arguments
    cdef readonly Py_ssize_t workspace_size

    def __init__(self, x, weights, offset, exact, stop, row_starts, counts, event_weights, tied,
                 room):
        self.arguments = (
            x, weights, offset, exact, stop, row_starts, counts, event_weights, tied, room
        )
        self.x, self.weights, self.offset, self.exact = x, weights, offset, exact
        self.stop, self.row_starts, self.counts = stop, row_starts, counts
        self.event_weights, self.tied, self.room = event_weights, tied, room
        self.weighted, self.has_offset = weights is not None, offset is not None
        self.n, self.p, self.k = self.x.shape[1], self.x.shape[0], self.counts.shape[0]
        # Each row's risk and expected count; each time's total, Efron terms and failing total.
        self.workspace_size = 2 * self.n + (7 if self.tied else 3) * (self.k + 1)

    def __reduce__(self):
        return NestedRows, self.arguments

    cdef Py_ssize_t time_start(self, Py_ssize_t row) noexcept nogil:
        """The first row whose last time is that of this row."""
        cdef Py_ssize_t low = 0, high = row, middle
        if row == self.n:
            return row
        while low < high:
            middle = (low + high) // 2
            if self.stop[middle] < self.stop[row]:
                low = middle + 1
            else:
                high = middle
        return low

    cdef Py_ssize_t next_stratum(self, Py_ssize_t row) noexcept nogil:
        """The first stratum that starts after this row."""
        cdef Py_ssize_t low = 0, high = self.row_starts.shape[0] - 1, middle
        while low < high:
            middle = (low + high) // 2
            if self.row_starts[middle] <= row:
                low = middle + 1
            else:
                high = middle
        return low

    def fill_risks(self, const double[::1] slopes, Py_ssize_t start, Py_ssize_t stop,
                   double[::1] workspace, double[::1] carry_out):
        """Return the events' sum of -η, NaN if η is out of room, and whether a stratum ends here.

        The carry, for the pieces before this, is the sum of risk * x in the first stratum.
        """
        cdef double eta[BLOCK]
        cdef double value = 0.0
        cdef const double* weights
        cdef Py_ssize_t i, size, carried
        with nogil:
            start, stop = self.time_start(start), self.time_start(stop)
            carried = self.row_starts[self.next_stratum(start)] if start else 0
            carry_out[:] = 0.0
            while start < stop:
                size = min(<Py_ssize_t>BLOCK, stop - start)
                weights = &self.weights[start] if self.weighted else NULL
                for i in range(size):
                    eta[i] = self.offset[start + i] if self.has_offset else 0.0
                add_combination(from_column(self.x, start), self.n, self.p, size,
                                from_item(slopes, 0), eta)
                exponentiate(eta, weights, &self.exact[start], size, self.room, &workspace[start])
                value -= total(eta, weights, size)
                if start < carried:
                    add_column_sums(from_column(self.x, start), self.n, self.p,
                                    min(size, carried - start), &workspace[start],
                                    from_item(carry_out, 0))
                start += size
        return value, carried <= stop

    def fill_hazards(self, double[::1] workspace):
        """Find each time's Efron terms and each row's expected count; return the sum of log D."""
        cdef double log_total
        with nogil:
            log_total = self.find_hazards(&workspace[0])
        return log_total

    cdef double find_hazards(self, double* risk) noexcept nogil:
        cdef Py_ssize_t i, j, stratum, k = self.k
        cdef double* expected = risk + self.n
        # These two count the times from 1, as `stop` does.
        cdef double* totals = expected + self.n
        cdef double* failing = totals + 6 * (k + 1)
        cdef double* terms = totals + k + 1
        cdef const int* stop = &self.stop[0]
        cdef double running, log_total
        for stratum in range(self.row_starts.shape[0] - 2, -1, -1):
            # Rows before a stratum's first event write a total that is later written over.
            running = 0.0
            for i in range(self.row_starts[stratum + 1] - 1, self.row_starts[stratum] - 1, -1):
                running += risk[i]
                totals[stop[i]] = running
        if self.tied:
            for j in range(k + 1):
                failing[j] = 0.0
            for i in range(self.n):
                failing[stop[i]] += risk[i] * self.exact[i]
        log_total = efron_terms(&self.counts[0], &self.event_weights[0], totals + 1,
                                failing + 1 if self.tied else NULL, k, terms)
        j = 0
        for stratum in range(self.row_starts.shape[0] - 1):
            if self.row_starts[stratum] == self.row_starts[stratum + 1]:
                continue
            totals[j] = running = 0.0
            while j < stop[self.row_starts[stratum + 1] - 1]:
                running += terms[j]
                j += 1
                totals[j] = running
            for i in range(self.row_starts[stratum], self.row_starts[stratum + 1]):
                expected[i] = risk[i] * totals[stop[i]]
        if self.tied:
            for i in range(self.n):
                expected[i] -= risk[i] * self.exact[i] * terms[2 * k + stop[i] - 1]
        return log_total

    def score_in_place(self, double[:, ::1] combinations, double[::1] workspace,
                       double[::1] values_out):
        """Turn each row of x · slopes into the gradient in η, and give its log-likelihood.

        That is NaN if η is out of room. The columns play no part.
        """
        cdef const double* weights = &self.weights[0] if self.weighted else NULL
        cdef double* eta
        cdef Py_ssize_t i, row, n = self.n
        with nogil:
            for row in range(combinations.shape[0]):
                eta = &combinations[row, 0]
                for i in range(n * self.has_offset):
                    eta[i] += self.offset[i]
                exponentiate(eta, weights, &self.exact[0], n, self.room, &workspace[0])
                values_out[row] = -total(eta, weights, n) - self.find_hazards(&workspace[0])
                subtract_observed(&workspace[n], weights, &self.exact[0], n, eta)

    def fill_derivatives(self, const double[::1] workspace, const double[::1] carry,
                         Py_ssize_t start, Py_ssize_t stop, double[:, ::1] sums_out):
        """The piece's information, and in a last row its gradient. `carry` may be None."""
        cdef Py_ssize_t j, size, p = self.p
        cdef bint carried = carry is not None
        cdef double* running = <double*>PyMem_Malloc(2 * p * (BLOCK + 1) * sizeof(double))
        if running == NULL:
            raise MemoryError
        with nogil:
            start, stop = self.time_start(start), self.time_start(stop)
            sums_out[:, :] = 0.0
            for j in range(p):
                running[j], running[p + j] = carry[j] if carried else 0.0, 0.0
            while p and stop > start:
                size = min(<Py_ssize_t>BLOCK, stop - start)
                stop -= size
                self.subtract_means(&workspace[0], stop, size, running, from_column(sums_out, 0))
                self.add_rows(&workspace[self.n], stop, size, from_column(sums_out, 0))
            fill_upper_triangle(from_column(sums_out, 0), p)
        PyMem_Free(running)

    cdef void add_rows(self, const double* expected, Py_ssize_t start, Py_ssize_t size,
                       double* sums) noexcept nogil:
        cdef double excess[BLOCK]
        cdef const double* weights = &self.weights[start] if self.weighted else NULL
        cdef Py_ssize_t p = self.p
        subtract_observed(expected + start, weights, &self.exact[start], size, excess)
        add_column_sums(from_column(self.x, start), self.n, p, size, excess, sums + p * p)
        add_gram(from_column(self.x, start), self.n, p, size, expected + start, sums)

    cdef bint has_ties(self, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
        """Whether any of these times, counted from 1, has several events. Most blocks have none."""
        cdef Py_ssize_t j
        cdef int most = 0
        for j in range(max(first - 1, 0), last):
            most = max(most, self.counts[j])
        return most > 1

    cdef void subtract_means(self, const double* workspace, Py_ssize_t start, Py_ssize_t size,
                             double* running, double* sums) noexcept nogil:
        """Carry the risk sets' sums back through a block, and use those that it completes."""
        cdef double keep[BLOCK]
        cdef double factors[BLOCK]
        cdef double shares[BLOCK]
        cdef int slots[BLOCK]
        cdef Py_ssize_t i, j, p = self.p, k = self.k, stratum = self.next_stratum(start)
        cdef const int* stop = &self.stop[start]
        cdef const double* x = from_column(self.x, start)
        cdef const double* risk = workspace + start
        cdef double* at_risk = running + 2 * p
        cdef double* failing = at_risk + p * BLOCK
        # Slot 0 is unfinished if its time began in an earlier block.
        cdef Py_ssize_t skipped = stop[0] == (self.stop[start - 1] if start else 0)
        cdef Py_ssize_t count = stop[size - 1] - stop[0] + 1 - skipped
        cdef const double* squares = workspace + 2 * self.n + 2 * k + stop[0] + skipped
        for i in range(size):
            keep[i], slots[i] = 1.0, stop[i] - stop[0]
        while stratum < self.row_starts.shape[0] and self.row_starts[stratum] <= start + size:
            keep[self.row_starts[stratum] - 1 - start] = 0.0
            stratum += 1
        running_sums(x, self.n, p, size, risk, keep, slots, running, at_risk)
        if self.tied and self.has_ties(stop[0], stop[size - 1]):
            for i in range(size):
                keep[i] = start + i + 1 < self.n and stop[i + 1] == stop[i]
                factors[i] = risk[i] * self.exact[start + i]
            running_sums(x, self.n, p, size, factors, keep, slots, running + p, failing)
            # Completing the square turns a time's sum over its steps into two products.
            for i in range(count):
                shares[i] = squares[2 * k + i] / squares[i]
                factors[i] = shares[i] * squares[2 * k + i] - squares[3 * k + i]
            add_gram(failing + skipped, BLOCK, p, count, factors, sums)
            for j in range(p):
                for i in range(count):
                    at_risk[j * BLOCK + skipped + i] -= shares[i] * failing[j * BLOCK + skipped + i]
        for i in range(count):
            factors[i] = -squares[i]
        add_gram(at_risk + skipped, BLOCK, p, count, factors, sums)

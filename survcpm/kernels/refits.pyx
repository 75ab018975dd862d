"""Quick refits of a proportional hazards model, from a start and an information close to its own.

The baseline is profiled out, so a step needs only the slopes' gradient, and BFGS's update corrects
the information. Whatever is not plain sailing is given up, and left to Newton's method.
"""

from libc.math cimport INFINITY, NAN, expm1, fabs, log
from libc.string cimport memset

from survcpm.kernels.products cimport (
    add_column_sums,
    add_combination,
    add_gram,
    fill_upper_triangle,
    total,
)
from survcpm.kernels.vector cimport BLOCK, fast_exp, fast_log, vectorised


cpdef enum:
    BRESLOW
    EFRON
    FULL

cdef enum:
    MOST_STEPS = 20

cdef double WIDEST_PREDICTOR = 100.0


def workspace_size(Py_ssize_t n, Py_ssize_t p):
    return (p + 9) * (n + 1) + p * (p + 5)


cdef struct Work:
    double* x
    double* predictor
    double* risk
    double* later  # The weighted risk of this row and the stratum's later ones.
    double* jumps
    double* residual
    double* sums  # This and the next three have an entry for each term.
    double* failing
    double* hazard
    double* value


cdef vectorised fill_risks(const double* predictor, Py_ssize_t n, double* out) noexcept nogil:
    cdef Py_ssize_t i
    cdef double risk
    for i in range(n):
        risk = fast_exp(-predictor[i])
        out[i] = risk if fabs(predictor[i]) < WIDEST_PREDICTOR else NAN


cdef vectorised partial_terms(const double* weights, const double* sums, Py_ssize_t n,
                              double* hazard, double* value) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        hazard[j] = weights[j] / sums[j]
        value[j] = -weights[j] * fast_log(sums[j])


cdef vectorised full_terms(const double* weights, const double* sums, const double* risk,
                           Py_ssize_t n, double* hazard, double* value) noexcept nogil:
    """For one event at a time, the best jump has a closed form (Kalbfleisch and Prentice, 1973)."""
    cdef Py_ssize_t j
    cdef double odds, growth
    for j in range(n):
        odds = weights[j] * risk[j] / sums[j]
        growth = fast_log(1 + odds)
        growth = odds * (1 - odds * (0.5 - odds / 3)) if odds < 1e-4 else growth
        hazard[j] = growth / risk[j]
        value[j] = weights[j] * (fast_log(odds) - growth) - hazard[j] * sums[j]


cdef inline double bernoulli(double z) noexcept nogil:
    """z / (exp(z) - 1)"""
    cdef double s = z * z
    if z < 0.2:
        return 1 - z / 2 + s * (1.0 / 12 - s * (1.0 / 720 - s * (1.0 / 30240)))
    return z / expm1(z)


cdef double tied_jump(const double* weights, const double* risk, Py_ssize_t n,
                      double survivors) noexcept nogil:
    """The h with Σ weight × bernoulli(h risk) = h survivors. Newton's steps rise to it."""
    cdef Py_ssize_t i, _
    cdef double share, excess, slope, h = 0.0, step
    for i in range(n):
        h += weights[i]
    h /= survivors + total(risk, weights, n) / 2
    for _ in range(100):
        excess, slope = -h * survivors, survivors * h
        for i in range(n):
            share = bernoulli(h * risk[i])
            excess += weights[i] * share
            slope += weights[i] * share * (share + h * risk[i] - 1)
        step = excess / slope
        h += h * step
        if fabs(step) < 1e-5:
            return h
    return NAN


cdef class HazardSample:
    """The rows of a timeline with no entry times that have weight, each time's events first.

    A term is an event time, or under Efron's method one event. `places` needs the shape
    (3, n + 1), `amounts` (5, n) and `starts` (2, strata + 1). The sample keeps all three.
    """

    cdef int method
    cdef Py_ssize_t n, n_strata
    cdef const int[::1] time
    cdef int[::1] source, first, stop, row_starts, term_starts
    cdef double[::1] weight, failed, offset, term_weight, share

    def __init__(self, int method, const int[::1] order, const int[::1] time,
                 const unsigned char[::1] event, const int[::1] row_starts,
                 const double[::1] weights, const double[::1] offset,
                 int[:, ::1] places, double[:, ::1] amounts, int[:, ::1] starts):
        """`order` lists the sorted rows with each time's events first; `offset` may be None."""
        cdef Py_ssize_t stratum, i, j, k, row, begin, end, n = 0, terms = 0
        cdef bint shifted = offset is not None
        cdef double tied
        self.method, self.time, self.n_strata = method, time, row_starts.shape[0] - 1
        self.source, self.first, self.stop = places[0], places[1], places[2]
        self.row_starts, self.term_starts = starts[0], starts[1]
        self.weight, self.failed, self.offset = amounts[0], amounts[1], amounts[2]
        self.term_weight, self.share = amounts[3], amounts[4]
        with nogil:
            for stratum in range(self.n_strata):
                begin = n
                starts[0, stratum], starts[1, stratum] = n, terms
                for i in range(row_starts[stratum], row_starts[stratum + 1]):
                    places[0, n] = order[i]
                    n += weights[order[i]] > 0
                end = terms
                for i in range(begin, n):
                    row = places[0, i]
                    amounts[0, i], amounts[1, i] = weights[row], weights[row] * event[row]
                    amounts[2, i] = offset[row] if shifted else 0.0
                    places[1, end] = i
                    end += event[row]
                # Each event is listed; now gather those that tie.
                j = terms
                while j < end:
                    i, k = places[1, j], 1
                    tied = amounts[0, i]
                    while j + k < end and (
                        time[places[0, places[1, j + k]]] == time[places[0, i]]
                    ):
                        tied += amounts[0, i + k]
                        k += 1
                    for row in range(k if method == EFRON else 1):
                        places[1, terms], places[2, terms] = i, i + k
                        amounts[3, terms] = tied / k if method == EFRON else tied
                        amounts[4, terms] = 0.0 if method == FULL else 1 - <double>row / k
                        terms += 1
                    j += k
            starts[0, self.n_strata], starts[1, self.n_strata] = n, terms
        self.n = n

    def null_value(self, double[::1] workspace):
        """The greatest log-likelihood with no covariates."""
        cdef Work work = self.divide(&workspace[0], 0)
        self.evaluate(&work, 0, NULL, NULL)
        return self.add_value(&work)

    def climb(self, const double[:, ::1] x, double[::1] slopes, double[:, ::1] inverse,
              double settled, double[::1] workspace):
        """Move `slopes` to the maximum and return the log-likelihood there, or else NaN.

        `inverse` is about the inverse of the information, and is overwritten. The last step is the
        first that moves no slope as far as `settled`.
        """
        cdef Py_ssize_t i, j, p = x.shape[0]
        cdef Work work = self.divide(&workspace[0], p)
        cdef double* small = work.x + p * self.n
        cdef const int* source = &self.source[0]
        cdef const double* column
        cdef double value = NAN
        with nogil:
            for j in range(p):
                column = &x[j, 0]
                for i in range(self.n):
                    work.x[j * self.n + i] = column[source[i]]
            if self.events_span(&work, p, small):
                value = self.ascend(&work, p, &slopes[0], &inverse[0, 0], settled, small)
        return value

    def fill_hazards(self, double[::1] workspace, const int[::1] starts, double[::1] hazards_out):
        """The last climb's cumulative hazard; NaN in a stratum with no rows.

        Stratum s has the positions from starts[s] up to starts[s + 1]. It gets an entry for before
        the first of them, and then one for each.
        """
        cdef Work work = self.divide(&workspace[0], 0)
        cdef Py_ssize_t stratum, position, j, stop
        cdef double running
        with nogil:
            for stratum in range(self.n_strata):
                running = 0.0 if self.row_starts[stratum + 1] > self.row_starts[stratum] else NAN
                j, stop = self.term_starts[stratum], self.term_starts[stratum + 1]
                hazards_out[starts[stratum] + stratum] = running
                for position in range(starts[stratum], starts[stratum + 1]):
                    while j < stop and self.time[self.source[self.first[j]]] == position:
                        running += work.hazard[j]
                        j += 1
                    hazards_out[position + stratum + 1] = running

    cdef Work divide(self, double* space, Py_ssize_t p) noexcept nogil:
        cdef Py_ssize_t size = self.n + 1
        cdef Work work
        work.predictor, work.risk, work.later = space, space + size, space + 2 * size
        work.jumps, work.residual, work.sums = space + 3 * size, space + 4 * size, space + 5 * size
        work.failing, work.hazard, work.value = space + 6 * size, space + 7 * size, space + 8 * size
        work.x = space + 9 * size
        return work

    cdef bint events_span(self, Work* work, Py_ssize_t p, double* moments) noexcept nogil:
        """Whether the columns are far from redundant among the events, as a sparse level is."""
        cdef Py_ssize_t stratum, i, j, k, start, size
        cdef double* sums = moments + p * p
        cdef double events, ratio, least = 0.0
        memset(moments, 0, p * p * sizeof(double))
        for i in range((self.n + BLOCK - 1) // BLOCK):
            start = i * BLOCK
            size = min(<Py_ssize_t>BLOCK, self.n - start)
            add_gram(work.x + start, self.n, p, size, &self.failed[start], moments)
        fill_upper_triangle(moments, p)
        for j in range(p):
            least = max(least, 1e-6 * moments[j * p + j])
        for stratum in range(self.n_strata):
            if self.term_starts[stratum + 1] == self.term_starts[stratum]:
                continue
            start = self.row_starts[stratum]
            size = self.row_starts[stratum + 1] - start
            memset(sums, 0, p * sizeof(double))
            add_column_sums(work.x + start, self.n, p, size, &self.failed[start], sums)
            events = total(&self.failed[start], NULL, size)
            for j in range(p):
                for k in range(p):
                    moments[j * p + k] -= sums[j] * sums[k] / events
        for j in range(p):
            if not moments[j * p + j] > least:
                return False
            for i in range(j + 1, p):
                ratio = moments[i * p + j] / moments[j * p + j]
                for k in range(j + 1, p):
                    moments[i * p + k] -= ratio * moments[j * p + k]
        return True

    cdef double ascend(self, Work* work, Py_ssize_t p, double* slopes, double* inverse,
                       double settled, double* space) noexcept nogil:
        cdef double* gradient = space
        cdef double* fall = space + p
        cdef double* step = space + 2 * p
        cdef double* image = space + 3 * p
        cdef double curvature, stretch, longest, value
        cdef Py_ssize_t steps, j, k
        for steps in range(MOST_STEPS):
            self.evaluate(work, p, slopes, gradient)
            if steps:
                for j in range(p):
                    fall[j] -= gradient[j]
                for j in range(p):
                    image[j] = total(inverse + j * p, fall, p)
                curvature = total(step, fall, p)
                if not curvature > 0:
                    return NAN
                stretch = 1 + total(image, fall, p) / curvature
                for j in range(p):
                    for k in range(p):
                        inverse[j * p + k] += (
                            (stretch * step[j] - image[j]) * step[k] - step[j] * image[k]
                        ) / curvature
            longest = 0.0
            for j in range(p):
                step[j], fall[j] = total(inverse + j * p, gradient, p), gradient[j]
                if not fabs(step[j]) < 1:
                    return NAN
                longest = max(longest, fabs(step[j]))
                slopes[j] += step[j]
            if longest < settled:
                value = self.add_value(work)
                return value if fabs(value) < INFINITY else NAN
        return NAN

    cdef void evaluate(self, Work* work, Py_ssize_t p, const double* slopes,
                       double* gradient) noexcept nogil:
        """Fill the gradient and each term's hazard. A positive slope lowers the risk."""
        cdef Py_ssize_t i, stratum
        for i in range(self.n):
            work.predictor[i] = self.offset[i]
        if p:
            add_combination(work.x, self.n, p, self.n, slopes, work.predictor)
        fill_risks(work.predictor, self.n, work.risk)
        for stratum in range(self.n_strata):
            self.sweep(work, stratum)
        if p:
            memset(gradient, 0, p * sizeof(double))
            add_column_sums(work.x, self.n, p, self.n, work.residual, gradient)

    cdef void sweep(self, Work* work, Py_ssize_t stratum) noexcept nogil:
        """Fill each row's expected less observed events, and each term's hazard and value."""
        cdef Py_ssize_t begin = self.row_starts[stratum], end = self.row_starts[stratum + 1]
        cdef Py_ssize_t low = self.term_starts[stratum], high = self.term_starts[stratum + 1]
        cdef const double* weight = &self.weight[0]
        cdef const double* share = &self.share[0]
        cdef const double* failed = &self.failed[0]
        cdef const int* first = &self.first[0]
        cdef const int* stop = &self.stop[0]
        cdef Py_ssize_t i, j
        cdef double running = 0.0
        work.later[end] = work.jumps[end] = 0.0
        for i in range(end - 1, begin - 1, -1):
            running += weight[i] * work.risk[i]
            work.later[i], work.jumps[i], work.residual[i] = running, 0.0, -failed[i]
        if high > low and self.method == FULL:
            self.full_jumps(work, low, high, end)
        elif high > low:
            for j in range(low, high):
                work.sums[j] = (
                    share[j] * work.later[first[j]] + (1 - share[j]) * work.later[stop[j]]
                )
            partial_terms(&self.term_weight[low], work.sums + low, high - low, work.hazard + low,
                          work.value + low)
            for j in range(low, high):
                work.jumps[first[j]] += share[j] * work.hazard[j]
                if share[j] < 1:
                    work.jumps[stop[j]] += (1 - share[j]) * work.hazard[j]
        running = 0.0
        for i in range(begin, end):
            running += work.jumps[i]
            work.residual[i] += running * (weight[i] * work.risk[i])

    cdef void full_jumps(self, Work* work, Py_ssize_t low, Py_ssize_t high,
                         Py_ssize_t end) noexcept nogil:
        cdef const int* first = &self.first[0]
        cdef const int* stop = &self.stop[0]
        cdef Py_ssize_t i, j
        for j in range(low, high):
            work.sums[j], work.failing[j] = work.later[stop[j]], work.risk[first[j]]
        full_terms(&self.term_weight[low], work.sums + low, work.failing + low, high - low,
                   work.hazard + low, work.value + low)
        for j in range(low, high):
            if stop[j] == end:  # Nobody outlasts these events, so they say nothing.
                work.hazard[j], work.value[j] = INFINITY, 0.0
                for i in range(first[j], end):
                    work.residual[i] = 0.0
            elif stop[j] == first[j] + 1:
                work.residual[first[j]] = -work.hazard[j] * work.sums[j]
            else:
                work.hazard[j] = tied_jump(&self.weight[first[j]], work.risk + first[j],
                                           stop[j] - first[j], work.sums[j])
                for i in range(first[j], stop[j]):
                    work.residual[i] *= bernoulli(work.hazard[j] * work.risk[i])
            work.jumps[stop[j]] = work.hazard[j]

    cdef double add_value(self, Work* work) noexcept nogil:
        """The log-likelihood at the last evaluation."""
        cdef Py_ssize_t i, j, terms = self.term_starts[self.n_strata]
        if self.method != FULL:
            return total(work.value, NULL, terms) - total(work.predictor, &self.failed[0], self.n)
        for j in range(terms):
            if self.stop[j] > self.first[j] + 1 and work.hazard[j] != INFINITY:
                work.value[j] = -work.hazard[j] * work.sums[j]
                for i in range(self.first[j], self.stop[j]):
                    work.value[j] += self.weight[i] * log(-expm1(-work.hazard[j] * work.risk[i]))
        return total(work.value, NULL, terms)

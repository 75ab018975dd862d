"""Cox's partial likelihood: the event times, and Efron's (1977) terms for each."""

from libc.math cimport INFINITY, exp, log, log1p

from survcpm.kernels.products cimport total
from survcpm.kernels.vector cimport BLOCK, fast_log, vectorised


def fill_event_times(const int[::1] position, const unsigned char[::1] exact,
                     const double[::1] weights, int[::1] passed_out, int[::1] stop_out,
                     int[::1] counts_out, double[::1] weights_out):
    """Number the positions that hold an event, and return how many they are.

    passed_out[q] counts those under position q, and stop_out[i] those up to row i's. Each gets
    its number of events and their weight, in outputs with a place to spare. `position` is sorted,
    and `weights` may be None.
    """
    cdef Py_ssize_t i, q, k = 0
    cdef int previous = -1, count = 0, fresh
    cdef double weight = 0.0
    cdef bint weighted = weights is not None
    with nogil:
        passed_out[:] = 0
        for i in range(position.shape[0]):
            fresh = position[i] != previous
            previous = position[i]
            k += fresh & (count > 0)
            count = count * (1 - fresh) + exact[i]
            weight = weight * (1 - fresh) + exact[i] * (weights[i] if weighted else 1.0)
            counts_out[k], weights_out[k] = count, weight
            passed_out[previous + 1] = count > 0
        k, count = k + (count > 0), 0
        for q in range(1, passed_out.shape[0]):
            count += passed_out[q]
            passed_out[q] = count
        for i in range(position.shape[0]):
            stop_out[i] = passed_out[position[i] + 1]
    return k


def fill_event_sums(const int[::1] stop, const double[::1] event_risk,
                    const double[:, ::1] values, double[:, ::1] sums_out):
    """Sum event_risk * values at each row's last time, stop - 1: (m, n) to (m, k)."""
    cdef Py_ssize_t i, column
    with nogil:
        sums_out[:, :] = 0.0
        for column in range(values.shape[0]):
            for i in range(stop.shape[0]):
                sums_out[column, max(stop[i] - 1, 0)] += event_risk[i] * values[column, i]


def add_at_events(const int[::1] stop, const double[::1] factors, const double[:, ::1] values,
                  double[:, ::1] totals):
    """Add to each row its factor times the values at its last time: (m, k) to (m, n)."""
    cdef Py_ssize_t i, column
    with nogil:
        for column in range(values.shape[0]):
            for i in range(stop.shape[0]):
                totals[column, i] += factors[i] * values[column, max(stop[i] - 1, 0)]


cdef vectorised untied_terms(const double* weights, const double* at_risk, Py_ssize_t k,
                             double* jumps, double* squares, double* log_total) noexcept nogil:
    cdef double logs[BLOCK]
    cdef double inverse
    cdef Py_ssize_t j, size, start = 0
    log_total[0] = 0.0
    while start < k:
        size = min(<Py_ssize_t>BLOCK, k - start)
        for j in range(size):
            logs[j] = fast_log(at_risk[start + j])
        log_total[0] += total(logs, weights + start, size)
        start += BLOCK
    for j in range(k):
        inverse = 1.0 / at_risk[j]
        jumps[j] = weights[j] * inverse
        squares[j] = weights[j] * inverse * inverse


cdef double efron_terms(const int* counts, const double* weights, const double* at_risk,
                        const double* failing, Py_ssize_t k, double* terms) noexcept nogil:
    """See `fill_efron_terms`. `failing` is NULL for Breslow's method."""
    cdef Py_ssize_t j, term
    cdef int tie
    cdef double sums[5]
    cdef double log_total = 0.0, step, share, inverse, product, logs
    untied_terms(weights, at_risk, k, terms, terms + k, &log_total)
    if failing == NULL:
        return log_total
    for j in range(2 * k, 5 * k):
        terms[j] = 0.0
    for j in range(k):
        if counts[j] == 1:
            continue
        for term in range(5):
            sums[term] = 0.0
        step, product, logs = 1.0 / counts[j], 1.0, 0.0
        for tie in range(counts[j]):
            share = tie * step
            inverse = 1.0 / (at_risk[j] - share * failing[j])
            sums[0] += inverse
            sums[1] += inverse * inverse
            sums[2] += share * inverse
            sums[3] += share * inverse * inverse
            sums[4] += share * share * inverse * inverse
            product *= at_risk[j] * inverse
            if product > 1e250:
                logs, product = logs + log(product), 1.0
        log_total -= (logs + log(product)) * weights[j] * step
        for term in range(5):
            terms[term * k + j] = sums[term] * weights[j] * step
    return log_total


def fill_efron_terms(const int[::1] counts, const double[::1] weights, const double[::1] at_risk,
                     const double[::1] failing, double[:, ::1] terms_out):
    """Sum over each time's d denominators D = at_risk - f * failing, for f = 0, 1/d, 2/d, ...

    The outputs are the events' weight times the mean of 1/D, 1/D², f/D, f/D² and f²/D², and the
    same for log D is returned, summed over the times. If `failing` is None, f is 0 and the last
    three are left alone.
    """
    cdef const double* tied = &failing[0] if failing is not None else NULL
    cdef double log_total
    with nogil:
        log_total = efron_terms(&counts[0], &weights[0], &at_risk[0], tied, counts.shape[0],
                                &terms_out[0, 0])
    return log_total


def fill_log_cumulative(const double[::1] log_terms, const int[::1] starts, double[::1] logs_out,
                        double[::1] retained_out, double[::1] fresh_out):
    """The log of a running sum in each stratum, and the old sum's and the term's shares in it."""
    cdef Py_ssize_t j, stratum
    cdef double running, ratio
    with nogil:
        for stratum in range(starts.shape[0] - 1):
            running = -INFINITY
            for j in range(starts[stratum], starts[stratum + 1]):
                if log_terms[j] > running:
                    ratio = exp(running - log_terms[j])
                    retained_out[j], fresh_out[j] = ratio / (1.0 + ratio), 1.0 / (1.0 + ratio)
                else:
                    ratio = exp(log_terms[j] - running)
                    retained_out[j], fresh_out[j] = 1.0 / (1.0 + ratio), ratio / (1.0 + ratio)
                running = max(running, log_terms[j]) + log1p(ratio)
                logs_out[j] = running


def carry_in_place(const double[::1] retained, double[:, ::1] terms):
    """terms[j] += retained[j] * terms[j - 1], for each j in turn."""
    cdef Py_ssize_t j, column
    with nogil:
        for j in range(1, terms.shape[0]):
            for column in range(terms.shape[1]):
                terms[j, column] += retained[j] * terms[j - 1, column]

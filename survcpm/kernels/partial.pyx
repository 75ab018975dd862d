"""Cox's partial likelihood: the event times, and Efron's (1977) terms for each."""

from libc.math cimport INFINITY, exp, log, log1p


def fill_event_times(const int[::1] position, const unsigned char[::1] exact,
                     const double[::1] weights, int[::1] passed_out, int[::1] counts_out,
                     double[::1] weights_out):
    """Number the positions that hold an event, and return how many they are.

    passed_out[q] counts those under position q. Each gets its number of events, and their
    weight. `position` is sorted, `weights` may be None, and the last two outputs have a place to
    spare.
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
        k += count > 0
        for q in range(1, passed_out.shape[0]):
            passed_out[q] += passed_out[q - 1]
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


def fill_efron_terms(const int[::1] counts, const double[::1] weights, const double[::1] at_risk,
                     const double[::1] failing, double[:, ::1] terms_out):
    """Sum over each time's d denominators D = at_risk - f * failing, for f = 0, 1/d, 2/d, ...

    The outputs are the mean over f, times the events' weight, of log D, 1/D, f/D, 1/D², f/D²
    and f²/D².
    """
    cdef Py_ssize_t j, term
    cdef int tie
    cdef double sums[6]
    cdef double share, denominator, inverse
    with nogil:
        for j in range(counts.shape[0]):
            for term in range(6):
                sums[term] = 0.0
            for tie in range(counts[j]):
                share = tie / <double>counts[j]
                denominator = at_risk[j] - share * failing[j]
                inverse = 1.0 / denominator
                sums[0] += log(denominator)
                sums[1] += inverse
                sums[2] += share * inverse
                sums[3] += inverse * inverse
                sums[4] += share * inverse * inverse
                sums[5] += share * share * inverse * inverse
            for term in range(6):
                terms_out[term, j] = sums[term] * (weights[j] / counts[j])


def fill_log_cumulative(const double[::1] log_terms, const int[::1] starts, double[::1] logs_out,
                        double[::1] retained_out, double[::1] fresh_out):
    """The log of a running sum in each stratum, and the shares in it of the old sum and the term."""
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

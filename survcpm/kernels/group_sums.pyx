"""The sums behind tests that compare groups: the log-rank test, and analysis of variance."""

import numpy as np


cdef struct Sweep:
    Py_ssize_t n_groups
    double hazard  # The sums so far of the weighted hazard, and of the variance's factors.
    double spread
    double* at_risk
    double* hazard_then  # For each group, those sums when its number at risk last changed.
    double* spread_then
    double* expected
    double* shared


cdef inline void settle(Sweep* s, Py_ssize_t group) noexcept nogil:
    """Add a group's terms since the last change in it, or in the other group of each pair."""
    cdef Py_ssize_t other
    cdef double at_risk = s.at_risk[group], then = s.spread_then[group]
    cdef double* shared = s.shared + group * s.n_groups
    s.expected[group] += at_risk * (s.hazard - s.hazard_then[group])
    if at_risk > 0.0 and s.spread > then:
        for other in range(s.n_groups):
            shared[other] += (
                at_risk * s.at_risk[other] * (s.spread - max(then, s.spread_then[other]))
            )
    s.hazard_then[group], s.spread_then[group] = s.hazard, s.spread


def fill_group_sums(const int[::1] position, const unsigned char[::1] exact,
                    const int[::1] group, const double[::1] weights, const int[::1] starts,
                    const int[::1] entry, const int[::1] by_entry, const double[::1] events,
                    const double[::1] survivors, const double[::1] emphasis, bint hypergeometric,
                    double[::1] observed_out, double[::1] expected_out, double[:, ::1] shared_out):
    """Add each group's observed and expected events, each time counting with its `emphasis`.

    For two different groups, shared[g, h] + shared[h, g] is minus the covariance of their
    differences; without `hypergeometric` it lacks the n / (n - 1). It is exactly 0 if the two
    never meet. `position` is sorted, and `by_entry` sorts `entry`; both of those, `weights` and
    `emphasis` may be None. The outputs start at 0.
    """
    cdef Py_ssize_t j, g, stratum, n_groups = observed_out.shape[0]
    cdef Py_ssize_t i = position.shape[0] - 1, leaving = -1 if entry is None else i
    cdef double[:, ::1] state = np.zeros((4, n_groups))
    cdef double* rows = &state[3, 0]
    cdef double weight, share, total, size
    cdef bint weighted = weights is not None, emphasised = emphasis is not None
    cdef Sweep s = Sweep(n_groups, 0.0, 0.0, &state[0, 0], &state[1, 0], &state[2, 0],
                         &expected_out[0], &shared_out[0, 0])
    with nogil:
        for stratum in range(starts.shape[0] - 2, -1, -1):
            for j in range(starts[stratum + 1] - 1, starts[stratum] - 1, -1):
                while leaving >= 0 and entry[by_entry[leaving]] == j:
                    g = group[by_entry[leaving]]
                    settle(&s, g)
                    rows[g] -= 1.0
                    s.at_risk[g] -= weights[by_entry[leaving]] if weighted else 1.0
                    if rows[g] == 0.0:
                        s.at_risk[g] = 0.0
                    leaving -= 1
                size = emphasis[j] if emphasised else 1.0
                while i >= 0 and position[i] == j:
                    g, weight = group[i], weights[i] if weighted else 1.0
                    settle(&s, g)
                    rows[g] += 1.0
                    s.at_risk[g] += weight
                    observed_out[g] += size * weight * exact[i]
                    i -= 1
                total = events[j] + survivors[j]
                if total > 0.0:
                    share = size * events[j] / total
                    s.hazard += share
                    if survivors[j] > 0.0 and total > hypergeometric:
                        s.spread += (
                            size * share * survivors[j] / (total * (total - hypergeometric))
                        )
            for g in range(n_groups):
                settle(&s, g)
            state[:, :] = 0.0
            s.hazard = s.spread = 0.0


def fill_means(const double[::1] values, const Py_ssize_t[::1] codes, const double[::1] counts,
               double origin, double unit, double[::1] sizes_out, double[::1] means_out):
    """Each group's size and its mean of (value - origin) / unit. `counts` may be None.

    Returns the sum of squares within the groups, in that unit.
    """
    cdef Py_ssize_t i, group, lane, n_groups = sizes_out.shape[0]
    # Rows take turns among four sums, so that a row need not wait for the one before it.
    cdef double[:, :, ::1] sums = np.zeros((n_groups, 4, 2))
    cdef double squares[4]
    cdef double count, deviation
    cdef bint counted = counts is not None
    squares[:] = [0.0, 0.0, 0.0, 0.0]
    with nogil:
        for i in range(values.shape[0]):
            count = counts[i] if counted else 1.0
            sums[codes[i], i & 3, 0] += count
            sums[codes[i], i & 3, 1] += count * ((values[i] - origin) / unit)
        for group in range(n_groups):
            sizes_out[group] = means_out[group] = 0.0
            for lane in range(4):
                sizes_out[group] += sums[group, lane, 0]
                means_out[group] += sums[group, lane, 1]
            means_out[group] /= sizes_out[group]
        for i in range(values.shape[0]):
            deviation = (values[i] - origin) / unit - means_out[codes[i]]
            squares[i & 3] += (counts[i] if counted else 1.0) * deviation * deviation
    return (squares[0] + squares[1]) + (squares[2] + squares[3])

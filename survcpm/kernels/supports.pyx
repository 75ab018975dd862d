"""Interval-censored rows: sums at the cuts, the links between cuts, and which cells get mass.

A cut of -1 is an open bound. Rows may come in any order.
"""

from libc.math cimport INFINITY

from survcpm.kernels.addresses cimport prefetch


def add_at_cuts(const int[::1] upper, const int[::1] lower, const double[::1] at_upper,
                const double[::1] at_lower, double[::1] sums_out):
    """Add each row's two terms at its two cuts. Entry 0 takes open bounds, so cut j is j + 1."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(upper.shape[0]):
            sums_out[upper[i] + 1] += at_upper[i]
            sums_out[lower[i] + 1] += at_lower[i]


def fill_labels(const int[::1] cuts, const int[::1] labels, int[::1] labels_out):
    """Look up each cut's label, counted as in `add_at_cuts`. NumPy would first widen the cuts."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(cuts.shape[0]):
            labels_out[i] = labels[cuts[i] + 1]


def add_links(const int[::1] first, const int[::1] second, const double[::1] strength,
              double[:, ::1] matrix_out):
    """Add each link's strength at [first, second], unless it joins a cut to itself or to none."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(first.shape[0]):
            if 0 <= first[i] < second[i]:
                matrix_out[first[i], second[i]] += strength[i]


def split_links(const int[::1] first, const int[::1] second, const double[::1] strength,
                double[::1] neighbours_out, int[:, ::1] ends_out, double[::1] strength_out):
    """Add links between neighbours to the first of the two, list the others, and count those."""
    cdef Py_ssize_t i, count = 0
    with nogil:
        for i in range(first.shape[0]):
            if first[i] < 0 or second[i] <= first[i]:
                continue
            if second[i] == first[i] + 1:
                neighbours_out[first[i]] += strength[i]
            else:
                ends_out[count, 0], ends_out[count, 1] = first[i], second[i]
                strength_out[count] = strength[i]
                count += 1
    return count


def fill_linked_product(const double[::1] row_sums, const double[::1] neighbours,
                        const int[:, ::1] ends, const double[::1] strength,
                        const double[:, ::1] columns, double[:, ::1] product_out):
    """T columns, where v' T v = sum of row_sums v^2 + sum over links of strength (difference)^2."""
    cdef Py_ssize_t i, c, far, k = columns.shape[0], m = columns.shape[1]
    cdef const double* a
    cdef const double* b
    cdef double* at_a
    cdef double* at_b
    cdef double pull
    with nogil:
        for i in range(k):
            for c in range(m):
                product_out[i, c] = row_sums[i] * columns[i, c]
            for c in range(m if i else 0):
                pull = neighbours[i - 1] * (columns[i, c] - columns[i - 1, c])
                product_out[i, c] += pull
                product_out[i - 1, c] -= pull
        for i in range(strength.shape[0]):
            # A link's far end is seldom in the cache, so it is asked for ahead of its turn.
            far = ends[min(i + 16, strength.shape[0] - 1), 1]
            prefetch(&columns[far, 0])
            prefetch(&columns[far, m - 1])
            prefetch(&product_out[far, 0])
            prefetch(&product_out[far, m - 1])
            a, b = &columns[ends[i, 0], 0], &columns[ends[i, 1], 0]
            at_a, at_b = &product_out[ends[i, 0], 0], &product_out[ends[i, 1], 0]
            for c in range(m):
                pull = strength[i] * (a[c] - b[c])
                at_a[c] += pull
                at_b[c] -= pull


def fill_hitting_set(const int[::1] first, const int[::1] last, int[::1] latest,
                     unsigned char[::1] chosen_out):
    """Choose the fewest cells such that each run first..last holds one. `latest` is room."""
    cdef Py_ssize_t i
    cdef int previous = -1
    with nogil:
        latest[:] = -1
        for i in range(first.shape[0]):
            latest[last[i]] = max(latest[last[i]], first[i])
        for i in range(latest.shape[0]):
            chosen_out[i] = latest[i] > previous
            previous = i if chosen_out[i] else previous


def fill_candidates(const double[::1] alpha, const double[::1] gradient, const int[::1] starts,
                    double least, unsigned char[::1] chosen_out):
    """In each run of empty cells, mark the one in which mass would gain most, if over `least`.

    Opening the gap before an intercept lowers it and all the later ones of its stratum.
    """
    cdef Py_ssize_t j, stratum, best
    cdef double rate, top
    with nogil:
        for stratum in range(starts.shape[0] - 1):
            rate, top, best = 0.0, least, -1
            for j in range(starts[stratum + 1] - 1, starts[stratum] - 1, -1):
                if alpha[j] == INFINITY:
                    break
                rate -= gradient[j]
                if j == starts[stratum] or alpha[j] < alpha[j - 1]:
                    if best >= 0:
                        chosen_out[best] = True
                    top, best = least, -1
                elif rate > top:
                    top, best = rate, j


def add_scaled(const double[:, ::1] columns, const double[::1] scales, double[:, ::1] sums_out):
    """Add each column times its scale. NumPy is slow when the rows are this short."""
    cdef Py_ssize_t i, c
    with nogil:
        for i in range(columns.shape[0]):
            for c in range(columns.shape[1]):
                sums_out[i, c] += scales[c] * columns[i, c]


def add_dots(const double[:, ::1] first, const double[:, ::1] second, double[::1] dots_out):
    """Add the product of each column of `first` with the same column of `second`."""
    cdef Py_ssize_t i, c, run, k = first.shape[0]
    cdef double dot
    with nogil:
        for run in range((k + 31) // 32):
            for c in range(first.shape[1]):
                dot = 0.0
                for i in range(32 * run, min(32 * run + 32, k)):
                    dot += first[i, c] * second[i, c]
                dots_out[c] += dot

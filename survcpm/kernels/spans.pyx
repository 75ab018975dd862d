"""Sums between rows and times, where row i spans the times first[i] <= j < stop[i].

A running sum that adds a row and later takes it away keeps that row's rounding error. Here each
term is split into a coarse part, whose sums are exact, and a remainder 2^-53 the size of the
whole (Rump, Ogita and Oishi, 2008). Where even that is too little, a tree only ever adds.
"""

from libc.math cimport INFINITY, exp, fabs

from survcpm.kernels.vector cimport vectorised


def fill_span_sums(const int[::1] first, const int[::1] stop, const double[::1] risk,
                   const double[:, ::1] values, double[:, ::1] scratch, double[:, ::1] sums_out):
    """For each time, the sum of risk * values over the rows that span it: (m, n) to (m, k).

    `scratch` has the shape (k + 1, 2).
    """
    cdef Py_ssize_t i, j, column, entry, n = first.shape[0], k = sums_out.shape[1]
    cdef double grid, term, coarse, fine, entering, entering_fine
    cdef double* changes = &scratch[0, 0]
    cdef double* place
    cdef const double* value
    with nogil:
        for column in range(values.shape[0]):
            value = &values[column, 0]
            bound_sums(value, &risk[0], n, &grid)
            for j in range(2 * k + 2):
                changes[j] = 0.0
            i = 0
            while i < n:
                # Rows that enter together would each wait for the one before, were this in memory.
                entry, entering, entering_fine = first[i], 0.0, 0.0
                while i < n and first[i] == entry:
                    term = risk[i] * value[i]
                    coarse = (term + grid) - grid
                    fine = term - coarse
                    place = changes + 2 * <Py_ssize_t>stop[i]
                    place[0] += coarse
                    place[1] += fine
                    entering += coarse
                    entering_fine += fine
                    i += 1
                changes[2 * entry] -= entering
                changes[2 * entry + 1] -= entering_fine
            coarse = fine = 0.0
            for j in range(k, 0, -1):
                coarse += changes[2 * j]
                fine += changes[2 * j + 1]
                sums_out[column, j - 1] = coarse + fine


def fill_span_totals(const int[::1] first, const int[::1] stop, const double[::1] risk,
                     const double[:, ::1] values, double[:, ::1] scratch,
                     double[:, ::1] totals_out):
    """For each row, its risk times the sum of values over its times: (m, k) to (m, n)."""
    cdef Py_ssize_t i, j, column, k = values.shape[1]
    cdef double grid, part, coarse, fine
    with nogil:
        for column in range(values.shape[0]):
            bound_sums(&values[column, 0], NULL, k, &grid)
            scratch[0, 0] = scratch[0, 1] = coarse = fine = 0.0
            for j in range(k):
                part = (values[column, j] + grid) - grid
                coarse += part
                fine += values[column, j] - part
                scratch[j + 1, 0], scratch[j + 1, 1] = coarse, fine
            for i in range(first.shape[0]):
                totals_out[column, i] = risk[i] * (
                    (scratch[stop[i], 0] - scratch[first[i], 0])
                    + (scratch[stop[i], 1] - scratch[first[i], 1])
                )


cdef vectorised bound_sums(const double* values, const double* risk, Py_ssize_t n,
                           double* grid) noexcept nogil:
    """Four times the sum of the terms' sizes: no sum of them comes near it."""
    cdef double sizes[16]
    cdef Py_ssize_t i, lane, block
    for lane in range(16):
        sizes[lane] = 0.0
    for block in range(n // 16):
        for lane in range(16):
            i = 16 * block + lane
            sizes[lane] += fabs(values[i] * (1.0 if risk == NULL else risk[i]))
    for i in range(n - n % 16, n):
        sizes[0] += fabs(values[i] * (1.0 if risk == NULL else risk[i]))
    for lane in range(1, 16):
        sizes[0] += sizes[lane]
    grid[0] = 4.0 * sizes[0]


# In the tree, time j is node k + j and node v has the children 2v and 2v + 1. Each node holds its
# sums in units of exp(scale), so that no risk overflows and no time's sum underflows.

cdef inline int cover(Py_ssize_t low, Py_ssize_t high, Py_ssize_t* nodes) noexcept nogil:
    """List the nodes whose leaves are just low:high, and count them."""
    cdef int count = 0
    while low < high:
        nodes[count] = low
        count += low & 1
        nodes[count] = high - 1
        count += high & 1
        low, high = (low + 1) >> 1, high >> 1
    return count


def fill_tree_scales(const int[::1] first, const int[::1] stop, const double[::1] log_risk,
                     double[::1] scales_out):
    """A time's scale is the largest log risk among its rows; a node's, the least of its times'."""
    cdef Py_ssize_t nodes[66]
    cdef Py_ssize_t i, j, node, k = scales_out.shape[0] // 2
    with nogil:
        scales_out[:] = -INFINITY
        for i in range(first.shape[0]):
            for j in range(cover(k + first[i], k + stop[i], nodes)):
                scales_out[nodes[j]] = max(scales_out[nodes[j]], log_risk[i])
        for node in range(2, 2 * k):
            scales_out[node] = max(scales_out[node], scales_out[node >> 1])
        for node in range(k - 1, 0, -1):
            scales_out[node] = min(scales_out[2 * node], scales_out[2 * node + 1])


cdef inline void add_scaled(const double* source, double log_factor, Py_ssize_t m,
                            double* target) noexcept nogil:
    cdef Py_ssize_t column
    cdef double factor = exp(log_factor)
    for column in range(m):
        target[column] += factor * source[column]


def fill_tree_sums(const int[::1] first, const int[::1] stop, const double[::1] log_risk,
                   const double[::1] scales, const double[:, ::1] values, double[:, ::1] tree_out):
    """As `fill_span_sums`, from (n, m) to the last k rows of a tree of zeros, (2k, m)."""
    cdef Py_ssize_t nodes[66]
    cdef Py_ssize_t i, j, node, k = scales.shape[0] // 2, m = values.shape[1]
    with nogil:
        for i in range(first.shape[0]):
            for j in range(cover(k + first[i], k + stop[i], nodes)):
                node = nodes[j]
                add_scaled(&values[i, 0], log_risk[i] - scales[node], m, &tree_out[node, 0])
        for node in range(2, 2 * k):
            add_scaled(&tree_out[node >> 1, 0], scales[node >> 1] - scales[node], m,
                       &tree_out[node, 0])


def fill_tree_totals(const int[::1] first, const int[::1] stop, const double[::1] log_risk,
                     const double[::1] scales, double[:, ::1] tree, double[:, ::1] totals_out):
    """As `fill_span_totals`, from the last k rows of a tree, else zero, to (n, m) zeros."""
    cdef Py_ssize_t nodes[66]
    cdef Py_ssize_t i, j, node, k = scales.shape[0] // 2, m = tree.shape[1]
    with nogil:
        for node in range(2 * k - 1, 1, -1):
            add_scaled(&tree[node, 0], scales[node >> 1] - scales[node], m, &tree[node >> 1, 0])
        for i in range(first.shape[0]):
            for j in range(cover(k + first[i], k + stop[i], nodes)):
                node = nodes[j]
                add_scaled(&tree[node, 0], log_risk[i] - scales[node], m, &totals_out[i, 0])

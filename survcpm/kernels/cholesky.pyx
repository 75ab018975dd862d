"""Cholesky's method for small matrices, unblocked."""

from libc.math cimport sqrt


cpdef Py_ssize_t fill_factor(const double[:, :] matrix, double[:, ::1] lower_out):
    """Fill the lower triangle of L, where L L' = matrix, from the matrix's upper triangle.

    Returns 0, or the size of the first leading block that is not positive definite.
    The output may be the input.
    """
    cdef Py_ssize_t i, j, k
    cdef double rest
    for i in range(matrix.shape[0]):
        for j in range(i + 1):
            rest = matrix[j, i]
            for k in range(j):
                rest -= lower_out[i, k] * lower_out[j, k]
            if j < i:
                lower_out[i, j] = rest / lower_out[j, j]
            elif rest <= 0.0:
                return i + 1
            else:
                lower_out[i, i] = sqrt(rest)
    return 0


cpdef void solve_in_place(const double[:, ::1] lower, double[:, :] target):
    """Replace each column t of `target` by the x for which L L' x = t."""
    cdef Py_ssize_t size = lower.shape[0], i, j, k
    for i in range(size):
        for j in range(i):
            for k in range(target.shape[1]):
                target[i, k] -= lower[i, j] * target[j, k]
        for k in range(target.shape[1]):
            target[i, k] /= lower[i, i]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            for k in range(target.shape[1]):
                target[i, k] -= lower[j, i] * target[j, k]
        for k in range(target.shape[1]):
            target[i, k] /= lower[i, i]

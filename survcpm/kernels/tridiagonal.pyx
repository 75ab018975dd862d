"""Algebra of a symmetric tridiagonal matrix T = L D L', given by couplings and row sums.

T[j, j + 1] = -coupling[j]. With many intercepts the diagonal is about n^2 times the row sums,
so it is never formed: elimination carries the row sums, and adds where it would subtract
(as in Grassmann, Taksar and Heyman, 1985).
"""


def factor_in_place(double[:, ::1] chain):
    """Turn (couplings, row sums) into (-L[j + 1, j], 1 / D[j]). The last coupling must be 0.

    Returns whether T is positive definite.
    """
    cdef Py_ssize_t j
    cdef double coupling, row_sum, pivot, carried = 0.0
    cdef bint positive = True
    with nogil:
        for j in range(chain.shape[1]):
            coupling = chain[0, j]
            row_sum = chain[1, j] + carried
            pivot = (coupling + chain[1, j]) + carried
            positive &= pivot > 1e-300
            carried = (coupling * row_sum) / pivot
            chain[1, j] = 1.0 / pivot
            chain[0, j] = coupling * chain[1, j]
    return positive


def solve_in_place(const double[:, ::1] factor, double[::1] vector):
    """Replace `vector`, or its first k entries, by the solution of T x = vector."""
    cdef Py_ssize_t j
    cdef double carried = 0.0, multiplier = 0.0
    with nogil:
        for j in range(factor.shape[1]):
            carried = vector[j] + multiplier * carried
            multiplier = factor[0, j]
            vector[j] = carried * factor[1, j]
        carried = 0.0
        for j in range(factor.shape[1] - 1, -1, -1):
            carried = vector[j] + factor[0, j] * carried
            vector[j] = carried


def solve_columns_in_place(const double[:, ::1] factor, double[:, ::1] columns):
    """Replace the k x m `columns` by the solution of T X = columns."""
    cdef Py_ssize_t j, c, k = factor.shape[1], m = columns.shape[1]
    with nogil:
        for j in range(k - 1):
            for c in range(m):
                columns[j + 1, c] += factor[0, j] * columns[j, c]
        for j in range(k - 1, -1, -1):
            for c in range(m):
                columns[j, c] *= factor[1, j]
            if j < k - 1:
                for c in range(m):
                    columns[j, c] += factor[0, j] * columns[j + 1, c]


def fill_inverse_diagonal(const double[:, ::1] factor, double[::1] diagonal_out):
    cdef Py_ssize_t j
    cdef double carried = 0.0
    with nogil:
        for j in range(factor.shape[1] - 1, -1, -1):
            carried = factor[1, j] + factor[0, j] * factor[0, j] * carried
            diagonal_out[j] = carried

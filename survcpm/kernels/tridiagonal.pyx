"""Algebra of a symmetric tridiagonal matrix T = L D L', given by couplings and row sums.

T[j, j + 1] = -coupling[j]. With many intercepts the diagonal is about n^2 times the row sums,
so it is never formed: elimination carries the row sums, and adds where it would subtract
(as in Grassmann, Taksar and Heyman, 1985).
"""

from survcpm.kernels cimport cholesky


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


cpdef void solve_in_place(const double[:, ::1] factor, double[::1] vector):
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


cpdef void solve_columns_in_place(const double[:, ::1] factor, double[:, ::1] columns):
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


def fill_bordered_solution(const double[:, ::1] factor, const double[:, ::1] border,
                           const double[:, :] corner, const double[::1] target,
                           double[:, ::1] room, double[::1] solution_out):
    """Solve [[T, border], [border', corner]] x = target; False if that is not positive definite.

    Its loops suit small sizes only. `room` is (k + 2p) x p, with p > 0.
    """
    cdef Py_ssize_t j, a, b, k = border.shape[0], p = border.shape[1]
    cdef double[:, ::1] solved = room[:k]
    cdef double[:, ::1] schur = room[k : k + p]
    cdef double[:, :] slopes = room[k + p :, :1]
    cdef double total
    solved[:, :] = border
    solve_columns_in_place(factor, solved)
    for a in range(p):
        for b in range(a, p):
            total = 0.0
            for j in range(k):
                total += border[j, a] * solved[j, b]
            schur[a, b] = corner[a, b] - total
        total = 0.0
        for j in range(k):
            total += solved[j, a] * target[j]
        slopes[a, 0] = target[k + a] - total
    if cholesky.fill_factor(schur, schur):
        return False
    cholesky.solve_in_place(schur, slopes)
    for j in range(k):
        total = 0.0
        for a in range(p):
            total += border[j, a] * slopes[a, 0]
        solution_out[j] = target[j] - total
    solve_in_place(factor, solution_out)
    for a in range(p):
        solution_out[k + a] = slopes[a, 0]
    return True


def fill_inverse_diagonal(const double[:, ::1] factor, double[::1] diagonal_out):
    cdef Py_ssize_t j
    cdef double carried = 0.0
    with nogil:
        for j in range(factor.shape[1] - 1, -1, -1):
            carried = factor[1, j] + factor[0, j] * factor[0, j] * carried
            diagonal_out[j] = carried

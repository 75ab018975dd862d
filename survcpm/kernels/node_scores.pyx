"""Products with the posterior covariance of the scores, which a random intercept brings."""

cimport cython
from libc.string cimport memset

from survcpm.kernels.addresses cimport prefetch
from survcpm.kernels.vector cimport vectorised

import numpy as np


cdef inline void add_multiple(const double* values, double factor, Py_ssize_t m,
                              double* out) noexcept nogil:
    cdef double sums[LANES]
    cdef Py_ssize_t block, lane
    for block in range(m // LANES):
        for lane in range(LANES):
            sums[lane] = out[block * LANES + lane] + factor * values[block * LANES + lane]
        for lane in range(LANES):
            out[block * LANES + lane] = sums[lane]


cdef vectorised gather_terms(const int* members, Py_ssize_t size, Py_ssize_t m,
                             const double* deviations, const double* column,
                             double* out) noexcept nogil:
    cdef Py_ssize_t i
    memset(out, 0, m * sizeof(double))
    for i in range(size):
        add_multiple(deviations + i * m, column[members[i]], m, out)


cdef inline void fetch_cut(const double* matrix, int cut, Py_ssize_t width) noexcept nogil:
    """Ask for a cut's row and the next. Cuts lie all over the axis, and waiting for each in its
    turn would take most of the time."""
    cdef Py_ssize_t j
    for j in range(3):
        prefetch(matrix + (max(cut, 0) + j) * width - j // 2)


cdef vectorised gather_cuts(const int* upper, const int* lower, Py_ssize_t size, Py_ssize_t m,
                            const double* by_shift, const double* by_lower, const double* columns,
                            Py_ssize_t width, Py_ssize_t lead, const double* product,
                            double* out) noexcept nogil:
    """`out` is width x m. The term `lead` places ahead is fetched meanwhile."""
    cdef Py_ssize_t i, j
    cdef double above, below
    memset(out, 0, width * m * sizeof(double))
    for i in range(size):
        fetch_cut(columns, upper[i + lead], width)
        fetch_cut(product, upper[i + lead], width)
        for j in range(width):
            above = columns[upper[i] * width + j] if upper[i] >= 0 else 0.0
            below = columns[lower[i] * width + j] if lower[i] >= 0 else 0.0
            add_multiple(by_shift + i * m, above, m, out + j * m)
            add_multiple(by_lower + i * m, below - above, m, out + j * m)


cdef vectorised scatter_cuts(const int* upper, const int* lower, Py_ssize_t size, Py_ssize_t m,
                             const double* by_shift, const double* by_lower, const double* values,
                             Py_ssize_t stride, Py_ssize_t width, double* out) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double below
    for i in range(size):
        for j in range(width):
            below = dot(by_lower + i * m, values + j * stride, m)
            if lower[i] >= 0:
                out[lower[i] * width + j] -= below
            if upper[i] >= 0:
                out[upper[i] * width + j] -= dot(by_shift + i * m, values + j * stride, m) - below


cdef vectorised subtract_pairs(const int* upper, const int* lower, Py_ssize_t size, Py_ssize_t m,
                               const double* by_shift, const double* by_lower, int* places,
                               int* cuts, double* room, Py_ssize_t k, double* out) noexcept nogil:
    """`places` is -1 for each of the k cuts, before and after."""
    cdef Py_ssize_t i, j, side, count = 0
    cdef int cut
    cdef double* own
    for i in range(size):
        for side in range(2):
            cut = lower[i] if side else upper[i]
            if cut < 0:
                continue
            if places[cut] < 0:
                places[cut], cuts[count] = count, cut
                memset(room + count * m, 0, m * sizeof(double))
                count += 1
            own = room + places[cut] * m
            add_multiple(by_lower + i * m, 1.0 if side else -1.0, m, own)
            if not side:
                add_multiple(by_shift + i * m, 1.0, m, own)
    for i in range(count):
        places[cuts[i]] = -1
        for j in range(i + 1):
            out[min(cuts[i], cuts[j]) * k + max(cuts[i], cuts[j])] -= dot(
                room + i * m, room + j * m, m
            )


@cython.final
cdef class NodeScores:
    """How each term's slopes vary over its cluster's nodes.

    Cluster c has the terms members[starts[c]:starts[c + 1]] and counts[c] nodes. `room` holds,
    for each term and node, sqrt(posterior share) * (slope - its posterior mean), for the slope
    in a shift of both bounds and then for that in the lower bound; then the same for each
    cluster's slope in sd. With U the matrix of these from parameters to nodes, U'U is the
    posterior covariance of the scores: the information that is missing (Louis, 1982).

    The methods on cuts take `upper` and `lower` in the order of `members`, with -1 for open.
    """

    def __init__(self, members, starts, counts, room):
        self.arguments = (members, starts, counts, room)
        self.members, self.starts, self.counts, self.room = members, starts, counts, room
        self.node_starts = np.append(0, np.cumsum(counts))
        self.term_starts = np.append(0, np.cumsum(counts * np.diff(starts)))
        self.n_nodes = self.node_starts[len(counts)]
        self.n_pairs = self.term_starts[len(counts)]

    def __reduce__(self):
        return NodeScores, self.arguments

    def fill_gathered(self, const double[:, ::1] columns, bint lower_only, double[:, ::1] out):
        """U for parameters that shift each term, or only its lower bound, by these columns."""
        cdef Py_ssize_t c, j
        cdef const double* scores = &self.room[0] + lower_only * self.n_pairs
        with nogil:
            for j in range(columns.shape[0]):
                for c in range(self.counts.shape[0]):
                    gather_terms(&self.members[self.starts[c]], self.starts[c + 1] - self.starts[c],
                                 self.counts[c], scores + self.term_starts[c], &columns[j, 0],
                                 &out[j, self.node_starts[c]])

    def subtract_scattered(self, const int[::1] upper, const int[::1] lower,
                           const double[:, ::1] values, double[:, ::1] out):
        """out -= U' values', for the cuts' U and m x n_nodes values."""
        cdef Py_ssize_t c, first, i
        cdef const double* scores
        with nogil:
            for c in range(self.counts.shape[0]):
                first, scores = self.starts[c], &self.room[self.term_starts[c]]
                for i in range(first + 12, min(self.starts[c + 1] + 12, upper.shape[0])):
                    fetch_cut(&out[0, 0], upper[i], out.shape[1])
                scatter_cuts(&upper[first], &lower[first], self.starts[c + 1] - first,
                             self.counts[c], scores, scores + self.n_pairs,
                             &values[0, self.node_starts[c]], self.n_nodes, out.shape[1],
                             &out[0, 0])

    def subtract_product(self, const int[::1] upper, const int[::1] lower,
                         const double[:, ::1] columns, double[:, ::1] out):
        """out -= U'U columns, for the cuts' U."""
        cdef Py_ssize_t c, first, size, m, width = columns.shape[1]
        cdef const double* scores
        cdef double[::1] values = np.empty(width * MOST_NODES + 1)
        with nogil:
            for c in range(self.counts.shape[0]):
                first, scores = self.starts[c], &self.room[self.term_starts[c]]
                size, m = self.starts[c + 1] - first, self.counts[c]
                gather_cuts(&upper[first], &lower[first], size, m, scores, scores + self.n_pairs,
                            &columns[0, 0], width, min(12, upper.shape[0] - first - size),
                            &out[0, 0], &values[0])
                scatter_cuts(&upper[first], &lower[first], size, m, scores, scores + self.n_pairs,
                             &values[0], m, width, &out[0, 0])

    def subtract_matrix(self, const int[::1] upper, const int[::1] lower, double[:, ::1] out):
        """out -= U'U on and above the diagonal, for the cuts' U."""
        cdef Py_ssize_t c, first, k = out.shape[0]
        cdef const double* scores
        cdef int[::1] places = np.full(k + 1, -1, dtype=np.intc)
        cdef int[::1] cuts = np.empty(k + 1, dtype=np.intc)
        cdef double[::1] room = np.empty(k * MOST_NODES + 1)
        with nogil:
            for c in range(self.counts.shape[0]):
                first, scores = self.starts[c], &self.room[self.term_starts[c]]
                subtract_pairs(&upper[first], &lower[first], self.starts[c + 1] - first,
                               self.counts[c], scores, scores + self.n_pairs, &places[0], &cuts[0],
                               &room[0], k, &out[0, 0])

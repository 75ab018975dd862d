cimport cython

# A rule has a multiple of LANES nodes, and no more than MOST_NODES.
cpdef enum:
    LANES = 4
    MOST_NODES = 256


cdef inline double dot(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    cdef double sums[LANES]
    cdef Py_ssize_t block, lane
    for lane in range(LANES):
        sums[lane] = 0.0
    for block in range(n // LANES):
        for lane in range(LANES):
            sums[lane] += a[block * LANES + lane] * b[block * LANES + lane]
    return (sums[0] + sums[2]) + (sums[1] + sums[3])


@cython.final
cdef class NodeScores:
    cdef const int[::1] members
    cdef const Py_ssize_t[::1] starts, counts, node_starts, term_starts
    cdef double[::1] room
    cdef tuple arguments
    cdef readonly Py_ssize_t n_nodes, n_pairs

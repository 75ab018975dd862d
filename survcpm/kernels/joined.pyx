"""The rise of a broken line from many starting points."""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY


cdef inline Py_ssize_t find_piece(const double* edges, Py_ssize_t k, double at) noexcept nogil:
    """The last j < k with edges[j] <= at, by bisection. edges[0] is -inf."""
    cdef Py_ssize_t half, j = 0
    while k > 1:
        half = k // 2
        j += half * (edges[j + half] <= at)
        k -= half
    return j


cdef inline double height_at(
    const double* edges, const double* heights, const double* slopes, Py_ssize_t j, double at
) noexcept nogil:
    # A level piece may be endless. Capping the distance spares a branch that cannot be predicted.
    cdef double distance = at - edges[j]
    return heights[j] + slopes[j] * (distance if distance < DBL_MAX else DBL_MAX)


def fill_rises(
    const double[::1] edges,
    const double[::1] heights,
    const double[::1] slopes,
    const int[::1] guide,
    const double[::1] times,
    const double[::1] starts,
    const double[::1] factors,
    double[:, ::1] rises_out,
):
    """Fill factors[i] × max(f(starts[i] + times[m]) - f(starts[i]), 0).

    From edges[j] up to edges[j + 1], f is heights[j] + slopes[j] × the distance from edges[j].
    The edges increase from -inf to inf, and are one more than the pieces, of which there are two
    or more. The first and last pieces are level. `guide` has the piece at each of some evenly
    spaced points from the first finite edge to the last; it only says where to look first.
    """
    cdef Py_ssize_t i, m, j, k = heights.shape[0]
    cdef double at, start, origin, factor, rise, cell
    cdef double first = edges[1], last_cell = guide.shape[0] - 1
    cdef double density = last_cell / (edges[k - 1] - first) if k > 2 else 0.0
    with nogil:
        for i in range(starts.shape[0]):
            start, factor = starts[i], factors[i]
            j = find_piece(&edges[0], k, start)
            origin = height_at(&edges[0], &heights[0], &slopes[0], j, start)
            for m in range(times.shape[0]):
                at = start + times[m]
                cell = (at - first) * density
                cell = cell if cell > 0 else 0.0
                j = guide[<Py_ssize_t> (cell if cell < last_cell else last_cell)]
                j += (at >= edges[j + 1]) & (at < INFINITY)
                if at < edges[j] or at >= edges[j + 1]:
                    j = find_piece(&edges[0], k, at)
                rise = height_at(&edges[0], &heights[0], &slopes[0], j, at) - origin
                rises_out[i, m] = factor * (rise if rise > 0 else 0.0)

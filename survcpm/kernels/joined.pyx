"""The rise of a broken line from many starting points."""


cdef inline Py_ssize_t find_piece(const double* edges, Py_ssize_t k, double at) noexcept nogil:
    """The last j < k with edges[j] <= at, by bisection. edges[0] is -inf."""
    cdef Py_ssize_t half, j = 0
    while k > 1:
        half = k // 2
        j += half * (edges[j + half] <= at)
        k -= half
    return j


def fill_rises(
    const double[::1] edges,
    const double[::1] heights,
    const double[::1] slopes,
    const double[::1] times,
    const double[::1] starts,
    const double[::1] factors,
    double[:, ::1] rises_out,
):
    """Fill factors[i] × max(f(starts[i] + times[m]) - f(starts[i]), 0).

    From edges[j] up to edges[j + 1], f is heights[j] + slopes[j] × the distance from edges[j].
    The edges increase from -inf to inf, and are one more than the pieces. The first and last
    pieces are level. Increasing times are fastest.
    """
    cdef Py_ssize_t i, m, j, k = heights.shape[0]
    cdef double at, start, origin, factor, rise
    with nogil:
        for i in range(starts.shape[0]):
            start, factor = starts[i], factors[i]
            j = find_piece(&edges[0], k, start)
            origin = heights[j]
            if 0 < j < k - 1:
                origin += slopes[j] * (start - edges[j])
            for m in range(times.shape[0]):
                at = start + times[m]
                if at < edges[j] or (j + 8 < k and at >= edges[j + 8]):
                    j = find_piece(&edges[0], k, at)
                while j < k - 1 and at >= edges[j + 1]:
                    j += 1
                rise = heights[j] - origin
                if 0 < j < k - 1:
                    rise += slopes[j] * (at - edges[j])
                rises_out[i, m] = factor * (rise if rise > 0 else 0.0)

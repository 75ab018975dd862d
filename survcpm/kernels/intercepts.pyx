"""Moving a set of decreasing intercepts so that they stay in order."""


def fill_advanced(const double[::1] alpha, const double[::1] step, double length,
                  const int[::1] starts, double[::1] alpha_out):
    """Move along a curve that sets out as alpha + length * step, within each stratum.

    A gap g that holds an event adds log g - g / best to the likelihood, or nearly. Newton's
    step changes it by the share r = 1 - g / best, so best = g / (1 - r). Taking that for the
    new gap keeps it positive, and saves steps; it differs from g (1 + r) only in second order.
    From r = 1/2 on, the gap grows linearly, as g (1 + 2 r).
    Returns whether every gap is still positive after rounding.
    """
    cdef Py_ssize_t j, stratum, first, last
    cdef double gap, change, bend, middle
    cdef bint ordered = True
    with nogil:
        for stratum in range(starts.shape[0] - 1):
            first, last = starts[stratum], starts[stratum + 1]
            if first == last:
                continue
            bend = alpha_out[first] = 0.0
            for j in range(first + 1, last):
                gap = alpha[j - 1] - alpha[j]
                change = length * (step[j - 1] - step[j])
                bend += change * change / max(gap - change, change)
                alpha_out[j] = bend
            middle = alpha_out[(first + last) // 2]
            for j in range(first, last):
                alpha_out[j] = alpha[j] + (length * step[j] + (middle - alpha_out[j]))
            for j in range(first + 1, last):
                ordered &= alpha_out[j] < alpha_out[j - 1]
    return ordered

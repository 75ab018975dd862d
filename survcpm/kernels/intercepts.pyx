"""Moving a set of decreasing intercepts so that they stay in order."""

from libc.math cimport INFINITY, fabs


def fill_advanced(const double[::1] alpha, const double[::1] step, double length,
                  const int[::1] starts, const unsigned char[::1] optional,
                  double[::1] alpha_out):
    """Move along a curve that sets out as alpha + length * step, within each stratum.

    A gap g that holds an event adds log g - g / best to the likelihood, or nearly. Newton's
    step changes it by the share r = 1 - g / best, so best = g / (1 - r). Taking that for the
    new gap keeps it positive, and saves steps; it differs from g (1 + r) only in second order.
    From r = 1/2 on, the gap grows linearly, as g (1 + 2 r).

    An `optional` gap (None for none) changes linearly instead, and closes when only rounding is
    left of it. Leading intercepts that are infinite stay so.
    Returns whether every other gap is still positive after rounding.
    """
    cdef Py_ssize_t j, stratum, first, last
    cdef double gap, change, bend, middle, rounding
    cdef bint ordered = True, mixed = optional is not None
    with nogil:
        for stratum in range(starts.shape[0] - 1):
            first, last = starts[stratum], starts[stratum + 1]
            while mixed and first < last and alpha[first] == INFINITY:
                alpha_out[first] = INFINITY
                first += 1
            if first == last:
                continue
            bend = alpha_out[first] = 0.0
            for j in range(first + 1, last):
                gap = alpha[j - 1] - alpha[j]
                change = length * (step[j - 1] - step[j])
                if not (mixed and optional[j]):
                    bend += change * change / max(gap - change, change)
                alpha_out[j] = bend
            middle = alpha_out[(first + last) // 2]
            for j in range(first, last):
                alpha_out[j] = alpha[j] + (length * step[j] + (middle - alpha_out[j]))
            for j in range(first + 1, last):
                if mixed and optional[j]:
                    gap = (alpha[j - 1] - alpha[j]) + length * (step[j - 1] - step[j])
                    rounding = 2e-15 * (fabs(alpha[j]) + fabs(step[j]) + fabs(alpha_out[j]))
                    if gap <= rounding or alpha_out[j] > alpha_out[j - 1]:
                        alpha_out[j] = alpha_out[j - 1]
                else:
                    ordered &= alpha_out[j] < alpha_out[j - 1]
    return ordered

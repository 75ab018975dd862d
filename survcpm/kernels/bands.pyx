"""Pointwise limits of a step curve, and where it and they reach given levels."""

from libc.math cimport NAN, fabs

from survcpm.kernels.vector cimport fast_exp, fast_log, vectorised

# The scales on which the limits can be symmetric.
SCALES = ("loglog", "log", "plain")


cdef vectorised on_loglog(const double* survival, const double* cdf, const double* se, double z,
                          Py_ssize_t n, double* lower, double* upper) noexcept nogil:
    cdef Py_ssize_t i
    cdef double hazard, shift, factor
    for i in range(n):
        # Where S is near 1, the second term puts back what rounding took from it.
        hazard = (1.0 - survival[i]) - cdf[i]
        hazard = fabs(fast_log(survival[i]) + (hazard if survival[i] > 0.5 else 0.0))
        shift = z * se[i] / (survival[i] * hazard)
        shift = 700.0 if shift > 700.0 else shift
        factor = 1.0 if hazard == 0.0 else fast_exp(shift)
        lower[i], upper[i] = fast_exp(-hazard * factor), fast_exp(-hazard / factor)


cdef vectorised on_log(const double* survival, const double* se, double z, Py_ssize_t n,
                       double* lower, double* upper) noexcept nogil:
    cdef Py_ssize_t i
    cdef double shift, factor
    for i in range(n):
        shift = z * se[i] / survival[i]
        factor = fast_exp(700.0 if shift > 700.0 else shift)
        lower[i], upper[i] = survival[i] / factor, survival[i] * factor


cdef vectorised on_plain(const double* survival, const double* se, double z, Py_ssize_t n,
                         double* lower, double* upper) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        lower[i], upper[i] = survival[i] - z * se[i], survival[i] + z * se[i]


cdef vectorised confine(const double* survival, const double* se, Py_ssize_t n, double* shown,
                        double* lower, double* upper) noexcept nogil:
    cdef Py_ssize_t i
    cdef double error, low, high
    for i in range(n):
        error, low, high = se[i], lower[i], upper[i]
        error = error if survival[i] > 0.0 else NAN
        low, high = 0.0 if low < 0.0 else low, 1.0 if high > 1.0 else high
        shown[i] = error
        lower[i], upper[i] = low if error == error else NAN, high if error == error else NAN


def fill_band(int scale, const double[::1] survival, const double[::1] cdf, const double[::1] se,
              double z, double[:, ::1] band_out):
    """Fill three rows: the error, and the lower and upper limits of S, z errors away.

    As in R, a curve that has fallen to 0 has no error and no limits.
    """
    cdef Py_ssize_t n = survival.shape[0]
    if n == 0:
        return
    cdef double* lower = &band_out[1, 0]
    cdef double* upper = &band_out[2, 0]
    with nogil:
        if scale == 0:
            on_loglog(&survival[0], &cdf[0], &se[0], z, n, lower, upper)
        elif scale == 1:
            on_log(&survival[0], &se[0], z, n, lower, upper)
        else:
            on_plain(&survival[0], &se[0], z, n, lower, upper)
        confine(&survival[0], &se[0], n, &band_out[0, 0], lower, upper)


cdef Py_ssize_t bisect(const double[::1] heights, Py_ssize_t low, Py_ssize_t high,
                       double level) noexcept nogil:
    cdef Py_ssize_t middle
    while low < high:
        middle = (low + high) // 2
        if heights[middle] <= level:
            high = middle
        else:
            low = middle + 1
    return low


def fill_crossings(const double[::1] heights, bint falling, const double[::1] values,
                   const int[::1] starts, const Py_ssize_t[:, :] strata, const double[:, :] levels,
                   double[:, ::1] crossings_out):
    """In each stratum, the first value whose height is at or under each level; NaN if none is.

    `strata` is a column. It and `levels` have one row, or one for each row of the output. Heights
    that are not `falling` may be NaN, and take one pass for each run of falling levels.
    """
    cdef Py_ssize_t row, i, stratum, place, stop
    cdef double level, previous
    with nogil:
        for row in range(crossings_out.shape[0]):
            stratum, previous = strata[min(row, strata.shape[0] - 1), 0], NAN
            place, stop = starts[stratum], starts[stratum + 1]
            for i in range(levels.shape[1]):
                level = levels[min(row, levels.shape[0] - 1), i]
                if not level <= previous:
                    place = starts[stratum]
                if falling:
                    place = bisect(heights, place, stop, level)
                while place < stop and not heights[place] <= level:
                    place += 1
                crossings_out[row, i], previous = values[place] if place < stop else NAN, level

"""Elementary functions without branches or calls, so that a loop over them is vectorised."""

from libc.math cimport fabs
from libc.stdint cimport uint64_t
from libc.string cimport memcpy


cdef extern from *:
    """
    #include <stdlib.h>
    #if defined(__GNUC__) && __GNUC__ >= 12 && defined(__x86_64__) && defined(__GLIBC__) \\
        && !defined(SURVCPM_PLAIN)
    #define SURVCPM_VECTORISED __attribute__((flatten, \\
        target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"))) void
    #elif defined(__GNUC__)
    #define SURVCPM_VECTORISED __attribute__((flatten)) void
    #else
    #define SURVCPM_VECTORISED void
    #endif
    """
    # A function that returns this is compiled for AVX-512, for AVX2 and plainly, and the loader
    # picks one. It must be private to its module.
    ctypedef void vectorised "SURVCPM_VECTORISED"


cdef enum:
    BLOCK = 256  # Rows handled at a time: their working arrays stay in the first-level cache.


cdef inline uint64_t bits_of(double x) noexcept nogil:
    cdef uint64_t bits = 0
    memcpy(&bits, &x, 8)
    return bits


cdef inline double from_bits(uint64_t bits) noexcept nogil:
    cdef double x = 0.0
    memcpy(&x, &bits, 8)
    return x


cdef struct Exponential:
    double value
    double minus_one


cdef inline Exponential exp_pair(double x) noexcept nogil:
    """exp(x) and exp(x) - 1, for x < 709. Results that would be subnormal are zero."""
    cdef Exponential result
    # Adding 1.5 * 2^52 rounds to a whole number and leaves it in the low bits.
    cdef double rounded = x * 1.4426950408889634 + 6755399441055744.0
    cdef double k = rounded - 6755399441055744.0
    cdef double r = (x - k * 0.6931471803691238) - k * 1.9082149292705877e-10
    cdef double s = r * r
    cdef double even = 1.0 / 2 + s * (1.0 / 24 + s * (1.0 / 720 + s * (
        1.0 / 40320 + s * (1.0 / 3628800 + s * (1.0 / 479001600)))))
    cdef double odd = 1.0 / 6 + s * (1.0 / 120 + s * (1.0 / 5040 + s * (
        1.0 / 362880 + s * (1.0 / 39916800 + s * (1.0 / 6227020800.0)))))
    cdef double scale = from_bits((bits_of(rounded) + 1023) << 52)
    cdef double rest = scale * (r + s * (even + r * odd))
    result.value = 0.0 if x < -708.0 else scale + rest
    result.minus_one = -1.0 if x < -708.0 else (scale - 1.0) + rest
    return result


cdef inline double fast_exp(double x) noexcept nogil:
    return exp_pair(x).value


cdef inline double fast_log(double x) noexcept nogil:
    """log(x) for finite x; minus infinity when x is subnormal, zero, negative or NaN."""
    # x = 2^k m with m in [sqrt(1/2), sqrt(2)), and log m = 2 atanh((m - 1) / (m + 1)).
    cdef uint64_t shifted = bits_of(x) + <uint64_t>0x00095F619980C433
    cdef double k = from_bits((shifted >> 52) | <uint64_t>0x4330000000000000) - 4503599627371519.0
    cdef double m = from_bits(
        (shifted & <uint64_t>0x000FFFFFFFFFFFFF) + <uint64_t>0x3FE6A09E667F3BCD
    )
    cdef double t = (m - 1.0) / (m + 1.0)
    cdef double s = t * t
    cdef double q = s * s
    cdef double even = 2.0 / 3 + q * (2.0 / 7 + q * (2.0 / 11 + q * (2.0 / 15 + q * (2.0 / 19))))
    cdef double odd = 2.0 / 5 + q * (2.0 / 9 + q * (2.0 / 13 + q * (2.0 / 17 + q * (2.0 / 21))))
    cdef double result = k * 0.6931471805599453 + t * (2.0 + s * (even + s * odd))
    return result if x >= 2.2250738585072014e-308 else from_bits(<uint64_t>0xFFF0000000000000)


cdef inline double fast_angle(double y, double x) noexcept nogil:
    """atan2(y, x) for finite y > 0 and finite x."""
    cdef double small = min(y, fabs(x))
    cdef double large = max(y, fabs(x))
    # Past tan(pi / 8), turn by pi / 4, so that 22 terms of Gregory's series are enough.
    cdef bint turned = small > 0.41421356237309503 * large
    cdef double t = (small - large if turned else small) / (small + large if turned else large)
    cdef double q = (t * t) * (t * t)
    cdef double added = 0.0, removed = 0.0
    cdef int term
    for term in range(10, -1, -1):
        added = added * q + 1.0 / (4 * term + 1)
        removed = removed * q + 1.0 / (4 * term + 3)
    cdef double angle = t * (added - t * t * removed) + (0.7853981633974483 if turned else 0.0)
    angle = 1.5707963267948966 - angle if y > fabs(x) else angle
    return 3.141592653589793 - angle if x < 0.0 else angle

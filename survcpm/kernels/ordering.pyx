"""Sorting by one pass of NumPy's vectorised sort over packed keys, and the ranks that follow."""

from libc.math cimport fabs, floor
from libc.stdint cimport int64_t, uint64_t

from survcpm.kernels.addresses cimport from_item
from survcpm.kernels.vector cimport bits_of, vectorised


cdef inline uint64_t ordered_bits(double x) noexcept nogil:
    """An unsigned integer that sorts as x does."""
    cdef uint64_t bits = bits_of(x + 0.0)  # The addition turns -0.0 into 0.0.
    return bits ^ ((0 - (bits >> 63)) | (<uint64_t>1 << 63))


cdef vectorised pack(const double* values, const int64_t* strata, Py_ssize_t n,
                     int stratum_bits, int index_bits, uint64_t* keys) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint64_t least = ordered_bits(values[0]), greatest = least, key
    cdef int shift = 0
    for i in range(n):
        key = ordered_bits(values[i])
        least = min(least, key)
        greatest = max(greatest, key)
    while (greatest - least) >> shift >> (64 - stratum_bits - index_bits):
        shift += 1
    for i in range(n):
        keys[i] = (((ordered_bits(values[i]) - least) >> shift) << index_bits) | <uint64_t>i
    if stratum_bits:
        for i in range(n):
            keys[i] |= <uint64_t>strata[i] << (64 - stratum_bits)


def fill_sort_keys(const double[::1] values, const int64_t[::1] strata, int stratum_bits,
                   int index_bits, uint64_t[::1] keys_out):
    """Pack each row's stratum, the leading bits of its value, and its index into one key.

    Needs a row, no NaN, index_bits >= 1, and `strata` unless stratum_bits is 0.
    """
    cdef const int64_t* codes = &strata[0] if stratum_bits else NULL
    with nogil:
        pack(&values[0], codes, values.shape[0], stratum_bits, index_bits, &keys_out[0])


def fill_sorted(const uint64_t[::1] keys, const double[::1] values, int index_bits,
                int[::1] order_out, double[::1] sorted_out):
    """Unpack sorted keys, and order the values that their leading bits could not tell apart.

    Returns False, with the outputs unfinished, when that would take more than linear time.
    """
    cdef Py_ssize_t i, j, n = keys.shape[0], moves_left = 8 * n + 1000
    cdef uint64_t mask = (<uint64_t>1 << index_bits) - 1
    cdef double value
    cdef int row
    with nogil:
        for i in range(n):
            row = <int>(keys[i] & mask)
            order_out[i] = row
            sorted_out[i] = values[row]
        for i in range(1, n):
            if sorted_out[i] >= sorted_out[i - 1]:
                continue
            value, row, j = sorted_out[i], order_out[i], i
            while j > 0 and (keys[j - 1] ^ keys[i]) <= mask and sorted_out[j - 1] > value:
                sorted_out[j], order_out[j] = sorted_out[j - 1], order_out[j - 1]
                j -= 1
            sorted_out[j], order_out[j] = value, row
            moves_left -= i - j
            if moves_left < 0:
                break
    return moves_left >= 0


cdef inline bint same_value(double a, double b, double tolerance) noexcept nogil:
    if fabs(a - b) < tolerance * max(fabs(a), fabs(b)):
        return a == b or a != floor(a) or b != floor(b)
    return a == b


def fill_same(const double[:] a, const double[:] b, double tolerance, unsigned char[::1] same_out):
    """Whether a and b are within `tolerance` of their size. Two whole numbers must be equal."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(a.shape[0]):
            same_out[i] = same_value(a[i], b[i], tolerance)


cdef void count_passed(const double* values, Py_ssize_t n, const double* at, Py_ssize_t m,
                       bint inclusive, double tolerance, Py_ssize_t* counts) noexcept nogil:
    cdef Py_ssize_t i, low = 0, high, middle
    cdef double x
    for i in range(m):
        x = at[i]
        # Find the first value that is not under x, looking close to the last answer first.
        if low > 0 and values[low - 1] >= x:
            low, high = 0, low
        else:
            high = low + 4 if low + 4 < n and values[low + 4] >= x else n
        while low < high:
            middle = (low + high) // 2
            if values[middle] >= x:
                high = middle
            else:
                low = middle + 1
        if low < n and values[low] == x:
            counts[i] = low + inclusive
        elif inclusive:
            counts[i] = low + (low < n and same_value(values[low], x, tolerance))
        else:
            counts[i] = low - (low > 0 and same_value(values[low - 1], x, tolerance))


def fill_passed(const double[::1] values, const double[::1] at, bint inclusive, double tolerance,
                Py_ssize_t[::1] counts_out):
    """Count the increasing `values` that are under each of `at`, or the same if `inclusive`.

    NaN is past them all. Increasing `at` take linear time.
    """
    if at.shape[0]:
        with nogil:
            count_passed(from_item(values, 0), values.shape[0], &at[0], at.shape[0], inclusive,
                         tolerance, &counts_out[0])


def fill_reached(const double[::1] values, const int[::1] starts, const Py_ssize_t[:, :] strata,
                 const double[:, ::1] at, double tolerance, Py_ssize_t[:, ::1] positions_out):
    """In each stratum, the last position at or under each of `at`; -1 where there is none.

    `strata` is a column. It and `at` have one row, or one for each row of the output.
    """
    cdef Py_ssize_t row, i, stratum, start, m = at.shape[1]
    cdef Py_ssize_t* found
    with nogil:
        for row in range(positions_out.shape[0] if m else 0):
            stratum, found = strata[min(row, strata.shape[0] - 1), 0], &positions_out[row, 0]
            start = starts[stratum]
            count_passed(from_item(values, start), starts[stratum + 1] - start,
                         &at[min(row, at.shape[0] - 1), 0], m, True, tolerance, found)
            for i in range(m):
                found[i] = start + found[i] - 1 if found[i] else -1


def fill_positions(double[::1] values, const uint64_t[::1] keys, int stratum_bits, double tolerance,
                   int[::1] positions_out, int[::1] starts_out):
    """Number the distinct values of each stratum, and move them to the front of `values`.

    `values` is sorted within the strata of `keys`. A value joins the first of its run
    when they are the same by the rule of `fill_same`.
    """
    cdef Py_ssize_t i, stratum = -1, own
    cdef int count = 0
    cdef double value, first = 0.0
    with nogil:
        for i in range(values.shape[0]):
            value, own = values[i], keys[i] >> 1 >> (63 - stratum_bits)
            if own > stratum or not same_value(value, first, tolerance):
                while stratum < own:
                    stratum += 1
                    starts_out[stratum] = count
                first = values[count] = value
                count += 1
            positions_out[i] = count - 1
        starts_out[stratum + 1] = count

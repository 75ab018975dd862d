"""Single passes that check or code a column of the user's data."""

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint64_t

from survcpm.kernels.addresses cimport from_item
from survcpm.kernels.vector cimport vectorised


cdef vectorised count_unbounded(const double* values, Py_ssize_t n, int64_t* count) noexcept nogil:
    cdef Py_ssize_t i
    cdef int64_t found = 0
    for i in range(n):
        found += not fabs(values[i]) <= 1.7976931348623157e308
    count[0] = found


def all_finite(const double[::1] values):
    cdef int64_t count
    with nogil:
        count_unbounded(from_item(values, 0), values.shape[0], &count)
    return count == 0


cdef vectorised narrow(const int64_t* values, Py_ssize_t n, unsigned char* flags,
                       uint64_t* bits) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint64_t seen = 0
    for i in range(n):
        seen |= <uint64_t>values[i]
        flags[i] = <unsigned char>values[i]
    bits[0] = seen


def fill_flags(const int64_t[::1] values, unsigned char[::1] flags_out):
    """Copy zeros and ones, and return whether there was nothing else."""
    cdef uint64_t bits = 0
    if values.shape[0]:
        with nogil:
            narrow(&values[0], values.shape[0], &flags_out[0], &bits)
    return bits <= 1


cdef vectorised find_ends(const int64_t* values, Py_ssize_t n, int64_t* ends) noexcept nogil:
    cdef Py_ssize_t i
    cdef int64_t least = values[0], most = values[0]
    for i in range(n):
        least, most = min(least, values[i]), max(most, values[i])
    ends[0], ends[1] = least, most


def least_and_most(const int64_t[::1] values):
    """Needs a value."""
    cdef int64_t ends[2]
    with nogil:
        find_ends(&values[0], values.shape[0], ends)
    return ends[0], ends[1]


def fill_ranks(const int64_t[::1] values, int64_t least, int64_t[:, ::1] room,
               Py_ssize_t[::1] ranks_out):
    """Rank each value among the distinct ones, and return their number.

    `room` is two rows of zeros, with a place for each whole number from `least` up to the
    greatest value. Its second row gets the distinct values, in order.
    """
    cdef Py_ssize_t i, count = 0, n = values.shape[0], span = room.shape[1]
    with nogil:
        for i in range(n):
            room[0, values[i] - least] = 1
        for i in range(span):
            room[1, count] = least + i
            room[0, i], count = count, count + room[0, i]
        for i in range(n):
            ranks_out[i] = room[0, values[i] - least]
    return count

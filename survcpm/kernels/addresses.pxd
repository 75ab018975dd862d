"""Addresses in arrays that may be empty, as they are when a model has no columns.

`&x[0]` of an empty array fails a bounds check. These give NULL there, and check any other index.
"""


cdef extern from *:
    """
    #if defined(__GNUC__)
    #define SURVCPM_PREFETCH(address) __builtin_prefetch(address)
    #else
    #define SURVCPM_PREFETCH(address)
    #endif
    """
    void prefetch "SURVCPM_PREFETCH"(const void* address) noexcept nogil


cdef inline double* from_item(const double[::1] values, Py_ssize_t item) noexcept nogil:
    """The address of values[item:]."""
    return <double*>&values[item] if item != values.shape[0] else NULL


cdef inline double* from_column(const double[:, ::1] matrix, Py_ssize_t column) noexcept nogil:
    """The address of matrix[:, column:]."""
    return <double*>&matrix[0, column] if matrix.shape[0] and matrix.shape[1] else NULL

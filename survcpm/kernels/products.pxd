# A matrix is a pointer and a stride: its column j starts at x + j * stride. n counts rows.

cdef double total(const double* values, const double* weights, Py_ssize_t n) noexcept nogil

cdef void add_combination(const double* x, Py_ssize_t stride, Py_ssize_t p, Py_ssize_t n,
                          const double* slopes, double* out) noexcept nogil

cdef void add_column_sums(const double* x, Py_ssize_t stride, Py_ssize_t p, Py_ssize_t n,
                          const double* weights, double* out) noexcept nogil

cdef void add_gram(const double* x, Py_ssize_t stride, Py_ssize_t p, Py_ssize_t n,
                   const double* weights, double* out) noexcept nogil

cdef void fill_upper_triangle(double* matrix, Py_ssize_t p) noexcept nogil

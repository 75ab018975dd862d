from survcpm.kernels.vector cimport BLOCK


cdef struct Terms:
    # In: log P = log[F(upper) - F(lower)] is wanted. An open bound is infinite. `width` is
    # upper - lower, taken from the intercepts, where it still has all its digits.
    double upper[BLOCK]
    double lower[BLOCK]
    double width[BLOCK]
    # Out: log P and its slopes. Minus its second differential is
    # coupling (d upper - d lower)^2 + upper_mass (d upper)^2 + lower_mass (d lower)^2.
    double log_probability[BLOCK]
    double upper_slope[BLOCK]
    double lower_slope[BLOCK]
    double coupling[BLOCK]
    double upper_mass[BLOCK]
    double lower_mass[BLOCK]


cdef void fill_terms(int link, Terms* terms, Py_ssize_t n) noexcept nogil
cdef void fill_density(int link, Terms* terms, Py_ssize_t n) noexcept nogil

cdef double efron_terms(const int* counts, const double* weights, const double* at_risk,
                        const double* failing, Py_ssize_t k, double* terms) noexcept nogil

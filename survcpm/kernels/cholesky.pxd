cpdef Py_ssize_t fill_factor(const double[:, :] matrix, double[:, ::1] lower_out)
cpdef void solve_in_place(const double[:, ::1] lower, double[:, :] target)

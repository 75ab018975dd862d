"""The normal distribution's tails, for p-values that need not wait for SciPy to be imported."""

from libc.math cimport erfc, fabs


def two_tails_in_place(double[::1] z):
    """Replace each z by P(|Z| > |z|)."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(z.shape[0]):
            z[i] = erfc(fabs(z[i]) * 0.7071067811865476)

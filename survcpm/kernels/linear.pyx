"""Likelihood terms whose bounds are linear in the parameters, as under a parametric baseline."""

from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from survcpm.kernels.links cimport Terms, fill_density, fill_terms
from survcpm.kernels.products cimport (
    add_column_sums, add_combination, add_gram, fill_upper_triangle, total
)
from survcpm.kernels.vector cimport BLOCK, fast_log, vectorised

# With u = z·theta + offset, a term is the log of: F'(u); F(u); 1 - F(u); F(u) - F(u - width); u.
cpdef enum:
    DENSITY, ABOVE, BELOW, BETWEEN, POSITIVE


cdef vectorised place_bounds(int kind, Terms* t, Py_ssize_t n) noexcept nogil:
    """From u in `upper` and, for BETWEEN, the width."""
    cdef Py_ssize_t i
    cdef double u
    for i in range(n):
        u = t.upper[i]
        t.lower[i] = u - t.width[i] if kind == BETWEEN else u if kind == BELOW else -INFINITY
        t.upper[i] = INFINITY if kind == BELOW else u
        t.width[i] = t.width[i] if kind == BETWEEN else INFINITY


cdef vectorised fill_logarithm(Terms* t, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        t.log_probability[i] = fast_log(t.upper[i])
        t.upper_slope[i] = 1.0 / t.upper[i]
        t.upper_mass[i] = t.upper_slope[i] * t.upper_slope[i]


cdef vectorised to_width(Terms* t, Py_ssize_t n) noexcept nogil:
    """Restate the derivatives in (u, width): slopes, masses, and the cross term in `coupling`."""
    cdef Py_ssize_t i
    cdef double lower_mass
    for i in range(n):
        lower_mass = t.lower_mass[i]
        t.upper_slope[i] += t.lower_slope[i]
        t.lower_slope[i] = -t.lower_slope[i]
        t.upper_mass[i] += lower_mass
        t.lower_mass[i] = t.coupling[i] + lower_mass
        t.coupling[i] = -lower_mass


cdef vectorised multiply(const double* a, const double* b, Py_ssize_t n,
                         double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = a[i] * b[i]


cpdef double fill_sums(int link, int kind, const double[:, ::1] z, Py_ssize_t spans,
                       const double[::1] weights, const double[::1] offset,
                       const double[::1] theta, Py_ssize_t start, Py_ssize_t stop,
                       double[::1] sums_out, double[:, ::1] slopes_out):
    """Add up the weighted terms start:stop, and return their value.

    `z` is q x n. Its last `spans` columns, with their share of theta, give the width, and the
    others give u. `sums_out` gets the q x q information and then the gradient. `slopes_out`,
    unless None, gets each term's slopes in u and in the width. `weights` and `offset` may be None.
    """
    cdef Terms t
    cdef double mixed[BLOCK]
    cdef Py_ssize_t i, j, size, length, q = z.shape[0], n = z.shape[1], m = q - spans
    cdef bint weighted = weights is not None, shifted = offset is not None
    cdef bint keep = slopes_out is not None
    cdef double value = 0.0
    cdef const double* block
    cdef double* information = &sums_out[0]
    with nogil:
        memset(information, 0, q * (q + 1) * sizeof(double))
        while start < stop:
            size = min(<Py_ssize_t>BLOCK, stop - start)
            length, block = size * sizeof(double), &z[0, start]
            if shifted:
                memcpy(t.upper, &offset[start], length)
            else:
                memset(t.upper, 0, length)
            add_combination(block, n, m, size, &theta[0], t.upper)
            if kind == DENSITY:
                fill_density(link, &t, size)
            elif kind == POSITIVE:
                fill_logarithm(&t, size)
            else:
                memset(t.width, 0, length)
                add_combination(block + m * n, n, spans, size, &theta[0] + m, t.width)
                for i in range(size if spans else 0):
                    if not t.width[i] > 0.0:
                        value = -INFINITY
                place_bounds(kind, &t, size)
                fill_terms(link, &t, size)
                to_width(&t, size)
            if weighted:
                multiply(t.upper_slope, &weights[start], size, t.upper_slope)
                multiply(t.upper_mass, &weights[start], size, t.upper_mass)
            value += total(t.log_probability, &weights[start] if weighted else NULL, size)
            add_column_sums(block, n, m, size, t.upper_slope, &sums_out[q * q])
            # The m x m corner is packed at the front for now.
            add_gram(block, n, m, size, t.upper_mass, information)
            if spans and weighted:
                multiply(t.lower_slope, &weights[start], size, t.lower_slope)
                multiply(t.lower_mass, &weights[start], size, t.lower_mass)
                multiply(t.coupling, &weights[start], size, t.coupling)
            for j in range(m, q):
                sums_out[q * q + j] += total(block + j * n, t.lower_slope, size)
                multiply(block + j * n, t.coupling, size, mixed)
                add_column_sums(block, n, m, size, mixed, &sums_out[j * q])
                multiply(block + j * n, t.lower_mass, size, mixed)
                add_column_sums(block + m * n, n, spans, size, mixed, &sums_out[j * q + m])
            if keep:
                memcpy(&slopes_out[0, start], t.upper_slope, length)
                if spans:
                    memcpy(&slopes_out[1, start], t.lower_slope, length)
            start += BLOCK
        for i in range(m - 1, 0, -1):
            for j in range(i, -1, -1):
                information[i * q + j] = information[i * m + j]
        fill_upper_triangle(information, q)
    return value


def add_sums(int link, list sets, const double[::1] full, double[::1] room,
             double[:, ::1] sums_out):
    """Add whole sets of terms to the information and, under it, the gradient. Return their value.

    Each set has the attributes of `likelihoods.parametric.Terms`. `room` holds q (q + 2) numbers
    for the widest. In a small fit, a call for each set would cost more than its arithmetic.
    """
    cdef const Py_ssize_t[::1] places
    cdef const double[:, ::1] z
    cdef Py_ssize_t i, j, q, last = full.shape[0]
    cdef double value = 0.0
    for terms in sets:
        places, z = terms.places, terms.z
        q = places.shape[0]
        for i in range(q):
            room[i] = full[places[i]]
        value += fill_sums(link, terms.kind, z, terms.spans, terms.weights, terms.offset, room[:q],
                           0, z.shape[1], room[q:], None)
        for j in range(q):
            sums_out[last, places[j]] += room[q * (q + 1) + j]
            for i in range(q):
                sums_out[places[j], places[i]] += room[q * (j + 1) + i]
    return value

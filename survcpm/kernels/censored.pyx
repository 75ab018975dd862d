"""The free-baseline likelihood: each row's derivatives, and their sums at the intercepts."""

from libc.math cimport INFINITY
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from survcpm.kernels.addresses cimport from_column, from_item
from survcpm.kernels.links cimport Terms, fill_terms
from survcpm.kernels.products cimport (
    add_column_sums, add_combination, add_gram, fill_upper_triangle, total
)
from survcpm.kernels.vector cimport BLOCK, vectorised

import numpy as np

# The rows of a `derivatives` array, which holds these members of `Terms` times the weights.
cpdef enum:
    UPPER_SLOPE, LOWER_SLOPE, COUPLING, UPPER_MASS, LOWER_MASS

cdef enum:
    # Sums have this many spare slots at their end for bounds that are open or out of range.
    # With only one, every censored row would wait for the one before it.
    SPARE = 8
    # Tied rows would wait for one another too. When this many rows touch only a few cuts, each
    # cut takes a vectorised sum over all of them.
    RUN = 128
    FEW_CUTS = 5


cdef inline Py_ssize_t slot(int cut, int first, unsigned int count, Py_ssize_t row) noexcept nogil:
    cdef unsigned int place = <unsigned int>(cut - first)
    cdef unsigned int spare = count + <unsigned int>(row & (SPARE - 1))
    return min(place, spare)


cdef vectorised place_bounds(const double* alpha, const int* upper, const int* lower,
                             const double* eta, Py_ssize_t n, Terms* t) noexcept nogil:
    cdef Py_ssize_t i
    cdef double top, bottom
    for i in range(n):
        t.upper[i] = alpha[max(upper[i], 0)]
        t.lower[i] = alpha[max(lower[i], 0)]
    for i in range(n):
        top, bottom = t.upper[i], t.lower[i]
        top = INFINITY if upper[i] < 0 else top
        bottom = -INFINITY if lower[i] < 0 else bottom
        t.width[i] = top - bottom
        t.upper[i] = top + eta[i]
        t.lower[i] = bottom + eta[i]


cdef vectorised weigh(Terms* t, const double* weights, Py_ssize_t n, double* slope,
                      double* mass) noexcept nogil:
    cdef Py_ssize_t i
    if weights != NULL:
        for i in range(n):
            t.log_probability[i] *= weights[i]
            t.upper_slope[i] *= weights[i]
            t.lower_slope[i] *= weights[i]
            t.coupling[i] *= weights[i]
            t.upper_mass[i] *= weights[i]
            t.lower_mass[i] *= weights[i]
    for i in range(n):
        slope[i] = t.upper_slope[i] + t.lower_slope[i]
        mass[i] = t.upper_mass[i] + t.lower_mass[i]


cdef vectorised find_span(const int* upper, const int* lower, Py_ssize_t n,
                          int* span) noexcept nogil:
    """The first and the last cut that n rows touch."""
    cdef Py_ssize_t i
    cdef unsigned int least = 0x7FFFFFFF
    cdef int greatest = -1
    for i in range(n):
        least = min(least, min(<unsigned int>upper[i], <unsigned int>lower[i]))
        greatest = max(greatest, max(upper[i], lower[i]))
    span[0], span[1] = least, greatest


cdef vectorised select(const int* upper, const int* lower, const double* at_upper,
                       const double* at_lower, Py_ssize_t n, int cut, double* out) noexcept nogil:
    """What each of n rows adds to one cut."""
    cdef Py_ssize_t i
    cdef double above, below
    for i in range(n):
        above, below = at_upper[i], at_lower[i]
        out[i] = (above if upper[i] == cut else 0.0) + (below if lower[i] == cut else 0.0)


cdef vectorised scatter(const double* x, Py_ssize_t stride, Py_ssize_t p, Py_ssize_t n,
                        const int* upper, const int* lower, const double* upper_mass,
                        const double* lower_mass, int first, int count,
                        double* border) noexcept nogil:
    """Add n rows to the (count + SPARE) x p border of the cuts from `first` on."""
    cdef Py_ssize_t i, j
    cdef double* above
    cdef double* below
    cdef double a, b, value
    for i in range(n):
        above = border + p * slot(upper[i], first, count, i)
        below = border + p * slot(lower[i], first, count, i)
        a, b = upper_mass[i], lower_mass[i]
        for j in range(p):
            value = x[j * stride + i]
            above[j] += a * value
            below[j] += b * value


cdef vectorised substitute(const double* border, const double* extra, const double* multipliers,
                           Py_ssize_t p, Py_ssize_t count, double* carried,
                           double* out) noexcept nogil:
    """Forward substitution on p + 2 columns: the border, `extra`, and one with nothing added."""
    cdef Py_ssize_t i, j
    cdef double multiplier
    for i in range(count):
        multiplier = multipliers[i]
        for j in range(p):
            out[j * BLOCK + i] = carried[j] + border[i * p + j]
            carried[j] = multiplier * out[j * BLOCK + i]
        out[p * BLOCK + i] = carried[p] + extra[i]
        carried[p] = multiplier * out[p * BLOCK + i]
        out[(p + 1) * BLOCK + i] = carried[p + 1]
        carried[p + 1] *= multiplier


cdef class BoundedRows:
    """Rows whose probability is F(alpha[upper] + eta) - F(alpha[lower] + eta).

    `x` is p x n; a cut of -1 is an open bound; `weights` and `offset` may be None. Cuts are
    grouped in tiles. The methods that take tiles are right for rows in any order, and take
    linear time when the rows are sorted and their two cuts are neighbours.
    """

    cdef const double[:, ::1] x
    cdef const int[::1] upper, lower
    cdef const double[::1] weights, offset
    cdef bint weighted, has_offset
    cdef int[:, ::1] tile_rows
    cdef tuple arguments
    cdef readonly Py_ssize_t n_rows, n_columns, n_cuts, n_tiles

    def __init__(self, x, upper, lower, weights, offset, Py_ssize_t n_cuts):
        cdef Py_ssize_t i, n = upper.shape[0]
        self.arguments = (x, upper, lower, weights, offset, n_cuts)
        self.x, self.upper, self.lower = x, upper, lower
        self.weights, self.weighted = weights, weights is not None
        self.offset, self.has_offset = offset, offset is not None
        self.n_rows, self.n_columns = n, x.shape[0]
        self.n_cuts, self.n_tiles = n_cuts, (n_cuts + BLOCK - 1) // BLOCK
        # The first and one past the last row that touch each tile; entry 0 takes the open bounds.
        self.tile_rows = np.zeros((self.n_tiles + 1, 2), dtype=np.intc)
        with nogil:
            for i in range(n):
                self.tile_rows[<size_t>(self.upper[i] + BLOCK) // BLOCK, 1] = i + 1
                self.tile_rows[<size_t>(self.lower[i] + BLOCK) // BLOCK, 1] = i + 1
            for i in range(n - 1, -1, -1):
                self.tile_rows[<size_t>(self.upper[i] + BLOCK) // BLOCK, 0] = i
                self.tile_rows[<size_t>(self.lower[i] + BLOCK) // BLOCK, 0] = i

    def __reduce__(self):
        return BoundedRows, self.arguments

    @property
    def row_weights(self):
        return self.arguments[3]

    def fill_derivatives(self, int link, const double[::1] theta, Py_ssize_t start,
                         Py_ssize_t stop, double[:, ::1] derivatives_out, double[::1] sums_out):
        """Fill rows start:stop of the 5 x n derivatives at theta = (alpha, beta).

        `sums_out` gets their log-likelihood, then its p slopes, then the p x p information.
        """
        cdef Terms terms
        cdef double eta[BLOCK]
        cdef double slope[BLOCK]
        cdef double mass[BLOCK]
        cdef Py_ssize_t size, length, p = self.n_columns, n = self.n_rows
        cdef const double* x
        cdef double no_cut = 0.0
        cdef const double* alpha = &theta[0] if self.n_cuts else &no_cut
        with nogil:
            sums_out[:] = 0.0
            while start < stop:
                size = min(<Py_ssize_t>BLOCK, stop - start)
                length = size * sizeof(double)
                x = from_column(self.x, start)
                if self.has_offset:
                    memcpy(eta, &self.offset[start], length)
                else:
                    memset(eta, 0, length)
                add_combination(x, n, p, size, from_item(theta, self.n_cuts), eta)
                place_bounds(alpha, &self.upper[start], &self.lower[start], eta, size, &terms)
                fill_terms(link, &terms, size)
                weigh(&terms, &self.weights[start] if self.weighted else NULL, size, slope, mass)
                sums_out[0] += total(terms.log_probability, NULL, size)
                add_column_sums(x, n, p, size, slope, from_item(sums_out, 1))
                add_gram(x, n, p, size, mass, from_item(sums_out, 1 + p))
                memcpy(&derivatives_out[<int>UPPER_SLOPE, start], terms.upper_slope, length)
                memcpy(&derivatives_out[<int>LOWER_SLOPE, start], terms.lower_slope, length)
                memcpy(&derivatives_out[<int>COUPLING, start], terms.coupling, length)
                memcpy(&derivatives_out[<int>UPPER_MASS, start], terms.upper_mass, length)
                memcpy(&derivatives_out[<int>LOWER_MASS, start], terms.lower_mass, length)
                start += BLOCK
            fill_upper_triangle(from_item(sums_out, 1 + p), p)

    cdef void add_cut_sums(self, const double[:, ::1] derivatives, Py_ssize_t row, Py_ssize_t size,
                           int first, int count, double (*sums)[3]) noexcept nogil:
        cdef const int* upper = &self.upper[row]
        cdef const int* lower = &self.lower[row]
        cdef const double* values = &derivatives[0, row]
        cdef Py_ssize_t i, above, below, n = self.n_rows
        cdef double share[RUN]
        cdef int span[2]
        cdef int cut
        find_span(upper, lower, size, span)
        if span[1] < span[0] + <long long>FEW_CUTS:
            for cut in range(max(span[0], first), min(span[1] + 1, first + count)):
                select(upper, lower, values + UPPER_SLOPE * n, values + LOWER_SLOPE * n, size,
                       cut, share)
                sums[cut - first][0] += total(share, NULL, size)
                select(upper, lower, values + UPPER_MASS * n, values + LOWER_MASS * n, size,
                       cut, share)
                sums[cut - first][1] += total(share, NULL, size)
                select(upper, upper, values + COUPLING * n, values + COUPLING * n, size,
                       cut, share)
                sums[cut - first][2] += 0.5 * total(share, NULL, size)
            return
        for i in range(size):
            above, below = slot(upper[i], first, count, i), slot(lower[i], first, count, i)
            sums[above][0] += values[UPPER_SLOPE * n + i]
            sums[above][1] += values[UPPER_MASS * n + i]
            sums[above][2] += values[COUPLING * n + i]
            sums[below][0] += values[LOWER_SLOPE * n + i]
            sums[below][1] += values[LOWER_MASS * n + i]

    def fill_cut_sums(self, const double[:, ::1] derivatives, Py_ssize_t start, Py_ssize_t stop,
                      double[::1] gradient_out, double[:, ::1] chain_out):
        """For the cuts of tiles start:stop, fill the gradient and the two rows of `chain_out`.

        These are each cut's coupling to the next, and its row sum in the intercepts' block.
        """
        cdef double sums[BLOCK + SPARE][3]
        cdef Py_ssize_t tile, i, row, size
        cdef int first, count
        with nogil:
            for tile in range(start, stop):
                first = tile * BLOCK
                count = min(<Py_ssize_t>BLOCK, self.n_cuts - first)
                memset(sums, 0, (count + SPARE) * sizeof(sums[0]))
                row = self.tile_rows[tile + 1, 0]
                while row < self.tile_rows[tile + 1, 1]:
                    size = min(<Py_ssize_t>RUN, self.tile_rows[tile + 1, 1] - row)
                    self.add_cut_sums(derivatives, row, size, first, count, sums)
                    row += size
                for i in range(count):
                    gradient_out[first + i] = sums[i][0]
                    chain_out[0, first + i] = sums[i][2]
                    chain_out[1, first + i] = sums[i][1]

    cdef void add_border(self, const double[:, ::1] derivatives, Py_ssize_t start,
                         Py_ssize_t stop, int first, int count, double* border) noexcept nogil:
        cdef Py_ssize_t size, n = self.n_rows, p = self.n_columns
        cdef const int* upper
        cdef const int* lower
        cdef const double* upper_mass
        cdef const double* lower_mass
        cdef double share[RUN]
        cdef int span[2]
        cdef int cut
        while start < stop:
            size = min(<Py_ssize_t>RUN, stop - start)
            upper, lower = &self.upper[start], &self.lower[start]
            upper_mass = &derivatives[<int>UPPER_MASS, start]
            lower_mass = &derivatives[<int>LOWER_MASS, start]
            find_span(upper, lower, size, span)
            if span[1] < span[0] + <long long>FEW_CUTS:
                for cut in range(max(span[0], first), min(span[1] + 1, first + count)):
                    select(upper, lower, upper_mass, lower_mass, size, cut, share)
                    add_column_sums(from_column(self.x, start), n, p, size, share,
                                    border + (cut - first) * p)
            else:
                scatter(from_column(self.x, start), n, p, size, upper, lower, upper_mass,
                        lower_mass, first, count, border)
            start += size

    def border(self, const double[:, ::1] derivatives, Py_ssize_t start, Py_ssize_t stop):
        """The k x p information between intercepts and slopes, from rows start:stop."""
        result = np.zeros((self.n_cuts + SPARE, self.n_columns))
        cdef double[:, ::1] border = result
        with nogil:
            self.add_border(derivatives, start, stop, 0, self.n_cuts, from_column(border, 0))
        return result[:self.n_cuts]

    def fill_eliminated(self, const double[:, ::1] derivatives, const double[:, ::1] factor,
                        const double[::1] extra, Py_ssize_t start, Py_ssize_t stop,
                        double[::1] carried_out, double[:, ::1] gram_out):
        """Build the border of tiles start:stop and eliminate it, without storing it.

        With the intercepts' block L D L' in `factor`, fill Z' D^-1 Z for Z = L^-1 (border,
        extra, e), as if no cuts came before. e is 1 at the first cut, so its column says how to
        add what earlier cuts carry in. `carried_out` is what these carry on.
        """
        cdef Py_ssize_t tile, p = self.n_columns
        cdef int first, count
        cdef double* border = <double*>malloc(
            ((BLOCK + SPARE) * p + BLOCK * (p + 2)) * sizeof(double)
        )
        if border == NULL:
            raise MemoryError
        cdef double* eliminated = border + (BLOCK + SPARE) * p
        with nogil:
            gram_out[:, :] = 0.0
            carried_out[:] = 0.0
            carried_out[p + 1] = 1.0
            for tile in range(start, stop):
                first = tile * BLOCK
                count = min(<Py_ssize_t>BLOCK, self.n_cuts - first)
                memset(border, 0, (count + SPARE) * p * sizeof(double))
                self.add_border(derivatives, self.tile_rows[tile + 1, 0],
                                self.tile_rows[tile + 1, 1], first, count, border)
                substitute(border, &extra[first], &factor[0, first], p, count, &carried_out[0],
                           eliminated)
                add_gram(eliminated, BLOCK, p + 2, count, &factor[1, first], &gram_out[0, 0])
            fill_upper_triangle(&gram_out[0, 0], p + 2)
            free(border)

    def fill_remainder(self, const double[:, ::1] derivatives, const double[::1] target,
                       const double[::1] slopes, Py_ssize_t start, Py_ssize_t stop,
                       double[::1] remainder_out):
        """target - border @ slopes, for the cuts of tiles start:stop."""
        cdef double sums[BLOCK + SPARE]
        cdef double eta[2 * BLOCK]
        cdef Py_ssize_t tile, i, row, size, p = self.n_columns, n = self.n_rows
        cdef int first, count
        with nogil:
            for tile in range(start, stop):
                first = tile * BLOCK
                count = min(<Py_ssize_t>BLOCK, self.n_cuts - first)
                memset(sums, 0, sizeof(sums))
                row = self.tile_rows[tile + 1, 0]
                while row < self.tile_rows[tile + 1, 1]:
                    size = min(2 * BLOCK, self.tile_rows[tile + 1, 1] - row)
                    memset(eta, 0, size * sizeof(double))
                    add_combination(from_column(self.x, row), n, p, size, from_item(slopes, 0), eta)
                    for i in range(size):
                        sums[slot(self.upper[row + i], first, count, i)] += (
                            derivatives[<int>UPPER_MASS, row + i] * eta[i]
                        )
                        sums[slot(self.lower[row + i], first, count, i)] += (
                            derivatives[<int>LOWER_MASS, row + i] * eta[i]
                        )
                    row += size
                for i in range(count):
                    remainder_out[first + i] = target[first + i] - sums[i]

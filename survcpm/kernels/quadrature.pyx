"""Integrals over each cluster's random intercept, by adaptive Gauss-Hermite quadrature.

The intercept is sd * z, with z standard normal. Nodes are centred on the mode of z's posterior
and scaled by its curvature there (Liu and Pierce, 1994).
"""

cimport cython
from libc.math cimport INFINITY, fabs, log, sqrt
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from survcpm.kernels.links cimport Terms, fill_density, fill_terms
from survcpm.kernels.vector cimport BLOCK, fast_exp, vectorised

import numpy as np


cdef extern from *:
    """
    #if defined(__GNUC__)
    #define SURVCPM_PREFETCH(address) __builtin_prefetch(address)
    #else
    #define SURVCPM_PREFETCH(address)
    #endif
    """
    void prefetch "SURVCPM_PREFETCH"(const void* address) noexcept nogil


# After the five rows of `censored`'s derivatives come the posterior means of z times the slope
# and times each mass.
cpdef enum:
    Z_SLOPE = 5
    Z_UPPER_MASS = 6
    Z_LOWER_MASS = 7

# What is kept of each cluster. ERROR is how fast the value changes as the nodes are moved or
# stretched, which for an exact integral is 0. STIFFNESS is the information in sd if z were known.
cpdef enum:
    VALUE, ERROR, MEAN, VARIANCE, STIFFNESS

# A rule has a multiple of LANES nodes, and no more than MOST_NODES.
cpdef enum:
    LANES = 4
    MOST_NODES = 256


cdef struct Cluster:
    int link
    const int* members
    Py_ssize_t size
    Py_ssize_t n_bounded  # The members after these are densities.
    const double* upper
    const double* lower
    const double* width
    const double* weights


cdef inline double dot(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    cdef double sums[LANES]
    cdef Py_ssize_t block, lane
    for lane in range(LANES):
        sums[lane] = 0.0
    for block in range(n // LANES):
        for lane in range(LANES):
            sums[lane] += a[block * LANES + lane] * b[block * LANES + lane]
    return (sums[0] + sums[2]) + (sums[1] + sums[3])


cdef inline Py_ssize_t fill_run(const Cluster* c, Py_ssize_t first, const double* shifts,
                                Py_ssize_t m, Terms* t) noexcept nogil:
    """Evaluate members from `first` on at m shifts each. Returns how many fitted in the block."""
    cdef bint bounded = first < c.n_bounded
    cdef Py_ssize_t count = min((c.n_bounded if bounded else c.size) - first, BLOCK // m)
    cdef Py_ssize_t i, q
    cdef double upper, lower, width
    for i in range(count):
        q = c.members[first + i]
        upper, lower, width = c.upper[q], c.lower[q], c.width[q]
        for q in range(m):
            t.upper[i * m + q] = upper + shifts[q]
            t.lower[i * m + q] = lower + shifts[q]
            t.width[i * m + q] = width
    if bounded:
        fill_terms(c.link, t, count * m)
    else:
        fill_density(c.link, t, count * m)
        memset(t.lower_slope, 0, count * m * sizeof(double))
        memset(t.coupling, 0, count * m * sizeof(double))
        memset(t.lower_mass, 0, count * m * sizeof(double))
    return count


cdef double find_mode(const Cluster* c, double sd, double* z, Terms* t) noexcept nogil:
    """Move z to a mode, by Newton's method within a bracket, and return the scale there."""
    cdef double low = -INFINITY, high = INFINITY, reach = 2.0, last = INFINITY
    cdef double shift, slope, mass, weight, step, curvature = 1.0
    cdef Py_ssize_t first, count, i
    for _ in range(100):
        shift, slope, mass, first = sd * z[0], 0.0, 0.0, 0
        while first < c.size:
            count = fill_run(c, first, &shift, 1, t)
            for i in range(count):
                weight = c.weights[c.members[first + i]]
                slope += weight * (t.upper_slope[i] + t.lower_slope[i])
                mass += weight * (t.upper_mass[i] + t.lower_mass[i])
            first += count
        curvature = max(1.0 + sd * sd * mass, 1.0)
        step = (sd * slope - z[0]) / curvature
        if not step * step * curvature > 1e-12:
            z[0] += step if fabs(step) < INFINITY else 0.0
            break
        if step > 0.0:
            low = z[0]
        else:
            high = z[0]
        if high - low < INFINITY:
            if not (low < z[0] + step < high and fabs(step) < 0.75 * last):
                step = 0.5 * (low + high) - z[0]
        elif fabs(step * sd) > reach:
            step *= reach / fabs(step * sd)
            reach *= 2.0
        z[0] += step
        last = fabs(step)
    return 1.0 / sqrt(curvature)


cdef double log_height(const Cluster* c, double sd, double z, Terms* t) noexcept nogil:
    cdef double shift = sd * z, height = -0.5 * z * z
    cdef Py_ssize_t count, i, first = 0
    while first < c.size:
        count = fill_run(c, first, &shift, 1, t)
        for i in range(count):
            height += c.weights[c.members[first + i]] * t.log_probability[i]
        first += count
    return height


cdef double find_end(const Cluster* c, double sd, double mode, double side,
                     Terms* t) noexcept nogil:
    """Close in from far to one side, up to where the posterior is about to matter."""
    cdef double negligible = log_height(c, sd, mode, t) - 20.0, reach = 7.0 + fabs(mode)
    for _ in range(80):
        if log_height(c, sd, mode + 0.85 * side * reach, t) > negligible:
            break
        reach *= 0.85
    return mode + side * reach


cdef vectorised integrate(const Cluster* c, double sd, double centre, double scale,
                          const double* nodes, const double* log_weights, Py_ssize_t m, Terms* t,
                          double* room, double* summary, double* means, Py_ssize_t stride,
                          double* by_shift, double* by_lower, double* by_sd) noexcept nogil:
    cdef double z[MOST_NODES]
    cdef double shifts[MOST_NODES]
    cdef double share[MOST_NODES]
    cdef double z_share[MOST_NODES]
    cdef double root[MOST_NODES]
    cdef double slope[MOST_NODES]
    cdef double mass[MOST_NODES]
    cdef double* coupling = room
    cdef double* upper_mass = room + c.size * m
    cdef double* lower_mass = room + 2 * c.size * m
    cdef Py_ssize_t i, q, at, count, first = 0
    cdef double weight, mean, lower_mean, rise, top = -INFINITY, area = 0.0
    cdef double moved = 0.0, stretched = 1.0, spread = 0.0, stiffness = 0.0
    cdef double* out
    for q in range(m):
        z[q] = centre + scale * nodes[q]
        shifts[q] = sd * z[q]
        share[q] = log_weights[q] - 0.5 * z[q] * z[q]
        slope[q] = mass[q] = 0.0
    while first < c.size:
        count = fill_run(c, first, shifts, m, t)
        at = first * m
        for q in range(count * m):
            t.upper_slope[q] += t.lower_slope[q]
        memcpy(by_shift + at, t.upper_slope, count * m * sizeof(double))
        memcpy(by_lower + at, t.lower_slope, count * m * sizeof(double))
        memcpy(coupling + at, t.coupling, count * m * sizeof(double))
        memcpy(upper_mass + at, t.upper_mass, count * m * sizeof(double))
        memcpy(lower_mass + at, t.lower_mass, count * m * sizeof(double))
        for i in range(count):
            weight = c.weights[c.members[first + i]]
            for q in range(m):
                share[q] += weight * t.log_probability[i * m + q]
                slope[q] += weight * t.upper_slope[i * m + q]
                mass[q] += weight * (t.upper_mass[i * m + q] + t.lower_mass[i * m + q])
        first += count

    for q in range(m):
        top = max(top, share[q])
    for q in range(m):
        share[q] = fast_exp(share[q] - top)
    for q in range(m):
        area += share[q]
    for q in range(m):
        share[q] /= area
        z_share[q] = z[q] * share[q]
        root[q] = sqrt(share[q])
    mean = dot(share, z, m)
    for q in range(m):
        rise = share[q] * scale * (sd * slope[q] - z[q])
        moved += rise
        stretched += rise * nodes[q]
        spread += share[q] * (z[q] - mean) * (z[q] - mean)
        stiffness += z_share[q] * z[q] * mass[q]
    summary[<int>VALUE] = top + log(area * scale)
    summary[<int>ERROR] = fabs(moved) + fabs(stretched)
    summary[<int>MEAN], summary[<int>VARIANCE] = mean, spread
    summary[<int>STIFFNESS] = stiffness

    mean = dot(z_share, slope, m)
    for q in range(m):
        by_sd[q] = root[q] * (z[q] * slope[q] - mean)
    for i in range(c.size):
        at, out, weight = i * m, means + c.members[i], c.weights[c.members[i]]
        mean, lower_mean = dot(share, by_shift + at, m), dot(share, by_lower + at, m)
        out[0] = weight * (mean - lower_mean)
        out[stride] = weight * lower_mean
        out[2 * stride] = weight * dot(share, coupling + at, m)
        out[3 * stride] = weight * dot(share, upper_mass + at, m)
        out[4 * stride] = weight * dot(share, lower_mass + at, m)
        out[Z_SLOPE * stride] = weight * dot(z_share, by_shift + at, m)
        out[Z_UPPER_MASS * stride] = weight * dot(z_share, upper_mass + at, m)
        out[Z_LOWER_MASS * stride] = weight * dot(z_share, lower_mass + at, m)
        for q in range(m):
            by_shift[at + q] = weight * root[q] * (by_shift[at + q] - mean)
        for q in range(m):
            by_lower[at + q] = weight * root[q] * (by_lower[at + q] - lower_mean)


cdef inline void add_multiple(const double* values, double factor, Py_ssize_t m,
                              double* out) noexcept nogil:
    cdef double sums[LANES]
    cdef Py_ssize_t block, lane
    for block in range(m // LANES):
        for lane in range(LANES):
            sums[lane] = out[block * LANES + lane] + factor * values[block * LANES + lane]
        for lane in range(LANES):
            out[block * LANES + lane] = sums[lane]


cdef vectorised gather_terms(const int* members, Py_ssize_t size, Py_ssize_t m,
                             const double* deviations, const double* column,
                             double* out) noexcept nogil:
    cdef Py_ssize_t i
    memset(out, 0, m * sizeof(double))
    for i in range(size):
        add_multiple(deviations + i * m, column[members[i]], m, out)


cdef vectorised gather_cuts(const int* upper, const int* lower, Py_ssize_t size, Py_ssize_t m,
                            const double* by_shift, const double* by_lower, const double* columns,
                            Py_ssize_t width, Py_ssize_t lead, const double* product,
                            double* out) noexcept nogil:
    """`out` is width x m.

    Cuts lie all over the axis, and waiting for each would take most of the time. So the entries
    of `columns` and `product` for the term `lead` places ahead are fetched meanwhile.
    """
    cdef Py_ssize_t i, j, ahead
    cdef double above, below
    memset(out, 0, width * m * sizeof(double))
    for i in range(size):
        ahead = max(upper[i + lead], 0) * width
        for j in range(3):
            prefetch(columns + ahead + j * width - j // 2)
            prefetch(product + ahead + j * width - j // 2)
        for j in range(width):
            above = columns[upper[i] * width + j] if upper[i] >= 0 else 0.0
            below = columns[lower[i] * width + j] if lower[i] >= 0 else 0.0
            add_multiple(by_shift + i * m, above, m, out + j * m)
            add_multiple(by_lower + i * m, below - above, m, out + j * m)


cdef vectorised scatter_cuts(const int* upper, const int* lower, Py_ssize_t size, Py_ssize_t m,
                             const double* by_shift, const double* by_lower, const double* values,
                             Py_ssize_t stride, Py_ssize_t width, double* out) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double below
    for i in range(size):
        for j in range(width):
            below = dot(by_lower + i * m, values + j * stride, m)
            if lower[i] >= 0:
                out[lower[i] * width + j] -= below
            if upper[i] >= 0:
                out[upper[i] * width + j] -= dot(by_shift + i * m, values + j * stride, m) - below


cdef vectorised subtract_pairs(const int* upper, const int* lower, Py_ssize_t size, Py_ssize_t m,
                               const double* by_shift, const double* by_lower, int* places,
                               int* cuts, double* room, Py_ssize_t k, double* out) noexcept nogil:
    """`places` is -1 for each of the k cuts, before and after."""
    cdef Py_ssize_t i, j, side, count = 0
    cdef int cut
    cdef double* own
    for i in range(size):
        for side in range(2):
            cut = lower[i] if side else upper[i]
            if cut < 0:
                continue
            if places[cut] < 0:
                places[cut], cuts[count] = count, cut
                memset(room + count * m, 0, m * sizeof(double))
                count += 1
            own = room + places[cut] * m
            add_multiple(by_lower + i * m, 1.0 if side else -1.0, m, own)
            if not side:
                add_multiple(by_shift + i * m, 1.0, m, own)
    for i in range(count):
        places[cuts[i]] = -1
        for j in range(i + 1):
            out[min(cuts[i], cuts[j]) * k + max(cuts[i], cuts[j])] -= dot(
                room + i * m, room + j * m, m
            )


@cython.final
cdef class NodeScores:
    """How each term's slopes vary over its cluster's nodes.

    Cluster c has the terms members[starts[c]:starts[c + 1]] and counts[c] nodes. `room` holds,
    for each term and node, sqrt(posterior share) * (slope - its posterior mean), for the slope
    in a shift of both bounds and then for that in the lower bound; then the same for each
    cluster's slope in sd. With U the matrix of these from parameters to nodes, U'U is the
    posterior covariance of the scores: the information that is missing (Louis, 1982).

    The methods on cuts take `upper` and `lower` in the order of `members`, with -1 for open.
    """

    cdef const int[::1] members
    cdef const Py_ssize_t[::1] starts, counts, node_starts, term_starts
    cdef double[::1] room
    cdef tuple arguments
    cdef readonly Py_ssize_t n_nodes, n_pairs

    def __init__(self, members, starts, counts, room):
        self.arguments = (members, starts, counts, room)
        self.members, self.starts, self.counts, self.room = members, starts, counts, room
        self.node_starts = np.append(0, np.cumsum(counts))
        self.term_starts = np.append(0, np.cumsum(counts * np.diff(starts)))
        self.n_nodes = self.node_starts[len(counts)]
        self.n_pairs = self.term_starts[len(counts)]

    def __reduce__(self):
        return NodeScores, self.arguments

    def fill_posterior(self, int link, const double[:, ::1] bounds, const double[::1] weights,
                       const Py_ssize_t[::1] n_bounded, double sd, const double[:, ::1] rules,
                       const Py_ssize_t[::1] rule_starts, Py_ssize_t first_even, Py_ssize_t start,
                       Py_ssize_t stop, double[::1] modes, double[:, ::1] summaries_out,
                       double[:, ::1] means_out):
        """Integrate clusters start:stop, seeking each mode from the one in `modes`.

        `bounds` has each term's upper bound, lower bound and width at z = 0. A cluster's first
        `n_bounded` terms are intervals, and the others densities at `upper`. From its place in
        `rule_starts` on, `rules` has its standard nodes t over log(weight) + t^2 / 2. Rules from
        `first_even` on span -1 to 1 instead, and are stretched from end to end of the posterior.
        `means_out` gets the weighted posterior means of each term's derivatives.
        """
        cdef Terms terms
        cdef Cluster c
        cdef Py_ssize_t j, most = 1
        cdef double centre, scale, low
        cdef double* scores = &self.room[0]
        for j in range(start, stop):
            most = max(most, self.term_starts[j + 1] - self.term_starts[j])
        cdef double* room = <double*>malloc(3 * most * sizeof(double))
        if room == NULL:
            raise MemoryError
        c.link, c.weights = link, &weights[0]
        c.upper, c.lower, c.width = &bounds[0, 0], &bounds[1, 0], &bounds[2, 0]
        with nogil:
            for j in range(start, stop):
                c.members, c.n_bounded = &self.members[self.starts[j]], n_bounded[j]
                c.size = self.starts[j + 1] - self.starts[j]
                scale = find_mode(&c, sd, &modes[j], &terms)
                centre = modes[j]
                if rule_starts[j] >= first_even:
                    low = find_end(&c, sd, centre, -1.0, &terms)
                    scale = 0.5 * (find_end(&c, sd, centre, 1.0, &terms) - low)
                    centre = low + scale
                integrate(&c, sd, centre, scale, &rules[0, rule_starts[j]],
                          &rules[1, rule_starts[j]], self.counts[j], &terms, room,
                          &summaries_out[j, 0], &means_out[0, 0], means_out.shape[1],
                          scores + self.term_starts[j], scores + self.n_pairs + self.term_starts[j],
                          scores + 2 * self.n_pairs + self.node_starts[j])
        free(room)

    def fill_gathered(self, const double[:, ::1] columns, bint lower_only, double[:, ::1] out):
        """U for parameters that shift each term, or only its lower bound, by these columns."""
        cdef Py_ssize_t c, j
        cdef const double* scores = &self.room[0] + lower_only * self.n_pairs
        with nogil:
            for j in range(columns.shape[0]):
                for c in range(self.counts.shape[0]):
                    gather_terms(&self.members[self.starts[c]], self.starts[c + 1] - self.starts[c],
                                 self.counts[c], scores + self.term_starts[c], &columns[j, 0],
                                 &out[j, self.node_starts[c]])

    def subtract_scattered(self, const int[::1] upper, const int[::1] lower,
                           const double[:, ::1] values, double[:, ::1] out):
        """out -= U' values', for the cuts' U and m x n_nodes values."""
        cdef Py_ssize_t c, first
        cdef const double* scores
        with nogil:
            for c in range(self.counts.shape[0]):
                first, scores = self.starts[c], &self.room[self.term_starts[c]]
                scatter_cuts(&upper[first], &lower[first], self.starts[c + 1] - first,
                             self.counts[c], scores, scores + self.n_pairs,
                             &values[0, self.node_starts[c]], self.n_nodes, out.shape[1],
                             &out[0, 0])

    def subtract_product(self, const int[::1] upper, const int[::1] lower,
                         const double[:, ::1] columns, double[:, ::1] out):
        """out -= U'U columns, for the cuts' U."""
        cdef Py_ssize_t c, first, size, m, width = columns.shape[1]
        cdef const double* scores
        cdef double[::1] values = np.empty(width * MOST_NODES + 1)
        with nogil:
            for c in range(self.counts.shape[0]):
                first, scores = self.starts[c], &self.room[self.term_starts[c]]
                size, m = self.starts[c + 1] - first, self.counts[c]
                gather_cuts(&upper[first], &lower[first], size, m, scores, scores + self.n_pairs,
                            &columns[0, 0], width, min(12, upper.shape[0] - first - size),
                            &out[0, 0], &values[0])
                scatter_cuts(&upper[first], &lower[first], size, m, scores, scores + self.n_pairs,
                             &values[0], m, width, &out[0, 0])

    def subtract_matrix(self, const int[::1] upper, const int[::1] lower, double[:, ::1] out):
        """out -= U'U on and above the diagonal, for the cuts' U."""
        cdef Py_ssize_t c, first, k = out.shape[0]
        cdef const double* scores
        cdef int[::1] places = np.full(k + 1, -1, dtype=np.intc)
        cdef int[::1] cuts = np.empty(k + 1, dtype=np.intc)
        cdef double[::1] room = np.empty(k * MOST_NODES + 1)
        with nogil:
            for c in range(self.counts.shape[0]):
                first, scores = self.starts[c], &self.room[self.term_starts[c]]
                subtract_pairs(&upper[first], &lower[first], self.starts[c + 1] - first,
                               self.counts[c], scores, scores + self.n_pairs, &places[0], &cuts[0],
                               &room[0], k, &out[0, 0])

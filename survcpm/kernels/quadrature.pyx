"""Integrals over each cluster's random intercept, by adaptive Gauss-Hermite quadrature.

The intercept is sd * z, with z standard normal. Nodes are centred on the mode of z's posterior
and scaled by its curvature there (Liu and Pierce, 1994).
"""

from libc.math cimport INFINITY, fabs, log, sqrt
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from survcpm.kernels.links cimport Terms, fill_density, fill_terms
from survcpm.kernels.node_scores cimport MOST_NODES, NodeScores, dot
from survcpm.kernels.vector cimport BLOCK, fast_exp, vectorised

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


cdef struct Cluster:
    int link
    const int* members
    Py_ssize_t size
    Py_ssize_t n_bounded  # The members after these are densities.
    const double* upper
    const double* lower
    const double* width
    const double* weights


cdef inline double cautious(double weight) noexcept nogil:
    """An entry's term, whose weight is negative, cancels most of its row's.

    Far out both can be so large that only rounding is left, which must not pass for a peak.
    """
    return weight * (1.0 - 1e-14) if weight < 0.0 else weight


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
            height += cautious(c.weights[c.members[first + i]]) * t.log_probability[i]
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
                share[q] += cautious(weight) * t.log_probability[i * m + q]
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


def fill_posterior(int link, const double[:, ::1] bounds, const double[::1] weights,
                   const Py_ssize_t[::1] n_bounded, double sd, const double[:, ::1] rules,
                   const Py_ssize_t[::1] rule_starts, Py_ssize_t first_even, Py_ssize_t start,
                   Py_ssize_t stop, double[::1] modes, double[:, ::1] summaries_out,
                   double[:, ::1] means_out, NodeScores scores_out):
    """Integrate clusters start:stop, seeking each mode from the one in `modes`.

    `bounds` has each term's upper bound, lower bound and width at z = 0. A cluster's first
    `n_bounded` terms are intervals, and the others densities at `upper`. From its place in
    `rule_starts` on, `rules` has its standard nodes t over log(weight) + t^2 / 2. Rules from
    `first_even` on span -1 to 1 instead, and are stretched from end to end of the posterior.
    `means_out` gets the weighted posterior means of each term's derivatives.
    """
    cdef Terms terms
    cdef Cluster c
    cdef Py_ssize_t j, at, most = 1
    cdef double centre, scale, low
    cdef double* kept = &scores_out.room[0]
    for j in range(start, stop):
        most = max(most, scores_out.term_starts[j + 1] - scores_out.term_starts[j])
    cdef double* room = <double*>malloc(3 * most * sizeof(double))
    if room == NULL:
        raise MemoryError
    c.link, c.weights = link, &weights[0]
    c.upper, c.lower, c.width = &bounds[0, 0], &bounds[1, 0], &bounds[2, 0]
    with nogil:
        for j in range(start, stop):
            c.members, c.n_bounded = &scores_out.members[scores_out.starts[j]], n_bounded[j]
            c.size = scores_out.starts[j + 1] - scores_out.starts[j]
            scale = find_mode(&c, sd, &modes[j], &terms)
            centre = modes[j]
            if rule_starts[j] >= first_even:
                low = find_end(&c, sd, centre, -1.0, &terms)
                scale = 0.5 * (find_end(&c, sd, centre, 1.0, &terms) - low)
                centre = low + scale
            at = scores_out.term_starts[j]
            integrate(&c, sd, centre, scale, &rules[0, rule_starts[j]], &rules[1, rule_starts[j]],
                      scores_out.counts[j], &terms, room, &summaries_out[j, 0], &means_out[0, 0],
                      means_out.shape[1], kept + at, kept + scores_out.n_pairs + at,
                      kept + 2 * scores_out.n_pairs + scores_out.node_starts[j])
    free(room)

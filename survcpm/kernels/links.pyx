"""The log-probability of an interval under each link, with its first and second derivatives.

Every formula keeps its digits for narrow intervals and in both tails: none takes the difference
of two probabilities that may be close. u is the upper bound and v the lower.
"""

from libc.math cimport fabs

from survcpm.kernels.vector cimport (
    Exponential, exp_pair, fast_angle, fast_exp, fast_log, vectorised
)

NAMES = ("logit", "probit", "loglog", "cloglog", "cauchit")

cdef enum:
    LOGIT, PROBIT, LOGLOG, CLOGLOG, CAUCHIT


cdef inline double finite(double x) noexcept nogil:
    """Stand in for an open bound with a number whose square is still finite."""
    return min(max(x, -1e100), 1e100)


cdef vectorised logit(Terms* t, Py_ssize_t n) noexcept nogil:
    # P = F(u) (1 - F(v)) (1 - exp(v - u))
    cdef Py_ssize_t i
    cdef double u, v, tail_u, tail_v, share_u, share_v, odds
    cdef Exponential gap
    for i in range(n):
        u, v = t.upper[i], t.lower[i]
        tail_u, tail_v = fast_exp(-fabs(u)), fast_exp(-fabs(v))
        share_u, share_v = 1.0 / (1.0 + tail_u), 1.0 / (1.0 + tail_v)
        gap = exp_pair(-t.width[i])
        odds = -gap.value / gap.minus_one
        t.log_probability[i] = (
            min(u, 0.0) - max(v, 0.0) + fast_log(-gap.minus_one * share_u * share_v)
        )
        t.upper_slope[i] = odds + share_u * (tail_u if u > 0.0 else 1.0)
        t.lower_slope[i] = -odds - share_v * (tail_v if v < 0.0 else 1.0)
        t.coupling[i] = odds * (1.0 + odds)
        t.upper_mass[i] = tail_u * share_u * share_u
        t.lower_mass[i] = tail_v * share_v * share_v


cdef vectorised loglog(Terms* t, Py_ssize_t n) noexcept nogil:
    # With cumulative hazards A = exp(-u) and B = exp(-v), P = exp(-A) (1 - exp(-D)), D = B - A.
    cdef Py_ssize_t i
    cdef double excess, a, b, d, inverse, odds, square, bend
    cdef Exponential step
    for i in range(n):
        # Far up, log P falls by exactly one for each unit of shift, and B would underflow.
        excess = max(t.lower[i] - 200.0, 0.0)
        a = fast_exp(min(excess - t.upper[i], 300.0))
        b = fast_exp(min(excess - t.lower[i], 300.0))
        d = -b * exp_pair(-t.width[i]).minus_one
        step = exp_pair(-d)
        inverse = -1.0 / step.minus_one
        odds = step.value * inverse
        # The derivative of D / (exp(D) - 1), from Bernoulli's series where the formula cancels.
        square = d * d
        bend = -0.5 + d * (1.0 / 6 - square * (1.0 / 180 - square * (1.0 / 5040)))
        bend = bend if d < 0.02 else odds * (1.0 - d * inverse)
        t.log_probability[i] = fast_log(-step.minus_one) - a - excess
        t.upper_slope[i] = a * inverse
        t.lower_slope[i] = -b * odds
        t.coupling[i] = (a * inverse) * (b * odds)
        t.upper_mass[i] = a * (1.0 + bend)
        t.lower_mass[i] = -b * bend


cdef vectorised mirror(Terms* t, Py_ssize_t n, bint results) noexcept nogil:
    """Turn F(u) into 1 - F(-u), in the bounds or in the results."""
    cdef Py_ssize_t i
    if results:
        for i in range(n):
            t.upper_slope[i], t.lower_slope[i] = -t.lower_slope[i], -t.upper_slope[i]
            t.upper_mass[i], t.lower_mass[i] = t.lower_mass[i], t.upper_mass[i]
    else:
        for i in range(n):
            t.upper[i], t.lower[i] = -t.lower[i], -t.upper[i]


cdef inline double mills_ratio(double x) noexcept nogil:
    """(1 - Phi(x)) / phi(x) for x >= 0.

    The polynomial is the Chebyshev interpolant, on 24 nodes, of (x + 5) times the ratio as a
    function of (x - 5) / (x + 5). Its error is under 1e-16.
    """
    cdef double inverse = 1.0 / (x + 5.0)
    cdef double t = (x - 5.0) * inverse
    cdef double s = t * t
    cdef double q = s * s
    cdef double p0 = 1.9280810471531575 + q * (0.4136447157321585 + q * (
        -0.001999962068763271 + q * (4.1812674011026156e-05 + q * (
            1.0865133209531299e-06 + q * 2.3233082810126316e-08))))
    cdef double p1 = -1.66786659518896 + q * (-0.17325473408686237 + q * (
        0.0013658591836822514 + q * (9.975019887056722e-06 + q * (
            9.714014063729512e-08 + q * 3.314020668482012e-09))))
    cdef double p2 = 1.2415470615738775 + q * (0.05212550242204108 + q * (
        -0.00014883252059344195 + q * (-6.940506858753588e-06 + q * (
            -1.6895078588786814e-07 + q * -1.9658975117262993e-09))))
    cdef double p3 = -0.7859110755465564 + q * (-0.007503282824110726 + q * (
        -0.00012473575030704642 + q * (-8.364769829555506e-07 + q * (
            -1.7716963082651302e-08 + q * -3.5573872689803867e-10))))
    return ((p0 + t * p1) + s * (p2 + t * p3)) * inverse


cdef vectorised probit(Terms* t, Py_ssize_t n) noexcept nogil:
    # By symmetry, work on (near, far) with |near| <= far, in units of the density at `near`.
    cdef Py_ssize_t i
    cdef int order
    cdef double u, v, width, near, far, middle, term, previous, series, log_density, density
    cdef double near_tail, far_tail, area, near_slope, far_slope, shift, near_mass, far_mass
    cdef double reach
    cdef bint mirrored, straddles
    cdef Exponential ratio
    for i in range(n):
        # Two loops are faster than one, which runs out of registers.
        u, v = finite(t.upper[i]), finite(t.lower[i])
        t.upper_mass[i] = mills_ratio(fabs(max(-u, v)))
        t.lower_mass[i] = mills_ratio(max(u, -v))
    for i in range(n):
        u, v, width = finite(t.upper[i]), finite(t.lower[i]), finite(t.width[i])
        mirrored = u + v < 0.0
        near, far = max(-u, v), max(u, -v)
        middle = 0.5 * (near + far)
        ratio = exp_pair(-width * middle)
        log_density = -0.5 * near * near - 0.9189385332046728
        density = fast_exp(log_density)
        near_tail, far_tail = t.upper_mass[i], ratio.value * t.lower_mass[i]
        # For a narrow interval, integrate the Hermite series of exp(-near s - s^2 / 2).
        reach = width * (1.0 + fabs(near))
        previous, term, series = 0.0, 1.0, 1.0
        for order in range(1, 8):
            previous, term = term, -(near * term + width * previous) * (width * (1.0 / order))
            series += term * (1.0 / (order + 1))
        straddles = (near < 0.0) & (reach >= 0.02)
        area = width * series if reach < 0.02 else near_tail - far_tail
        area = 1.0 - density * (near_tail + far_tail) if straddles else area
        t.log_probability[i] = fast_log(area) + (0.0 if straddles else log_density)
        near_slope = (density if straddles else 1.0) / area
        far_slope = near_slope * ratio.value
        shift = -near_slope * ratio.minus_one  # The mean of the normal within the interval.
        near_mass = 0.5 + middle * width * (1.0 / 6)
        far_mass = 1.0 - near_mass
        near_mass = near_mass if reach < 1e-5 else near_slope * (shift - near)
        far_mass = far_mass if reach < 1e-5 else far_slope * (far - shift)
        t.upper_slope[i] = near_slope if mirrored else far_slope
        t.lower_slope[i] = -far_slope if mirrored else -near_slope
        t.coupling[i] = near_slope * far_slope
        t.upper_mass[i] = near_mass if mirrored else far_mass
        t.lower_mass[i] = far_mass if mirrored else near_mass


cdef vectorised cauchit(Terms* t, Py_ssize_t n) noexcept nogil:
    # pi P = atan(u) - atan(v) = atan2(u - v, 1 + u v)
    cdef Py_ssize_t i
    cdef double u, v, width, angle, inverse, bell_u, bell_v, slope
    cdef double square, excess, lean_u, lean_v, near_u, near_v
    cdef bint narrow
    for i in range(n):
        u, v = finite(t.upper[i]), finite(t.lower[i])
        width = t.width[i] if t.width[i] < 1e100 else u - v
        angle = fast_angle(width, 1.0 + u * v)
        inverse = 1.0 / angle
        bell_u, bell_v = 1.0 / (1.0 + u * u), 1.0 / (1.0 + v * v)
        slope = -(width * bell_u) * ((u + v) * bell_v) * inverse
        t.log_probability[i] = fast_log(angle * 0.3183098861837907)
        t.upper_slope[i] = bell_u * inverse
        t.lower_slope[i] = -bell_v * inverse
        t.coupling[i] = (bell_u * inverse) * (bell_v * inverse)
        # In a narrow cell the masses' two parts cancel: expand tan(angle) / angle - 1 instead.
        square = angle * angle
        excess = square * (1.0 / 3 + square * (2.0 / 15 + square * (17.0 / 315)))
        lean_u, lean_v = -u * bell_u * width, v * bell_v * width
        narrow = (angle < 0.01) & (width < 0.01 * (1.0 + min(fabs(u), fabs(v))))
        near_u = bell_u * (width - (u + v) * (lean_v + excess * (1.0 + lean_v)))
        near_v = bell_v * (-width - (u + v) * (lean_u + excess * (1.0 + lean_u)))
        t.upper_mass[i] = bell_u * inverse * (near_u if narrow else slope + 2.0 * u * bell_u)
        t.lower_mass[i] = -bell_v * inverse * (near_v if narrow else slope + 2.0 * v * bell_v)


cdef void fill_terms(int link, Terms* terms, Py_ssize_t n) noexcept nogil:
    """Fill the results for the first n <= BLOCK rows. Needs width > 0, and may spoil the bounds."""
    if link == LOGIT:
        logit(terms, n)
    elif link == PROBIT:
        probit(terms, n)
    elif link == LOGLOG:
        loglog(terms, n)
    elif link == CLOGLOG:
        mirror(terms, n, False)
        loglog(terms, n)
        mirror(terms, n, True)
    else:
        cauchit(terms, n)


cdef vectorised density(int link, Terms* t, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    cdef double u, tail, share, side = 1.0 if link == LOGLOG else -1.0
    if link == LOGIT:
        for i in range(n):
            u = t.upper[i]
            tail = fast_exp(-fabs(u))
            share = 1.0 / (1.0 + tail)
            t.log_probability[i] = 2.0 * fast_log(share) - fabs(u)
            t.upper_slope[i] = (tail - 1.0) * (share if u > 0.0 else -share)
            t.upper_mass[i] = 2.0 * tail * share * share
    elif link == PROBIT:
        for i in range(n):
            u = t.upper[i]
            t.log_probability[i] = -0.5 * u * u - 0.9189385332046728
            t.upper_slope[i] = -u
            t.upper_mass[i] = 1.0
    elif link == CAUCHIT:
        for i in range(n):
            u = finite(t.upper[i])
            share = 1.0 / (1.0 + u * u)
            t.log_probability[i] = fast_log(share * 0.3183098861837907)
            t.upper_slope[i] = -2.0 * u * share
            t.upper_mass[i] = 2.0 * share * (2.0 * share - 1.0)
    else:
        for i in range(n):
            u = side * t.upper[i]
            tail = fast_exp(min(-u, 300.0))
            t.log_probability[i] = -u - tail
            t.upper_slope[i] = side * (tail - 1.0)
            t.upper_mass[i] = tail


cdef void fill_density(int link, Terms* terms, Py_ssize_t n) noexcept nogil:
    """For log F'(upper), fill `log_probability`, `upper_slope` and `upper_mass` alone."""
    density(link, terms, n)


def fill_interval_terms(int link, const double[::1] upper, const double[::1] lower,
                        const double[::1] width, double[:, ::1] terms_out):
    """Fill six rows: log P, then the five derivatives in the order of `Terms`."""
    cdef Terms terms
    cdef Py_ssize_t i, block, begin, size, n = upper.shape[0]
    with nogil:
        for block in range((n + BLOCK - 1) // BLOCK):
            begin = block * BLOCK
            size = min(<Py_ssize_t>BLOCK, n - begin)
            for i in range(size):
                terms.upper[i] = upper[begin + i]
                terms.lower[i] = lower[begin + i]
                terms.width[i] = width[begin + i]
            fill_terms(link, &terms, size)
            for i in range(size):
                terms_out[0, begin + i] = terms.log_probability[i]
                terms_out[1, begin + i] = terms.upper_slope[i]
                terms_out[2, begin + i] = terms.lower_slope[i]
                terms_out[3, begin + i] = terms.coupling[i]
                terms_out[4, begin + i] = terms.upper_mass[i]
                terms_out[5, begin + i] = terms.lower_mass[i]

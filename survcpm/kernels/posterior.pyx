"""The log-posterior of a free-baseline model and its gradient, in one call for the sampler.

The Dirichlet prior is written as independent hazards (Connor and Mosimann, 1969): given that a
cell is reached, the chance h of ending there is Beta(own, later), the concentrations of that
cell and of all after it. With no covariates they stay independent under right-censoring.

A cell's coordinate z gives -log(1 - h) = s^2 exp(-sparse / s) / exposure, with s = log(1 + e^z).
The square steadies the variance of a count. A cell that may be empty has a prior spread over
1 / own orders of size, which the second factor folds into a few units of z.
The log of exposure may be linear in the slopes, so that they move without z having to follow.
"""

from libc.math cimport INFINITY, M_PI, exp, expm1, fabs, log, log1p, tan
from libc.string cimport memcpy
from scipy.special.cython_special cimport ndtri_exp

from survcpm.kernels.addresses cimport from_column
from survcpm.kernels.links cimport Terms, fill_terms
from survcpm.kernels.products cimport add_column_sums, add_combination, total
from survcpm.kernels.vector cimport BLOCK, Exponential, exp_pair, fast_exp, fast_log, vectorised

import numpy as np

cdef enum:
    LOGIT, PROBIT, LOGLOG, CLOGLOG

# The rows of the workspace, which has one column for each cut and two for the open bounds.
cdef enum:
    ALPHA, HAZARD, BY_TOTAL, BY_Z, LOG_PRIOR, PRIOR_SLOPE, STRETCH_SLOPE, ALPHA_SLOPE, N_WORK


cdef vectorised place_hazards(const double* z, const double* own, const double* later,
                              const double* sparse, Py_ssize_t k, double* work) noexcept nogil:
    """Each cell's -log(1 - h), from the log of exposure in its place, and its log-prior in z.

    BY_Z is the slope in z of the hazard's log, and STRETCH_SLOPE that of the log of BY_Z.
    PRIOR_SLOPE is that of the rest of the log-prior, in the hazard's log.
    """
    cdef double* hazard = work + <int>HAZARD * (k + 2)
    cdef double* by_z = work + <int>BY_Z * (k + 2)
    cdef double* log_prior = work + <int>LOG_PRIOR * (k + 2)
    cdef double* prior_slope = work + <int>PRIOR_SLOPE * (k + 2)
    cdef double* stretch_slope = work + <int>STRETCH_SLOPE * (k + 2)
    cdef Py_ssize_t j
    cdef double tail, one_more, s, inverse, rise, log_hazard, value, ratio
    cdef Exponential outlast
    for j in range(k):
        tail = fast_exp(-fabs(z[j]))
        one_more = 1.0 + tail
        # The last term puts back what rounding took from 1 + tail.
        s = max(z[j], 0.0) + (fast_log(one_more) + (tail - (one_more - 1.0)) / one_more)
        stretch_slope[j] = s
        by_z[j] = (1.0 if z[j] > 0.0 else tail) / one_more
    for j in range(k):
        s, rise = stretch_slope[j], by_z[j]
        inverse = 1.0 / s
        hazard[j] = 2.0 * fast_log(s) - sparse[j] * inverse - hazard[j]
        by_z[j] = rise * inverse * (2.0 + sparse[j] * inverse)
        stretch_slope[j] = 1.0 - rise + 2.0 * rise * (1.0 / (2.0 * s + sparse[j]) - inverse)
    for j in range(k):
        log_hazard = hazard[j]
        value = fast_exp(min(log_hazard, 700.0))
        outlast = exp_pair(-value)
        ratio = -outlast.minus_one / value if value > 1e-100 else 1.0
        log_prior[j] = own[j] * log_hazard - later[j] * value + fast_log(by_z[j])
        log_prior[j] += (own[j] - 1.0) * fast_log(ratio)
        prior_slope[j] = own[j] + (own[j] - 1.0) * (outlast.value / ratio - 1.0) - later[j] * value
        hazard[j] = value


cdef vectorised invert(int link, Py_ssize_t k, double* alpha, double* by_total) noexcept nogil:
    """Replace each cumulative hazard H by the alpha with F(alpha) = exp(-H), and give its slope."""
    cdef Py_ssize_t j
    cdef double h, survival, cdf, u
    if link == LOGIT:
        for j in range(k):
            cdf = -exp_pair(-alpha[j]).minus_one
            alpha[j], by_total[j] = -alpha[j] - fast_log(cdf), -1.0 / cdf
    elif link == LOGLOG:
        for j in range(k):
            alpha[j], by_total[j] = -fast_log(alpha[j]), -1.0 / alpha[j]
    elif link == PROBIT:
        for j in range(k):
            u = ndtri_exp(-alpha[j])
            alpha[j], by_total[j] = u, -exp(0.5 * u * u - alpha[j] + 0.9189385332046728)
    elif link == CLOGLOG:
        for j in range(k):
            h = alpha[j]
            survival, cdf = exp(-h), -expm1(-h)
            u = -log(cdf) if cdf < 0.5 else -log1p(-survival)
            alpha[j] = -h if h > 40.0 else log(u)
            by_total[j] = -1.0 if h > 40.0 else -survival / (cdf * u)
    else:
        for j in range(k):
            survival, cdf = exp(-alpha[j]), -expm1(-alpha[j])
            u = 1.0 / tan(M_PI * cdf) if cdf < 0.5 else -1.0 / tan(M_PI * survival)
            alpha[j], by_total[j] = u, -M_PI * survival * (1.0 + u * u)


cdef class LogPosterior:
    """A function of the position: one coordinate for each of k cuts, and then p slopes.

    Rows have the probability F(alpha[upper] + eta) - F(alpha[lower] + eta), where the cut k is
    open above and k + 1 below. `x` is p x n. `cells` is 4 x k: own, later, sparse and the log of
    exposure, to which the slopes b add b'shear. They add b'pull - b'precision b / 2 to the value.
    Stratum s has the cuts from starts[s]. It has a workspace, so each thread needs its own.
    """

    cdef int link
    cdef const double[:, ::1] x, cells, shear, precision
    cdef const int[::1] upper, lower, starts
    cdef const double[::1] weights, offset, pull
    cdef double[:, ::1] work
    cdef Py_ssize_t k, p, n

    def __init__(self, int link, x, upper, lower, weights, offset, starts, cells, shear, precision,
                 pull):
        self.link, self.x, self.upper, self.lower = link, x, upper, lower
        self.weights, self.offset, self.starts, self.cells = weights, offset, starts, cells
        self.shear, self.precision, self.pull = shear, precision, pull
        self.k, self.p, self.n = cells.shape[1], x.shape[0], x.shape[1]
        self.work = np.zeros((N_WORK, self.k + 2))
        self.work[<int>ALPHA, self.k], self.work[<int>ALPHA, self.k + 1] = INFINITY, -INFINITY

    def __call__(self, const double[::1] position):
        """The log-density, up to a constant, and its gradient in a new array."""
        gradient = np.zeros(self.k + self.p)
        cdef double[::1] out = gradient
        cdef double value
        with nogil:
            value = self.place(&position[0])
            value += self.add_rows(&position[0] + self.k, &out[0] + self.k)
            value += self.add_slope_prior(&position[0] + self.k, &out[0] + self.k)
            self.pull_back(&out[0])
        return value, gradient

    def fill_cells(self, const double[::1] position, double[::1] cells_out, bint hazards):
        """Fill each cut's intercept or, with `hazards`, its cell's -log(1 - h)."""
        self.place(&position[0])
        cells_out[:] = self.work[<int>HAZARD if hazards else <int>ALPHA, :self.k]

    cdef double place(self, const double* z) noexcept nogil:
        """Fill the intercepts, and return the cells' log-prior."""
        cdef Py_ssize_t s, j
        cdef double running
        cdef double* alpha = &self.work[<int>ALPHA, 0]
        cdef double* hazard = &self.work[<int>HAZARD, 0]
        memcpy(hazard, &self.cells[3, 0], self.k * sizeof(double))
        add_combination(from_column(self.shear, 0), self.k, self.p, self.k, z + self.k, hazard)
        place_hazards(
            z, &self.cells[0, 0], &self.cells[1, 0], &self.cells[2, 0], self.k, &self.work[0, 0]
        )
        for s in range(self.starts.shape[0] - 1):
            running = 1e-60  # An empty first cell would make an intercept infinite.
            for j in range(self.starts[s], self.starts[s + 1]):
                running += hazard[j]
                alpha[j] = running
        invert(self.link, self.k, alpha, &self.work[<int>BY_TOTAL, 0])
        return total(&self.work[<int>LOG_PRIOR, 0], NULL, self.k)

    cdef double add_rows(self, const double* slopes, double* gradient) noexcept nogil:
        """Return the log-likelihood, and sum its slopes in the intercepts and in `slopes`."""
        cdef Terms terms
        cdef double eta[BLOCK]
        cdef Py_ssize_t i, size, start = 0
        cdef double top, bottom, value = 0.0
        cdef const double* alpha = &self.work[<int>ALPHA, 0]
        cdef double* alpha_slope = &self.work[<int>ALPHA_SLOPE, 0]
        cdef const double* weights
        cdef const int* upper
        cdef const int* lower
        for i in range(self.k + 2):
            alpha_slope[i] = 0.0
        while start < self.n:
            size = min(<Py_ssize_t>BLOCK, self.n - start)
            upper, lower, weights = &self.upper[start], &self.lower[start], &self.weights[start]
            memcpy(eta, &self.offset[start], size * sizeof(double))
            add_combination(from_column(self.x, start), self.n, self.p, size, slopes, eta)
            for i in range(size):
                top, bottom = alpha[upper[i]], alpha[lower[i]]
                terms.upper[i], terms.lower[i] = top + eta[i], bottom + eta[i]
                terms.width[i] = top - bottom
            fill_terms(self.link, &terms, size)
            value += total(terms.log_probability, weights, size)
            for i in range(size):
                top, bottom = weights[i] * terms.upper_slope[i], weights[i] * terms.lower_slope[i]
                alpha_slope[upper[i]] += top
                alpha_slope[lower[i]] += bottom
                eta[i] = top + bottom
            add_column_sums(from_column(self.x, start), self.n, self.p, size, eta, gradient)
            start += size
        return value

    cdef double add_slope_prior(self, const double* slopes, double* gradient) noexcept nogil:
        cdef Py_ssize_t j
        cdef double push, value = 0.0
        for j in range(self.p):
            push = total(&self.precision[j, 0], slopes, self.p)
            value += slopes[j] * (self.pull[j] - 0.5 * push)
            gradient[j] += self.pull[j] - push
        return value

    cdef void pull_back(self, double* gradient) noexcept nogil:
        """A cell's hazard moves the intercept of its own cut and of every later one."""
        cdef Py_ssize_t s, j
        cdef double running, slope
        cdef double[:, ::1] work = self.work
        cdef double* by_exposure = &work[<int>PRIOR_SLOPE, 0]
        for s in range(self.starts.shape[0] - 1):
            running = 0.0
            for j in range(self.starts[s + 1] - 1, self.starts[s] - 1, -1):
                running += work[<int>ALPHA_SLOPE, j] * work[<int>BY_TOTAL, j]
                slope = running * work[<int>HAZARD, j] + work[<int>PRIOR_SLOPE, j]
                gradient[j] = slope * work[<int>BY_Z, j] + work[<int>STRETCH_SLOPE, j]
                by_exposure[j] = -slope
        add_column_sums(from_column(self.shear, 0), self.k, self.p, self.k, by_exposure,
                        gradient + self.k)

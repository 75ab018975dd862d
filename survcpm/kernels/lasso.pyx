"""The exact maximum of a quadratic less a weighted sum of absolute values.

An active-set method (Osborne, Presnell and Turlach, 2000): solve for the slopes that are free to
move, stop where one of them reaches zero, and free the zero that is pulled hardest. The Cholesky
factor of the free slopes is updated, so a change of set costs O(m p). Unlike coordinate descent,
it does not slow down when columns are nearly collinear.
"""

from libc.math cimport INFINITY, copysign, fabs, hypot, sqrt

from survcpm.kernels.products cimport add_column_sums, add_combination, total

import numpy as np

# A column is dependent when the free ones leave less than this share of its curvature.
cdef double DEPENDENT = 1e-12
# A zero stays unless it is pulled harder than its strength by this share.
cdef double SLACK = 1e-10


cdef struct Search:
    int p
    int m  # The number of free slopes.
    const double* information
    double* lasso
    const double* ridge
    const double* slopes
    double* change
    double* pull  # The gradient of the smooth part, at slopes + change.
    double* sign  # 0 for a slope that is not free.
    double* factor  # Lower triangular, with rows p apart.
    double* spread  # A step, in the order of the columns.
    double* step  # In the order of `free`.
    int* free


cdef inline double* row_of(Search* s, Py_ssize_t i) noexcept nogil:
    return s.factor + i * s.p


cdef void forward(Search* s, double* vector) noexcept nogil:
    """Solve with the factor, four rows at a time."""
    cdef double sums[4]
    cdef const double* row
    cdef int first, height, i, j
    for first in range(0, s.m, 4):
        height = min(s.m - first, 4)
        sums[0] = sums[1] = sums[2] = sums[3] = 0.0
        add_column_sums(row_of(s, first), s.p, height, first, vector, sums)
        for i in range(first, first + height):
            row = row_of(s, i)
            for j in range(first, i):
                sums[i - first] += row[j] * vector[j]
            vector[i] = (vector[i] - sums[i - first]) * (1.0 / row[i])


cdef void backward(Search* s, double* vector) noexcept nogil:
    """Solve with the factor's transpose."""
    cdef double negated[4]
    cdef const double* row
    cdef int first, i, j, stop = s.m
    while stop:
        first = (stop - 1) // 4 * 4
        for i in range(stop - 1, first - 1, -1):
            row = row_of(s, i)
            vector[i] *= 1.0 / row[i]
            negated[i - first] = -vector[i]
            for j in range(first, i):
                vector[j] -= row[j] * vector[i]
        add_combination(row_of(s, first), s.p, stop - first, first, negated, vector)
        stop = first


cdef double distance_to_zero(Search* s, int count, int* first_out) noexcept nogil:
    """How far along the step the first of `count` slopes reaches zero, and which that is."""
    cdef double length, least = INFINITY
    cdef int i, j
    first_out[0] = -1
    for i in range(count):
        j = s.free[i]
        if s.lasso[j] > 0.0 and s.step[i] * s.sign[j] < 0.0:
            length = fabs((s.slopes[j] + s.change[j]) / s.step[i])
            if length < least:
                least, first_out[0] = length, i
    return least


cdef void move(Search* s, int count, double length) noexcept nogil:
    cdef int i, j
    cdef double amount
    for i in range(count):
        j, amount = s.free[i], -length * s.step[i]
        s.change[j] -= amount
        s.pull[j] += amount * s.ridge[j]
        add_combination(s.information + <Py_ssize_t>j * s.p, 0, 1, s.p, &amount, s.pull)


cdef void move_mostly_free(Search* s, double length) noexcept nogil:
    """As `move`, for Newton's step. What that does to the free slopes' pulls is known."""
    cdef int i, j
    for j in range(s.p):
        s.spread[j] = 0.0
    for i in range(s.m):
        j = s.free[i]
        s.spread[j] = length * s.step[i]
        s.change[j] += s.spread[j]
        s.pull[j] -= length * (s.pull[j] - s.lasso[j] * s.sign[j])
    for j in range(s.p):
        if s.sign[j] == 0.0:
            s.pull[j] -= total(s.information + <Py_ssize_t>j * s.p, s.spread, s.p)


cdef void hold(Search* s, int place) noexcept nogil:
    """Fix a free slope at zero. Givens rotations close the gap in the factor."""
    cdef int i, r, j = s.free[place]
    cdef double cosine, sine, size, a
    cdef double* row
    s.change[j], s.sign[j] = -s.slopes[j], 0.0
    if place == s.m:
        return
    for i in range(place, s.m - 1):
        row = row_of(s, i + 1)
        size = hypot(row[i], row[i + 1])
        cosine, sine = row[i] / size, row[i + 1] / size
        for r in range(i + 1, s.m):
            row = row_of(s, r)
            a = row[i]
            row[i] = cosine * a + sine * row[i + 1]
            row[i + 1] = cosine * row[i + 1] - sine * a
        for r in range(i + 1):
            row_of(s, i)[r] = row_of(s, i + 1)[r]
        s.free[i] = s.free[i + 1]
    s.m -= 1


cdef bint release(Search* s, int j, double sign) noexcept nogil:
    """Free slope j. If its column is dependent, trade it against the others until one is zero."""
    cdef int i, first
    cdef double pivot, rise, length
    cdef const double* column = s.information + <Py_ssize_t>j * s.p
    cdef double* row
    s.sign[j] = sign
    while s.sign[j] != 0.0:
        s.free[s.m], row = j, row_of(s, s.m)
        for i in range(s.m):
            row[i] = column[s.free[i]]
        forward(s, row)
        pivot = column[j] + s.ridge[j]
        for i in range(s.m):
            pivot -= row[i] * row[i]
        if pivot > DEPENDENT * fabs(column[j]):
            row[s.m] = sqrt(pivot)
            s.m += 1
            return True
        if not pivot >= -1e-6 * fabs(column[j]):
            return False
        for i in range(s.m):
            s.step[i] = -row[i]
        backward(s, s.step)
        s.step[s.m], rise = 1.0, 0.0
        for i in range(s.m + 1):
            rise += s.step[i] * (s.pull[s.free[i]] - s.lasso[s.free[i]] * s.sign[s.free[i]])
        if rise < 0.0:
            for i in range(s.m + 1):
                s.step[i] = -s.step[i]
        length = distance_to_zero(s, s.m + 1, &first)
        if first < 0:
            return False
        move(s, s.m + 1, length)
        hold(s, first)
    return True


cdef bint start_from(Search* s) noexcept nogil:
    """Free just the slopes that are not zero or have no lasso, keeping what the factor can."""
    cdef int j, place
    for place in range(s.m - 1, -1, -1):
        j = s.free[place]
        if s.lasso[j] > 0.0 and s.slopes[j] == 0.0:
            hold(s, place)
        else:
            s.sign[j] = copysign(1.0, s.slopes[j])
    for j in range(s.p):
        if s.sign[j] == 0.0 and s.lasso[j] == 0.0 and not release(s, j, 1.0):
            return False
    for j in range(s.p):
        if s.sign[j] == 0.0 and s.slopes[j] + s.change[j] != 0.0:
            if not release(s, j, copysign(1.0, s.slopes[j])):
                return False
    return True


cdef bint search(Search* s) noexcept nogil:
    cdef int i, j, first, _round
    cdef double length, excess, worst
    for _round in range(100 + 50 * s.p):
        for i in range(s.m):
            j = s.free[i]
            s.step[i] = s.pull[j] - s.lasso[j] * s.sign[j]
        forward(s, s.step)
        backward(s, s.step)
        length = distance_to_zero(s, s.m, &first)
        if 2 * s.m > s.p:
            move_mostly_free(s, min(length, 1.0))
        else:
            move(s, s.m, min(length, 1.0))
        if length <= 1.0:
            hold(s, first)
            continue
        first, worst = -1, 0.0
        for j in range(s.p):
            excess = fabs(s.pull[j]) - s.lasso[j] * (1.0 + SLACK) - 1e-13
            # Of equal columns, the first is chosen whatever the rounding.
            if s.sign[j] == 0.0 and excess > worst * (1.0 + 1e-9):
                first, worst = j, excess
        if first < 0:
            return True
        if not release(s, first, copysign(1.0, s.pull[first])):
            return False
    return False


cdef class Quadratic:
    """Finds the d that maximises g·d - d' H d / 2 - t Σ (lasso |b + d| + ridge (b + d)² / 2).

    H is symmetric, of size p > 0, and may be singular. Its factor is kept from one search to the
    next, so the ridge curves as at t = `strength` in all of them, though it pulls as at their own.
    """

    cdef Search s
    cdef const double[:, ::1] information
    cdef const double[::1] lasso, ridge
    cdef double[::1] work
    cdef int[::1] free

    def __init__(self, information, lasso, ridge, double strength):
        cdef Py_ssize_t j, p = len(lasso)
        self.information, self.lasso, self.ridge = information, lasso, ridge
        self.work, self.free = np.empty((7 + p) * p), np.empty(p, dtype=np.intc)
        cdef double* work = &self.work[0]
        for j in range(p):
            work[p + j], work[4 * p + j] = strength * self.ridge[j], 0.0
        self.s = Search(
            p=<int>p, m=0, information=&self.information[0, 0], lasso=work, ridge=work + p,
            slopes=NULL, change=work + 2 * p, pull=work + 3 * p, sign=work + 4 * p,
            step=work + 5 * p, spread=work + 6 * p, factor=work + 7 * p,
            free=&self.free[0]
        )

    def fill_best_changes(self, const double[:, ::1] gradients, const double[:, ::1] slopes,
                          const double[::1] strengths, double[:, ::1] changes_out,
                          double[::1] squares_out):
        """For each strength t, the best d, and d' (H + ridge) d.

        There is one row of g and b for each, or one for all. Returns False if H is found to curve
        the wrong way, or if an objective has no maximum; this object is then spoilt.
        """
        cdef Search* s = &self.s
        cdef Py_ssize_t j, row, own
        cdef bint found = True, afresh
        cdef double square, rounding, fall
        with nogil:
            for row in range(strengths.shape[0]):
                afresh = row < slopes.shape[0]
                own = row if afresh else 0
                s.slopes = &slopes[own, 0]
                for j in range(s.p):
                    s.lasso[j] = strengths[row] * self.lasso[j]
                    if afresh:
                        s.change[j] = 0.0
                        s.pull[j] = gradients[row, j] - strengths[row] * self.ridge[j] * s.slopes[j]
                    else:
                        fall = strengths[row - 1] - strengths[row]
                        s.pull[j] += fall * self.ridge[j] * s.slopes[j]
                found = (not afresh or start_from(s)) and search(s)
                square = rounding = 0.0
                for j in range(s.p):
                    fall = gradients[own, j] - strengths[row] * self.ridge[j] * s.slopes[j]
                    square += s.change[j] * (fall - s.pull[j])
                    rounding += 1e-12 * fabs(s.change[j] * fall)
                    changes_out[row, j] = s.change[j]
                squares_out[row] = max(square, 0.0)
                # Each face that the search crossed curves down, but the whole step may not.
                found = found and square >= -rounding
                if not found:
                    break
        return found

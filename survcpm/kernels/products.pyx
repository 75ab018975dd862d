"""Sums of products over rows: X b, X' w and X' W X.

The compiler may reorder the sums in this module alone, which is what vectorises them. BLAS is
slower on so few columns, has no X' W X for weights of either sign, and brings threads of its own.
"""

from libc.math cimport fabs, sqrt

from survcpm.kernels.addresses cimport from_column, from_item
from survcpm.kernels.vector cimport BLOCK, vectorised


cdef vectorised sum_products(const double* values, const double* weights, Py_ssize_t n,
                             double* out) noexcept nogil:
    cdef Py_ssize_t i
    cdef double result = 0.0
    if weights == NULL:
        for i in range(n):
            result += values[i]
    else:
        for i in range(n):
            result += values[i] * weights[i]
    out[0] = result


cdef double total(const double* values, const double* weights, Py_ssize_t n) noexcept nogil:
    """The weighted sum; `weights` may be NULL."""
    cdef double result = 0.0
    sum_products(values, weights, n, &result)
    return result


cdef vectorised combine(const double* x, Py_ssize_t stride, Py_ssize_t p, Py_ssize_t n,
                        const double* slopes, double* out) noexcept nogil:
    cdef Py_ssize_t i, j = 0
    cdef const double* a
    cdef double b0, b1, b2, b3
    while j + 4 <= p:
        a = x + j * stride
        b0, b1, b2, b3 = slopes[j], slopes[j + 1], slopes[j + 2], slopes[j + 3]
        for i in range(n):
            out[i] += (
                b0 * a[i] + b1 * a[stride + i] + b2 * a[2 * stride + i] + b3 * a[3 * stride + i]
            )
        j += 4
    while j < p:
        a, b0 = x + j * stride, slopes[j]
        for i in range(n):
            out[i] += b0 * a[i]
        j += 1


cdef void add_combination(const double* x, Py_ssize_t stride, Py_ssize_t p, Py_ssize_t n,
                          const double* slopes, double* out) noexcept nogil:
    """out += X slopes"""
    combine(x, stride, p, n, slopes, out)


cdef vectorised column_sums(const double* x, Py_ssize_t stride, Py_ssize_t p, Py_ssize_t n,
                            const double* weights, double* out) noexcept nogil:
    cdef Py_ssize_t i, j = 0
    cdef const double* a
    cdef double s0, s1, s2, s3
    while j + 4 <= p:
        a = x + j * stride
        s0 = s1 = s2 = s3 = 0.0
        for i in range(n):
            s0 += weights[i] * a[i]
            s1 += weights[i] * a[stride + i]
            s2 += weights[i] * a[2 * stride + i]
            s3 += weights[i] * a[3 * stride + i]
        out[j] += s0
        out[j + 1] += s1
        out[j + 2] += s2
        out[j + 3] += s3
        j += 4
    while j < p:
        a, s0 = x + j * stride, 0.0
        for i in range(n):
            s0 += weights[i] * a[i]
        out[j] += s0
        j += 1


cdef void add_column_sums(const double* x, Py_ssize_t stride, Py_ssize_t p, Py_ssize_t n,
                          const double* weights, double* out) noexcept nogil:
    """out += X' weights"""
    column_sums(x, stride, p, n, weights, out)


cdef inline void add_tile(const double* left, const double* x, Py_ssize_t stride, Py_ssize_t n,
                          int rows, int columns, double* out, Py_ssize_t p,
                          Py_ssize_t left_stride) noexcept nogil:
    """Up to 4 x 4 inner products at once. With constant sizes, the sums live in registers."""
    cdef double sums[4][4]
    cdef Py_ssize_t i
    cdef int row, column
    for row in range(rows):
        for column in range(columns):
            sums[row][column] = 0.0
    for i in range(n):
        for row in range(rows):
            for column in range(columns):
                sums[row][column] += left[row * left_stride + i] * x[column * stride + i]
    for row in range(rows):
        for column in range(columns):
            out[row * p + column] += sums[row][column]


cdef vectorised gram(const double* x, Py_ssize_t stride, Py_ssize_t p, Py_ssize_t n,
                     const double* weights, double* out) noexcept nogil:
    cdef double left[4 * BLOCK]
    cdef Py_ssize_t i, row, first = 0, column, height
    cdef double* target
    while first < p:
        # The short band comes first, where it is narrowest; its tiles are a column wide.
        height = p % 4 if first == 0 and p % 4 else 4
        for row in range(height):
            for i in range(n):
                left[row * BLOCK + i] = weights[i] * x[(first + row) * stride + i]
        target = out + first * p
        if height < 4:
            for row in range(height):
                for column in range(row + 1):
                    add_tile(left + row * BLOCK, x + column * stride, stride, n, 1, 1,
                             target + row * p + column, p, BLOCK)
        else:
            for column in range(p % 4):
                add_tile(left, x + column * stride, stride, n, 4, 1, target + column, p, BLOCK)
            column = p % 4
            while column <= first:
                add_tile(left, x + column * stride, stride, n, 4, 4, target + column, p, BLOCK)
                column += 4
        first += height


cdef void add_gram(const double* x, Py_ssize_t stride, Py_ssize_t p, Py_ssize_t n,
                   const double* weights, double* out) noexcept nogil:
    """Add X' diag(weights) X to the lower triangle of the p x p `out`, for n <= BLOCK rows."""
    gram(x, stride, p, n, weights, out)


cdef void fill_upper_triangle(double* matrix, Py_ssize_t p) noexcept nogil:
    cdef Py_ssize_t row, column
    for row in range(p):
        for column in range(row):
            matrix[column * p + row] = matrix[row * p + column]


def fill_gram(const double[:, ::1] x, const double[::1] weights, Py_ssize_t start,
              Py_ssize_t stop, double[:, ::1] gram_out):
    """X' W X over rows start:stop, where `x` is p x n. `weights` may be None."""
    cdef double ones[BLOCK]
    cdef Py_ssize_t i, p = x.shape[0]
    cdef bint weighted = weights is not None
    with nogil:
        gram_out[:, :] = 0.0
        for i in range(BLOCK):
            ones[i] = 1.0
        while start < stop:
            gram(from_column(x, start), x.shape[1], p, min(<Py_ssize_t>BLOCK, stop - start),
                 &weights[start] if weighted else ones, from_column(gram_out, 0))
            start += BLOCK
        fill_upper_triangle(from_column(gram_out, 0), p)


def fill_combination(const double[:, ::1] x, const double[::1] slopes, Py_ssize_t start,
                     Py_ssize_t stop, double[::1] combination_out):
    """X slopes in rows start:stop, where `x` is p x n."""
    with nogil:
        combination_out[start:stop] = 0.0
        while start < stop:
            combine(from_column(x, start), x.shape[1], x.shape[0],
                    min(<Py_ssize_t>1024, stop - start), from_item(slopes, 0),
                    &combination_out[start])
            start += 1024


cdef vectorised combine_four(const double* x, Py_ssize_t stride, Py_ssize_t p, Py_ssize_t n,
                             const double* slopes, double* out) noexcept nogil:
    """X slopes for four rows of slopes and n <= BLOCK, reading X once. `out` has X's stride."""
    cdef double sums[4][BLOCK]
    cdef double b[4][4]
    cdef const double* a[4]
    cdef Py_ssize_t i, row, lane, j = 0
    for row in range(4):
        for i in range(n):
            sums[row][i] = 0.0
    while j < p:
        for lane in range(4):
            a[lane] = x + min(j + lane, p - 1) * stride
            for row in range(4):
                b[row][lane] = slopes[row * p + j + lane] if j + lane < p else 0.0
        for i in range(n):
            for row in range(4):
                for lane in range(4):
                    sums[row][i] += b[row][lane] * a[lane][i]
        j += 4
    for row in range(4):
        for i in range(n):
            out[row * stride + i] = sums[row][i]


def fill_combinations(const double[:, ::1] x, const double[:, ::1] slopes, Py_ssize_t start,
                      Py_ssize_t stop, double[:, ::1] combinations_out):
    """`fill_combination` for each row of `slopes`, for p > 0."""
    cdef Py_ssize_t row, size, p = x.shape[0], n = x.shape[1], m = slopes.shape[0]
    with nogil:
        while start < stop:
            size = min(<Py_ssize_t>BLOCK, stop - start)
            for row in range(0, m - 3, 4):
                combine_four(&x[0, start], n, p, size, &slopes[row, 0],
                             &combinations_out[row, start])
            for row in range(m - m % 4, m):
                combinations_out[row, start:start + size] = 0.0
                combine(&x[0, start], n, p, size, &slopes[row, 0], &combinations_out[row, start])
            start += size


cdef vectorised many_column_sums(const double* x, Py_ssize_t stride, Py_ssize_t p, Py_ssize_t n,
                                 const double* weights, Py_ssize_t m, double* out) noexcept nogil:
    cdef Py_ssize_t row, j, whole = p - p % 4
    for j in range(0, whole, 4):
        for row in range(0, m - 3, 4):
            add_tile(weights + row * stride, x + j * stride, stride, n, 4, 4, out + row * p + j, p,
                     stride)
        for row in range(m - m % 4, m):
            add_tile(weights + row * stride, x + j * stride, stride, n, 1, 4, out + row * p + j, p,
                     stride)
    for row in range(m):
        column_sums(x + whole * stride, stride, p - whole, n, weights + row * stride,
                    out + row * p + whole)


def fill_column_sums(const double[:, ::1] x, const double[:, ::1] weights, Py_ssize_t start,
                     Py_ssize_t stop, double[:, ::1] sums_out):
    """X' w over rows start:stop, for each row w of `weights`, where `x` is p x n and p > 0."""
    with nogil:
        sums_out[:, :] = 0.0
        while start < stop:
            many_column_sums(&x[0, start], x.shape[1], x.shape[0],
                             min(<Py_ssize_t>2048, stop - start), &weights[0, start],
                             weights.shape[0], &sums_out[0, 0])
            start += 2048


cdef vectorised standardise(const double* column, const int* order, const double* weights,
                            Py_ssize_t n, double total_weight, double* out,
                            double* moments) noexcept nogil:
    cdef Py_ssize_t i
    cdef double origin = column[0], size = 0.0, mean = 0.0, square = 0.0, value, unit
    # The first pass also brings the column into the cache for the gather.
    for i in range(n):
        size += fabs(column[i] - origin)
    # In units of the mean distance from one of the values, no square can overflow or vanish.
    unit = n / size if size > 1e-300 else 0.0
    if weights == NULL:
        for i in range(n):
            mean += column[i] - origin
    else:
        for i in range(n):
            mean += weights[i] * (column[i] - origin)
    mean = origin + mean / total_weight
    for i in range(n):
        value = (column[i] - mean) * unit
        square += value * value * (1.0 if weights == NULL else weights[i])
    moments[0] = mean
    moments[1] = sqrt(square / total_weight) / unit if square > 0.0 else 0.0
    unit = 1.0 / moments[1] if square > 0.0 else 0.0
    for i in range(n):
        out[i] = (column[order[i]] - mean) * unit


def fill_standardised(const double[::1] column, const int[::1] order, const double[::1] weights,
                      double total_weight, double[::1] standardised_out):
    """Gather the column in this order with mean 0 and variance 1; return its mean and SD.

    `weights` is in the column's own order, or None. A constant column has an SD of 0.
    """
    cdef double moments[2]
    cdef const double* w = &weights[0] if weights is not None else NULL
    with nogil:
        standardise(&column[0], &order[0], w, column.shape[0], total_weight,
                    &standardised_out[0], moments)
    return moments[0], moments[1]

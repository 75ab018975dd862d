"""The greatest entry in each of many ranges."""


cdef inline int better(const double[::1] score, int a, int b) noexcept nogil:
    return a if b < 0 or (a >= 0 and score[a] >= score[b]) else b


def fill_best_in_ranges(const double[::1] score, const int[::1] place, const int[::1] first,
                        const int[::1] stop, int[::1] tree, int[::1] best_out):
    """For each range first:stop of places, the row placed in it with the highest score, or -1.

    A place of -1 is nowhere. `tree` is room for a segment tree: twice the number of places.
    """
    cdef Py_ssize_t i, node, left, right, size = tree.shape[0] // 2
    cdef int best = -1
    with nogil:
        tree[:] = -1
        for i in range(score.shape[0]):
            if place[i] >= 0:
                tree[size + place[i]] = better(score, tree[size + place[i]], i)
        for node in range(size - 1, 0, -1):
            tree[node] = better(score, tree[2 * node], tree[2 * node + 1])
        for i in range(first.shape[0]):
            left, right = size + first[i], size + stop[i]
            if i > 0 and first[i] == first[i - 1] and stop[i] >= max(stop[i - 1], first[i]):
                left = max(left, size + stop[i - 1])  # Only extend the range before.
            else:
                best = -1
            while left < right:
                if left & 1:
                    best = better(score, best, tree[left])
                    left += 1
                if right & 1:
                    right -= 1
                    best = better(score, best, tree[right])
                left, right = left >> 1, right >> 1
            best_out[i] = best

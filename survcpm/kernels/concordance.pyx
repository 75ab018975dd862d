"""Weighted counts of concordant pairs, by sweeps in time over a tree of the scores' ranks.

The tree has 16 branches at each node, and each entry holds the weight of its earlier siblings.
A sum then reads one entry a level, and an update is a few vector additions without branches.
"""

from libc.string cimport memset

from survcpm.kernels.addresses cimport prefetch
from survcpm.kernels.vector cimport vectorised


cdef enum:
    AHEAD = 12  # Rows between asking for a leaf and using it: a large tree is not in the cache.
    BITS = 4
    WIDTH = 16
    MOST_LEVELS = 8

# LATER[WIDTH - 1 - k + j] is 1 for the siblings j that follow k.
cdef double[2 * WIDTH] LATER
LATER[:] = [0.0] * WIDTH + [1.0] * WIDTH


cdef struct Tree:
    double* entries
    double* levels[MOST_LEVELS]
    int n_levels
    int least_rank
    double weight
    Py_ssize_t count


cdef inline void reset(Tree* tree, const int* ranks, Py_ssize_t n) noexcept nogil:
    """Empty the tree, and fit it to these ranks, with room for one past the greatest."""
    cdef Py_ssize_t i, nodes, used = 0
    cdef int least = ranks[0], greatest = ranks[0]
    for i in range(n):
        least, greatest = min(least, ranks[i]), max(greatest, ranks[i])
    nodes = greatest - least + 2
    tree.n_levels, tree.least_rank, tree.weight, tree.count = 0, least, 0.0, 0
    while nodes > 1:
        nodes = (nodes + WIDTH - 1) >> BITS
        tree.levels[tree.n_levels] = tree.entries + used
        tree.n_levels += 1
        used += nodes * WIDTH
    memset(tree.entries, 0, used * sizeof(double))


cdef inline void add(Tree* tree, int rank, double weight) noexcept nogil:
    """A negative weight takes a row out."""
    cdef Py_ssize_t level, j, place = rank - tree.least_rank
    cdef double* node
    cdef double sums[WIDTH]  # Reading all before writing any lets the compiler use vectors.
    cdef const double* later
    for level in range(tree.n_levels):
        node = tree.levels[level] + (place & ~(WIDTH - 1))
        later = &LATER[WIDTH - 1 - (place & (WIDTH - 1))]
        for j in range(WIDTH):
            sums[j] = node[j] + weight * later[j]
        for j in range(WIDTH):
            node[j] = sums[j]
        place >>= BITS
    tree.weight += weight
    tree.count += 1 if weight > 0 else -1


cdef inline double under(const Tree* tree, int rank) noexcept nogil:
    """The weight of the rows with a smaller rank."""
    cdef Py_ssize_t level, place = rank - tree.least_rank
    cdef double total = 0.0
    for level in range(tree.n_levels):
        total += tree.levels[level][place]
        place >>= BITS
    return total


cdef inline void fetch(const Tree* tree, int rank) noexcept nogil:
    cdef const double* leaf = tree.entries + ((rank - tree.least_rank) & ~(WIDTH - 1))
    prefetch(leaf)
    prefetch(leaf + WIDTH // 2)


cdef inline double* on_cache_line(double* workspace) noexcept nogil:
    return workspace + (-<size_t>workspace % 64) // 8


cdef inline double weight_of(const double* weights, Py_ssize_t i) noexcept nogil:
    return weights[i] if weights != NULL else 1.0


cdef inline double excess(const Tree* past, int rank, double share) noexcept nogil:
    return 0.5 * (under(past, rank) + under(past, rank + 1)) - share * past.weight


cdef vectorised count_pairs(const int* time, const unsigned char* event, const int* entry,
                            const int* entry_order, const int* row_starts, Py_ssize_t n_strata,
                            const int* ranks, const double* weights, double* workspace,
                            double* wins_out, double* pairs_out, double* counts_out) noexcept nogil:
    cdef Py_ssize_t stratum, first, start, stop, i, waiting
    cdef double lower, not_higher, weight, concordant = 0.0, discordant = 0.0, tied = 0.0
    cdef Tree at_risk
    at_risk.entries = on_cache_line(workspace)
    for stratum in range(n_strata):
        first, stop = row_starts[stratum], row_starts[stratum + 1]
        if stop > first:
            reset(&at_risk, ranks + first, stop - first)
        waiting = stop if entry != NULL else first
        while stop > first:
            start = stop - 1
            while start > first and time[start - 1] == time[start]:
                start -= 1
            while waiting > first:
                i = entry_order[waiting - 1]
                if entry[i] < time[start]:
                    break
                add(&at_risk, ranks[i], -weight_of(weights, i))
                waiting -= 1
            if start == stop - 1 and at_risk.count:
                fetch(&at_risk, ranks[max(start - AHEAD, first)])
                # A row alone at its time needs no branch on its event, which is hard to foresee.
                lower = under(&at_risk, ranks[start])
                not_higher = under(&at_risk, ranks[start] + 1)
                weight = weight_of(weights, start) * event[start]
                concordant += weight * (at_risk.weight - not_higher)
                discordant += weight * lower
                tied += weight * (not_higher - lower)
                if wins_out != NULL:
                    wins_out[start] = event[start] * (at_risk.weight - 0.5 * (lower + not_higher))
                    pairs_out[start] = event[start] * at_risk.weight
                add(&at_risk, ranks[start], weight_of(weights, start))
                stop = start
                continue
            for i in range(start, stop):
                fetch(&at_risk, ranks[max(i - AHEAD, first)])
                if not event[i]:
                    add(&at_risk, ranks[i], weight_of(weights, i))
            for i in range(start, stop):
                # Rounding can leave weight in a tree that has no rows.
                if event[i] and at_risk.count:
                    lower = under(&at_risk, ranks[i])
                    not_higher = under(&at_risk, ranks[i] + 1)
                    weight = weight_of(weights, i)
                    concordant += weight * (at_risk.weight - not_higher)
                    discordant += weight * lower
                    tied += weight * (not_higher - lower)
                    if wins_out != NULL:
                        wins_out[i] = at_risk.weight - 0.5 * (lower + not_higher)
                        pairs_out[i] = at_risk.weight
            for i in range(start, stop):
                if event[i]:
                    add(&at_risk, ranks[i], weight_of(weights, i))
            stop = start
    counts_out[0], counts_out[1], counts_out[2] = concordant, discordant, tied


cdef vectorised add_excesses(const int* time, const unsigned char* event, const int* entry,
                             const int* entry_order, const int* row_starts, Py_ssize_t n_strata,
                             const int* ranks, const double* weights, double* workspace,
                             double share, double* excess_out) noexcept nogil:
    cdef Py_ssize_t stratum, last, start, stop, i, waiting
    cdef Tree past
    past.entries = on_cache_line(workspace)
    for stratum in range(n_strata):
        start, last = row_starts[stratum], row_starts[stratum + 1]
        if start < last:
            reset(&past, ranks + start, last - start)
        waiting = start if entry != NULL else last
        while start < last:
            stop = start + 1
            while stop < last and time[stop] == time[start]:
                stop += 1
            while waiting < last:
                i = entry_order[waiting]
                if entry[i] >= time[start]:
                    break
                excess_out[i] -= excess(&past, ranks[i], share)
                waiting += 1
            if stop == start + 1:  # As above. Nothing here reads the tree's count.
                fetch(&past, ranks[min(start + AHEAD, last - 1)])
                excess_out[start] += excess(&past, ranks[start], share)
                add(&past, ranks[start], weight_of(weights, start) * event[start])
                start = stop
                continue
            for i in range(start, stop):
                fetch(&past, ranks[min(i + AHEAD, last - 1)])
                if event[i]:
                    excess_out[i] += excess(&past, ranks[i], share)
            for i in range(start, stop):
                if event[i]:
                    add(&past, ranks[i], weight_of(weights, i))
            for i in range(start, stop):
                if not event[i]:
                    excess_out[i] += excess(&past, ranks[i], share)
            start = stop


def tree_size(Py_ssize_t n_ranks):
    """The length of a workspace that is enough for ranks from 0 up to n_ranks."""
    return n_ranks + n_ranks // (WIDTH - 1) + 2 * WIDTH * MOST_LEVELS + 8


cdef class RankedRows:
    """Rows sorted by stratum and time, as in a `Timeline`, with the ranks of their scores.

    `entry` and `entry_order`, which sorts the rows by it, may both be None; so may `weights`.
    Weights must be above 0. A row wins a pair when the later of the two has the higher rank.
    """

    cdef const int[::1] time, entry, entry_order, ranks, row_starts
    cdef const unsigned char[::1] event
    cdef const double[::1] weights
    cdef double[::1] workspace
    cdef bint delayed, weighted

    def __init__(self, const int[::1] time, const unsigned char[::1] event,
                 const int[::1] entry, const int[::1] entry_order, const int[::1] row_starts,
                 const int[::1] ranks, const double[::1] weights, double[::1] workspace):
        self.time, self.event, self.entry, self.entry_order = time, event, entry, entry_order
        self.row_starts, self.ranks, self.weights = row_starts, ranks, weights
        self.workspace = workspace
        self.delayed, self.weighted = entry is not None, weights is not None

    def count_as_earlier(self, double[::1] wins_out, double[::1] pairs_out):
        """Pair each event with the rows that outlive it; return (concordant, discordant, tied).

        Unless they are None, the outputs get each event's partners: the weight of those that it
        wins against, with ties as halves, and the weight of all.
        """
        cdef bint by_row = wins_out is not None
        cdef double counts[3]
        with nogil:
            count_pairs(
                &self.time[0], &self.event[0],
                &self.entry[0] if self.delayed else NULL,
                &self.entry_order[0] if self.delayed else NULL,
                &self.row_starts[0], self.row_starts.shape[0] - 1, &self.ranks[0],
                &self.weights[0] if self.weighted else NULL, &self.workspace[0],
                &wins_out[0] if by_row else NULL, &pairs_out[0] if by_row else NULL, counts,
            )
        return counts[0], counts[1], counts[2]

    def add_as_later(self, double share, double[::1] excess_out):
        """Add each row's wins against the events that it outlives, less `share` of those pairs."""
        with nogil:
            add_excesses(
                &self.time[0], &self.event[0],
                &self.entry[0] if self.delayed else NULL,
                &self.entry_order[0] if self.delayed else NULL,
                &self.row_starts[0], self.row_starts.shape[0] - 1, &self.ranks[0],
                &self.weights[0] if self.weighted else NULL, &self.workspace[0],
                share, &excess_out[0],
            )

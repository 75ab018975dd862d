"""Which rows' outcomes are known to lie under which: the orderings that separation must keep."""

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.inputs.timeline import Timeline
from survcpm.kernels import ranges


def ordered_pairs(
    timeline: Timeline, score: Floats, *, ties: bool = False, ending: Bools | None = None
) -> tuple[Ints, Ints]:
    """Pair each row with the highest-scoring row that it was seen to outlast.

    Returns (outlasted, outlasting). With `ties`, equal exact values outlast one another, as
    they do in a partial likelihood. Only the rows in `ending`, if given, count as outlasted.
    """
    # Place 2j + 1 is the value at position j, and 2j is just under it.
    exact, low = timeline.exact, timeline.low
    if timeline.high is None:
        ends = np.where(exact, 2 * low + 1, -1)
    else:
        ends = 2 * timeline.high + (exact | (not timeline.strict_high))
        ends[np.isposinf(timeline.values[timeline.high])] = -1
    if ending is not None:
        ends[~ending] = -1
    if timeline.entry is None:
        first = 2 * timeline.starts[timeline.row_strata()]
    else:
        first = 2 * timeline.entry + 2
    stop = 2 * low + 2 - (exact & (not ties))
    best = np.empty(len(low), dtype=np.int32)
    tree = np.empty(4 * len(timeline.values), dtype=np.int32)
    ranges.fill_best_in_ranges(score, ends, first, stop, tree, best)
    outlasting = np.flatnonzero(best >= 0)
    return best[outlasting], outlasting

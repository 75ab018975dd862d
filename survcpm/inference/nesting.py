"""Whether two fits describe the same observations, and whether one model lies within the other."""

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.inputs.rows import Rows
from survcpm.inputs.timeline import same_value

# A standardised column is in a span when no row is further from it than this.
_OUTSIDE = 1e-7


def in_sample_order(rows: Rows, values: Floats | Ints) -> Floats:
    """Undo the timeline's sort along the last axis."""
    restored = np.empty(values.shape)
    restored[..., rows.timeline.order] = values
    return restored


def observations(rows: Rows) -> Floats:
    """Each row's lower bound, upper bound and entry, in the sample's order: (3, n)."""
    timeline = rows.timeline
    low = timeline.values[timeline.low]
    high = np.inf if timeline.high is None else timeline.values[timeline.high]
    entry = -np.inf if timeline.entry is None else timeline.values[timeline.entry]
    bounds = np.broadcast_arrays(low, np.where(timeline.exact, low, high), entry)
    return in_sample_order(rows, np.array(bounds))


def case_weights(rows: Rows) -> Floats:
    return np.ones(rows.n_rows) if rows.weights is None else in_sample_order(rows, rows.weights)


def same_observations(first: Rows, second: Rows) -> bool:
    """A quick proof that the outcomes, strata and weights agree, row for row."""
    a, b = first.timeline, second.timeline
    names = ("order", "values", "starts", "low", "exact", "high", "entry")
    return _same(first.weights, second.weights) and all(
        _same(getattr(a, name), getattr(b, name)) for name in names
    )


def has_columns(small: Rows, large: Rows) -> bool:
    """For the same observations, a quick proof that `large` is `small` with columns added."""
    firsts = large.x[:, :8].tolist()
    return _same(small.offset, large.offset) and all(
        (first := column[:8].tolist()) in firsts and _same(column, large.x[firsts.index(first)])
        for column in small.x
    )


def _same(first: Floats | None, second: Floats | None) -> bool:
    if first is None or second is None:
        return first is second
    return first.shape == second.shape and not np.count_nonzero(first != second)


def agree(first: Floats, second: Floats) -> bool:
    return bool(np.array_equal(first, second) or same_value(first, second).all())


def same_partition(first: Floats, second: Floats) -> bool:
    """Whether two sets of whole-number codes make the same groups."""
    crossed = first * (second.max() + 1) + second
    return len(np.unique(crossed)) == len(np.unique(first)) == len(np.unique(second))


def lies_within(small: Rows, large: Rows, partners: Ints) -> bool:
    """Whether `large` and its strata can give every linear predictor that `small` can.

    Row i of large's sample is row partners[i] of small's.
    """
    chosen = partners[large.timeline.order]
    targets = in_sample_order(small, small.x)[:, chosen]
    offset = np.zeros(large.n_rows) if large.offset is None else -large.offset
    if small.offset is not None:
        offset += in_sample_order(small, small.offset)[chosen]
    targets = np.vstack([targets, offset / max(np.abs(offset).max(), 1.0)])
    # Each stratum has a constant of its own, which differences from its first row remove.
    firsts = large.timeline.row_starts[large.timeline.row_strata()]
    targets, span = (targets - targets[:, firsts]).T, (large.x - large.x[:, firsts]).T
    if large.n_columns:
        targets -= span @ np.linalg.lstsq(span, targets)[0]
    return bool(np.abs(targets).max() < _OUTSIDE)

"""A sample as the likelihoods read it: sorted by outcome, with standardised columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.errors import DataError
from survcpm.inputs.sample import Sample
from survcpm.inputs.timeline import Timeline, make_timeline
from survcpm.kernels import products
from survcpm.kernels.dense import cholesky
from survcpm.kernels.threads import gram_cost, in_pieces

# A column is redundant when the columns before it leave less than this share of its variance.
_REDUNDANT = 1e-12
# A column is constant when its spread is no more than the rounding of its values.
_CONSTANT = 1e-15


@dataclass(frozen=True, eq=False)
class Scaling:
    """How the user's columns became the rows': (column - centre) / scale.

    `offset_sign` is -1 where the user's offset is a log hazard, and so shortens survival.
    """

    centres: Floats
    scales: Floats
    offset_centre: float = 0.0
    offset_sign: float = 1.0

    def columns(self, columns: Sequence[Floats], n_rows: int) -> Floats:
        stacked = np.array(columns, dtype=float).reshape(len(columns), n_rows)
        stacked -= self.centres[:, None]
        stacked /= self.scales[:, None]
        return stacked

    def offset(self, offset: Floats) -> Floats:
        return self.offset_sign * (offset - self.offset_centre)


@dataclass(frozen=True, eq=False)
class Rows:
    """Everything is in the timeline's order, and nothing is shared with the user's data.

    Attributes
    ----------
    x : ndarray of shape (p, n)
        One standardised column in each row of the array.
    weights
        Positive, or None for ones.
    offset
        Added to the linear predictor, in which positive means larger Y.
    """

    timeline: Timeline
    x: Floats
    weights: Floats | None = None
    offset: Floats | None = None

    @property
    def n_rows(self) -> int:
        return self.x.shape[1]

    @property
    def n_columns(self) -> int:
        return self.x.shape[0]

    @cached_property
    def total_weight(self) -> float:
        return float(self.n_rows if self.weights is None else self.weights.sum())

    def combination(self, slopes: Floats) -> Floats:
        """x · slopes in each row, without the offset."""
        result = np.empty(self.n_rows)
        slopes = np.ascontiguousarray(slopes)
        in_pieces(
            lambda start, stop: products.fill_combination(self.x, slopes, start, stop, result),
            self.n_rows,
            self.n_columns // 4,
        )
        return result

    def linear_predictor(self, slopes: Floats) -> Floats:
        result = self.combination(slopes)
        return result if self.offset is None else np.add(result, self.offset, out=result)

    def take(self, rows: Ints) -> "Rows":
        """Keep these rows, given in increasing order."""
        return self._gathered(self.timeline.take(rows), rows)

    def regrouped(self, strata: Ints | None) -> "Rows":
        """The same rows in other strata, given in the present order."""
        timeline = self.timeline.regrouped(strata)
        moves = timeline.order
        return self._gathered(replace(timeline, order=self.timeline.order[moves]), moves)

    def with_columns(self, columns: Sequence[int] | Ints) -> "Rows":
        return replace(self, x=self.x[np.asarray(columns, dtype=np.intp)])

    def with_added_offset(self, offset: Floats) -> "Rows":
        return replace(self, offset=offset if self.offset is None else self.offset + offset)

    def with_weights(self, weights: Floats) -> "Rows":
        """The rows whose new weight is positive."""
        reweighted = replace(self, weights=np.ascontiguousarray(weights, dtype=float))
        return reweighted if weights.all() else reweighted.take(np.flatnonzero(weights))

    def _gathered(self, timeline: Timeline, rows: Ints) -> "Rows":
        weights, offset = (None if v is None else v[rows] for v in (self.weights, self.offset))
        return Rows(timeline, self.x.take(rows, axis=1), weights, offset)


def gram(x: Floats, weights: Floats | None = None) -> Floats:
    """x diag(weights) x', for a contiguous x of shape (p, n)."""
    p, n = x.shape

    def piece(start: int, stop: int) -> Floats:
        result = np.empty((p, p))
        products.fill_gram(x, weights, start, stop, result)
        return result

    first, *others = in_pieces(piece, n, gram_cost(p))
    return sum(others, first)


def arrange_rows(sample: Sample, offset_sign: float = 1.0) -> tuple[Rows, Scaling]:
    """Sort and standardise, refusing a constant column."""
    timeline = make_timeline(sample.outcome, None if sample.strata is None else sample.strata.codes)
    columns, order, weights = sample.design.columns, timeline.order, sample.weights
    total_weight = float(len(order) if weights is None else weights.sum())
    x, moments = np.empty((len(columns), len(order))), np.empty((2, len(columns)))

    def gather(start: int, stop: int) -> None:
        for j in range(start, stop):
            moments[:, j] = products.fill_standardised(
                columns[j], order, weights, total_weight, x[j]
            )

    in_pieces(gather, len(columns), 2 * len(order))
    centres, scales = moments
    varies = scales > _CONSTANT * np.abs(centres)
    if not varies.all():
        j = int(np.argmin(varies))
        name = sample.design.encoder.names[j]
        if not np.isfinite(centres[j]):
            raise DataError(f"Column '{name}' is too large to add up: give it in a larger unit.")
        raise DataError(
            f"Column '{name}' is {centres[j]:g} in every row used, so it has no effect to "
            "estimate. Remove it from the formula."
        )
    offset = sample.design.offset
    scaling = Scaling(centres, scales, 0.0 if offset is None else float(offset.mean()), offset_sign)
    return Rows(
        timeline,
        x,
        None if weights is None else weights.take(order),
        None if offset is None else scaling.offset(offset.take(order)),
    ), scaling


def refuse_redundant(rows: Rows, names: Sequence[str]) -> None:
    """Refuse a column that the strata and the columns before it determine."""
    x, stratified = rows.x, rows.timeline.n_strata > 1
    if rows.n_columns < 2 - stratified:
        return
    if stratified:
        starts = rows.timeline.row_starts
        x = x - np.repeat(x.take(starts[:-1], axis=1), np.diff(starts), axis=1)
    elif (stride := rows.n_rows // (2000 + 20 * rows.n_columns)) > 8:
        # Columns that are far from redundant in a few of the rows are not redundant in all.
        few = x[:, ::stride]
        if first_dependent(gram(few - few[:, :1]) / few.shape[1], 1e-4) is None:
            return
    moments = gram(x, rows.weights) / rows.total_weight
    j = first_dependent(moments, _REDUNDANT)
    if j is None:
        return
    shares = np.abs(np.linalg.solve(moments[:j, :j], moments[:j, j]))
    others = [f"'{name}'" for name, share in zip(names, shares, strict=False) if share > 1e-5]
    causes = others[:6] + ["others"] * (len(others) > 6) + ["the strata"] * stratified
    raise DataError(
        f"Column '{names[j]}' is redundant: in the rows used it follows from {', '.join(causes)}, "
        "so its effect cannot be told apart. Remove one of them from the formula, or merge "
        "levels that have too few rows."
    )


def first_dependent(moments: Floats, tolerance: float) -> int | None:
    factor, failed = cholesky(moments)
    small = (factor.diagonal()[: failed - 1 if failed else None] ** 2 < tolerance).nonzero()[0]
    if len(small):
        return int(small[0])
    return failed - 1 if failed else None

"""A readout taken of every posterior draw, and summarised. See `drawn_curves` for the layout.

A draw may not determine its value, as when its curve does not reach the median. Each draw
therefore gives the least and the most that the value can be.
"""

from collections.abc import Iterator
from copy import copy

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.errors import DataError
from survcpm.inference.curves import Curves, batches
from survcpm.inference.probabilities import Probability
from survcpm.inference.quantiles import InvertedReadout, Quantile
from survcpm.inference.reading import Readout, read_against, read_groups
from survcpm.inference.sampling import MAX_NUMBERS
from survcpm.likelihoods.axis import Axis

# A summary is given when the undetermined draws can move it by no more than this share of all.
_NEGLIGIBLE = 0.01


def read_draws(curves: Curves, readout: Readout, family: Ints, alpha: float | None) -> Floats:
    """The posterior's estimate, standard deviation and equal-tailed limits: (4, groups, m)."""
    if curves.centre and alpha is None:
        return read_groups(curves.centre, readout, family, None)
    result = np.empty((4, len(family), len(readout.at)))
    placements = _placements(curves, readout, family[:1], alpha)
    for part in _parts(curves, readout, family):
        ranges = (_ranges(curves, readout, family[part], early) for early in placements)
        result[:, part] = _summarise(ranges, isinstance(readout, InvertedReadout), alpha)[:4]
    if isinstance(readout, Quantile):
        axis = curves.axis(family[0])
        if not readout.midpoint or axis.highs is not None:
            result[1] = np.nan  # Levels, and values under a limit, are not numbers.
        if not readout.cells:
            result[axis.is_cell(result)] = np.nan
    if curves.centre:
        result[0] = read_groups(curves.centre, readout, family, None)[0]
    return result[:1] if alpha is None else result


def read_draws_against(
    curves: Curves, readout: Readout, reference: int, ratio: bool, alpha: float | None
) -> Floats:
    """The same for each group against the reference, which is left out, with three more.

    They are p, twice the smaller tail; and the chances of lying above and below the reference.
    """
    if curves.centre and alpha is None:
        return read_against(curves.centre, readout, reference, ratio, None)
    result = np.empty((7, curves.n_groups, len(readout.at)))
    families, one = curves.families(), np.array([reference])
    placements = _placements(curves, readout, np.array([f[0] for f in families]), alpha)
    bases = [_ranges(curves, readout, one, early, True) for early in placements]
    for family in families:
        for part in _parts(curves, readout, family):
            ranges = (
                _compare(_ranges(curves, readout, family[part], early, True), base, ratio)
                for early, base in zip(placements, bases, strict=True)
            )
            median = ratio or isinstance(readout, InvertedReadout)
            result[:, family[part]] = _summarise(ranges, median, alpha, float(ratio))
    result = np.delete(result[:1] if alpha is None else result, reference, axis=1)
    if curves.centre:
        result[0] = read_against(curves.centre, readout, reference, ratio, None)[0]
        result[4] = np.maximum(result[4], 2 / (curves.n_draws + 1))  # The draws can show no less.
        result[1:, np.isnan(result[0])] = np.nan
    return result


def summarise_draws(values: Floats, alpha: float) -> Floats:
    """The seven summaries of `read_draws_against` for quantities with draws on the last axis."""
    return _summarise(iter([_widened(values, values)]), False, alpha, 0.0)


def _placements(curves: Curves, readout: Readout, groups: Ints, alpha: float | None) -> range:
    """Limits also allow for the mass of each interval lying at its lower end."""
    axes = map(curves.axis, groups.tolist())
    wide = any(a.lows is not None and a.highs is None and (a.lows < a.steps).any() for a in axes)
    return range(1 + (wide and alpha is not None and not isinstance(readout, Probability)))


def _parts(curves: Curves, readout: Readout, family: Ints) -> list[slice]:
    if (count := curves.n_draws * len(readout.at)) > MAX_NUMBERS:
        raise DataError(
            f"{len(readout.at):,} values in {curves.n_draws:,} draws are past the limit of "
            f"{MAX_NUMBERS:,} numbers for one group. Ask for fewer values."
        )
    return batches(len(family), 4 * count) if count else []


def _ranges(
    curves: Curves, readout: Readout, groups: Ints, early: int, compared: bool = False
) -> tuple[Floats, Floats]:
    """The least and most, as (groups, m, draws); one array twice if every value is known."""
    versions = early * curves.n_draws + np.arange(curves.n_draws)
    members = (groups[:, None] + curves.n_groups * versions).reshape(-1, 1)
    axis = curves.axis(members[0, 0])
    values: Floats = np.empty((len(members), len(readout.at)))
    if isinstance(readout, Quantile):
        readout = copy(readout)
        readout.cells, readout.midpoint = True, False  # No draw is flat at exactly the level.
    if len(readout.at):
        for part in batches(len(members), 4 * readout.cost(curves, axis) + curves.n_parameters):
            values[part] = readout.estimate(curves, members[part])
    values = values.reshape(len(groups), curves.n_draws, -1).transpose(0, 2, 1).copy()
    if isinstance(readout, Quantile):
        if early and axis.lows is not None and len(axis.steps):
            # A step stands just over its cell's lower end, which is the limit to report.
            lows = axis.lows.take(axis.steps.searchsorted(values), mode="clip")
            lows = np.where(np.isneginf(lows), np.minimum(values, 0.0), lows)
            values = np.where(np.isnan(values), np.nan, lows)
        return _quantile_ranges(values, axis, compared)
    return _widened(values, values)


def _quantile_ranges(values: Floats, axis: Axis, compared: bool) -> tuple[Floats, Floats]:
    """A quantile that is not reached lies past the axis's end; one in an assay's cell, in that."""
    beyond, in_cell = np.isnan(values), axis.is_cell(values)
    if not (compared and (beyond.any() or in_cell.any())):
        values[beyond] = np.inf
        return values, values
    least, most = np.where(beyond, axis.end, values), np.where(beyond, np.inf, values)
    if axis.lows is not None:
        least[in_cell] = axis.lows[axis.steps.searchsorted(values[in_cell])]
    return least, most


def _widened(least: Floats, most: Floats) -> tuple[Floats, Floats]:
    if not (unknown := np.isnan(least) | np.isnan(most)).any():
        return least, most
    return np.where(unknown, -np.inf, least), np.where(unknown, np.inf, most)


def _compare(
    own: tuple[Floats, Floats], base: tuple[Floats, Floats], ratio: bool
) -> tuple[Floats, Floats]:
    operation = np.divide if ratio else np.subtract
    if own[0] is own[1] and base[0] is base[1]:
        values = operation(own[0], base[0])
        return _widened(values, values)
    if not ratio:
        return _widened(own[0] - base[1], own[1] - base[0])
    corners = np.array([a / b for a in own for b in base])
    corners[:, np.broadcast_to((base[0] <= 0) & (base[1] > 0), own[0].shape)] = np.nan
    # Two unreached values give inf / inf, which the other corners already span.
    return _widened(np.fmin.reduce(corners), np.fmax.reduce(corners))


@np.errstate(all="ignore")
def _summarise(
    placements: Iterator[tuple[Floats, Floats]], median: bool, alpha: float | None, null: float = 0
) -> Floats:
    """The estimate and chances are those of the first placement; the limits span them all."""
    tail = 0.025 if alpha is None else alpha / 2
    result, *others = (_summarise_one(*pair, median, tail, null) for pair in placements)
    for other in others:
        result[2], result[3] = np.minimum(result[2], other[2]), np.maximum(result[3], other[3])
        result[4] = np.maximum(result[4], other[4])
    return result


def _summarise_one(least: Floats, most: Floats, median: bool, tail: float, null: float) -> Floats:
    count, known = least.shape[-1], (least == most).all(axis=-1)
    lows = np.sort(least)
    highs = lows if most is least else np.sort(most)

    def at(ordered: Floats, share: float) -> Floats:
        return ordered[..., min(max(int(share * count), 0), count - 1)]

    def quantile(share: float, side: Floats) -> Floats:
        settled = at(highs, share - _NEGLIGIBLE) <= at(lows, share + _NEGLIGIBLE)
        value = at(side, share)
        if median:
            value = np.where(np.isinf(value), np.nan, value)
        return np.where(settled & (known | np.isfinite(value)), value, np.nan)

    def chance(surely: Floats, possibly: Floats) -> Floats:
        return np.where(possibly - surely <= _NEGLIGIBLE, surely, np.nan)

    above = chance((least > null).mean(axis=-1), (most > null).mean(axis=-1))
    below = chance((most < null).mean(axis=-1), (least < null).mean(axis=-1))
    mean = np.where(known, np.clip(least.mean(axis=-1), lows[..., 0], lows[..., -1]), np.nan)
    return np.array(
        [
            quantile(0.5, lows) if median else mean,
            np.where(known, (least - mean[..., None]).std(axis=-1, ddof=1), np.nan),
            quantile(tail, lows),
            quantile(1 - tail, highs),
            np.minimum(2 * (1 - np.maximum(above, below)), 1.0),
            above,
            below,
        ]
    )

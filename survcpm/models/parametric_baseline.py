"""The problem of a parametric baseline: its basis is learnt from the outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from survcpm.arrays import Floats
from survcpm.errors import DataError
from survcpm.estimation.problem import Problem
from survcpm.inputs.messages import name_rows
from survcpm.inputs.rows import Rows
from survcpm.inputs.sample import Sample
from survcpm.inputs.splines import Tally
from survcpm.likelihoods.bases import Basis
from survcpm.likelihoods.links import Link
from survcpm.likelihoods.parametric import Parametric

MAX_SPLINE_DF = 30
MAX_BASELINE_PARAMETERS = 2_000
# With more parameters than this, a step that keeps splines from rising is too slow.
_MOST_CONSTRAINED = 120


@dataclass(frozen=True)
class Spline:
    """A baseline that is a natural cubic spline in log y (Royston and Parmar, 2002).

    Parameters
    ----------
    df
        The number of its parameters beside the intercept; 1 is the "log" baseline. The end
        knots are the first and last events, and df - 1 more lie at evenly spaced quantiles of
        the events' log times.
    knots
        All df + 1 knots instead, increasing, in the outcome's own unit.
    """

    df: int
    knots: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.df, Integral) or not 1 <= self.df <= MAX_SPLINE_DF:
            raise ValueError(f"A Spline's df must be a whole number from 1 to {MAX_SPLINE_DF}.")
        if self.knots is not None:
            knots = np.asarray(self.knots, dtype=float)
            if knots.shape != (self.df + 1,) or not (np.diff([0, *knots, np.inf]) > 0).all():
                raise ValueError(
                    f"Spline({self.df}) needs {self.df + 1} increasing, positive knots."
                )
            object.__setattr__(self, "knots", tuple(knots.tolist()))

    def __str__(self) -> str:
        return f"{self.df}-df spline"


def parametric_problem(sample: Sample, rows: Rows, link: Link, baseline: Any) -> Problem:
    if not isinstance(baseline, Spline) and baseline not in ("linear", "log", "exponential"):
        raise ValueError(
            f"baseline={baseline!r} is not 'free', 'linear', 'log', 'exponential' or "
            "sc.Spline(df). 'log' is the Weibull model with link='loglog', the log-normal with "
            "'probit', and the log-logistic with 'logit'."
        )
    if baseline == "exponential" and link.name != "loglog":
        raise ValueError(
            "The exponential model is Weibull's with a scale of 1: pass link='loglog'."
        )
    outcome, logarithmic = sample.outcome, baseline != "linear"
    if outcome.levels is not None:
        raise DataError(
            f"Column {outcome.name!r} holds levels, which have no density. Use baseline='free'."
        )
    if logarithmic:
        _refuse_non_positive(sample, baseline)
    if baseline != "exponential":
        _refuse_common_value(sample, rows)
    # A few of the values are enough to set a convenient origin and unit.
    values = rows.timeline.values
    values = values[np.isfinite(values) & (values > (0 if logarithmic else -np.inf))]
    values = values[:: 1 + len(values) // 2000]
    values = np.log(values) if logarithmic else values
    reach = float(np.ptp(values)) if len(values) else 0.0
    if not len(values):
        raise DataError(f"{outcome.text} has no finite, positive value or bound to fit.")
    centre = float(values.mean())
    scale = reach * float(np.std((values - centre) / reach)) if reach else 1.0
    knots: Any = ()
    if isinstance(baseline, Spline) and baseline.df > 1:
        knots = (_log_knots(sample, baseline) - centre) / scale
        if len(values) <= baseline.df:
            raise DataError(
                f"{outcome.text} has only {len(values)} distinct values and bounds, which cannot "
                f"set the shape of Spline({baseline.df}). Use a smaller df, or baseline='free'."
            )
    basis = Basis(logarithmic, centre, scale, tuple(knots), baseline == "exponential")
    if (
        sample.strata is not None
        and basis.size * len(sample.strata.labels) > MAX_BASELINE_PARAMETERS
    ):
        raise DataError(
            f"strata({sample.strata.name}) has {len(sample.strata.labels):,} strata, past the "
            f"limit of {MAX_BASELINE_PARAMETERS // basis.size:,} for this baseline. Use cox()."
        )
    bends = 2 < basis.size <= _MOST_CONSTRAINED / rows.timeline.n_strata
    return Problem(
        rows, Parametric(link, basis), stricter=Parametric(link, basis, True) if bends else None
    )


def _refuse_non_positive(sample: Sample, baseline: Any) -> None:
    """A lower bound of 0 is open, but no value can lie at or under 0."""
    outcome = sample.outcome
    if outcome.low.min() > 0:
        return
    impossible = (outcome.low < 0) & np.isfinite(outcome.low)
    impossible |= outcome.exact & (outcome.low == 0) if outcome.high is None else outcome.high <= 0
    if impossible.any():
        raise DataError(
            f"{outcome.name!r} is 0 or less in {name_rows(sample.labels, impossible)}, but the "
            f"{baseline} baseline takes its logarithm. Use baseline='free' or 'linear', correct "
            "these rows, or give them as Interval(low, high) from 0 to the unit of measurement."
        )


def _refuse_common_value(sample: Sample, rows: Rows) -> None:
    """If one value fits every row of a stratum, the scale is best at 0, which is no maximum."""
    timeline = rows.timeline
    firsts, never = timeline.row_starts[:-1], len(timeline.values)
    if timeline.high is None:
        highs = np.where(timeline.exact, timeline.low, never)
    else:
        highs = np.where(np.isposinf(timeline.values[timeline.high]), never, timeline.high)
    least_high = np.minimum.reduceat(highs, firsts)
    greatest_low = timeline.low[timeline.row_starts[1:] - 1]
    if (common := np.flatnonzero((greatest_low <= least_high) & (least_high < never))).size:
        where = "" if sample.strata is None else f" in stratum {sample.strata.labels[common[0]]!r}"
        raise DataError(
            f"The one value {timeline.values[least_high[common[0]]]:g} agrees with every row of "
            f"{sample.outcome.text}{where}, so nothing sets the scale of a parametric baseline. "
            "Use baseline='free'."
        )


def _log_knots(sample: Sample, spline: Spline) -> Floats:
    if spline.knots is not None:
        return np.log(spline.knots)
    outcome = sample.outcome
    if outcome.high is None:
        ended, times = outcome.exact, outcome.low[outcome.exact]
    else:
        ended = outcome.high < np.inf  # An event within an interval counts at its middle.
        times = (np.maximum(outcome.low[ended], 0.0) + outcome.high[ended]) / 2
    repeats = sample.weights[ended] if sample.weights is not None and sample.whole_weights else None
    knots = Tally.of(np.log(times), repeats).quantiles(np.linspace(0, 1, spline.df + 1).tolist())
    if not (np.diff(knots) > 1e-9).all():
        raise DataError(
            f"The events of {outcome.text} are too few or too tied to place the {spline.df + 1} "
            f"knots of Spline({spline.df}). Use a smaller df, or give knots=."
        )
    return knots

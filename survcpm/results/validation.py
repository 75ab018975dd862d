"""`Fit.validate` and `Fit.calibrate`: performance, corrected for optimism by the bootstrap."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.errors import DataError
from survcpm.inference.calibration import Smoother, predictions
from survcpm.inference.horizon import Horizon, middle_value
from survcpm.inference.optimism import INDEXES, Indexes, correct
from survcpm.inference.resamples import Failure, Resampler, count_failures
from survcpm.inputs.messages import name_values
from survcpm.inputs.splines import Tally
from survcpm.results.fitted import Fitted
from survcpm.results.resampling_report import Run, check_run, resampler_of
from survcpm.results.summary import title_of
from survcpm.results.text import Summary, Table, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GRID = 50
# With fewer rows than this on the rarer side, the calibration curve has one bend less.
_FEW = 100


def validate(fitted: Fitted, n: int, at: Any, seed: int | None, n_jobs: int | None) -> pd.DataFrame:
    seed, resampler = check_run(n, seed, n_jobs), _resampler(fitted, "validate()")
    estimate, timeline = fitted.estimate, resampler.problem.rows.timeline
    horizon = None
    if at is not None:
        horizon = _horizon(fitted, resampler, at, "The Brier score")
    elif timeline.entry is None and timeline.exact.any() and not resampler.holds_strata:
        middle = _middle(fitted)
        horizon = middle if middle.is_known or timeline.high is None else None
    indexes = Indexes.of(resampler, estimate, fitted.model.link, horizon)
    with np.errstate(all="ignore"):
        apparent = indexes.apparent(estimate.solution)
    columns, run = _corrected(fitted, resampler, indexes, apparent, n, seed, n_jobs, "validate")
    kept = np.flatnonzero([timeline.high is None, True, True, horizon is not None])
    frame = pd.DataFrame(
        {name: values[kept] for name, values in columns.items()}, [INDEXES[j] for j in kept]
    )
    frame.attrs |= {"seed": seed, "resamples": run.n, "failures": run.failures}
    if horizon is not None:
        frame.attrs["brier"] = _event(fitted, horizon)
    return frame


def calibrate(
    fitted: Fitted, at: Any, n: int, knots: int | None, seed: int | None, n_jobs: int | None
) -> "Calibration":
    seed, resampler = check_run(n, seed, n_jobs), _resampler(fitted, "calibrate()")
    if knots not in (None, 2, 3, 4, 5, 6, 7):
        raise ValueError(f"knots={knots!r} must be from 3 to 7, or 2 for a straight line.")
    rows, link = resampler.problem.rows, fitted.model.link
    horizon = _horizon(fitted, resampler, at, "calibrate()")
    predicted = predictions(horizon, rows, fitted.estimate.solution)
    if not np.isfinite(predicted).all() or np.ptp(predicted) < 1e-9:
        raise DataError(
            f"The fit gives every row the same {_event(fitted, horizon)}, so there is no curve to "
            "draw. Choose another `at`, or a weaker penalty."
        )
    tally = Tally.of(predicted.round(12), None)
    grid = tally.values
    if len(grid) > 12:
        ends = link.cdf(tally.quantiles([0.01, 0.99])).clip(1e-12, 1 - 1e-12)
        spaced = np.linspace(ends[0], ends[1], _GRID)
        grid = link.quantile(spaced, 1 - spaced)
    if knots is None:
        counts = rows.weights if resampler.by == "copy" else None
        knots = 3 if np.bincount(horizon.below + 2 * horizon.above, counts)[1:].min() < _FEW else 4
    smoother = Smoother(resampler, horizon, link, grid, int(knots))
    with np.errstate(all="ignore"):
        (apparent,) = smoother.curves(predicted, [rows.weights])
    columns, run = _corrected(fitted, resampler, smoother, apparent, n, seed, n_jobs, "calibrate")
    columns["corrected"] = columns["corrected"].clip(0.0, 1.0)
    return Calibration(
        {"predicted": link.cdf(grid), **columns},
        link.cdf(predicted),
        rows.weights,
        _event(fitted, horizon),
        title_of(fitted),
        run,
    )


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """The result of `Fit.calibrate`: observed against predicted probabilities of `event`."""

    _columns: dict[str, Floats]
    _predicted: Floats
    _weights: Floats | None
    event: str
    _title: str
    _run: Run

    @property
    def curve(self) -> pd.DataFrame:
        """At each `predicted` probability, the observed one: `apparent`, and `corrected`.

        `training`, `test`, `optimism` and `n` are as in `Fit.validate`.
        """
        return pd.DataFrame(self._columns, copy=True)

    @property
    def mean_error(self) -> float:
        """The mean distance, over the fitted rows, of the corrected curve from the ideal."""
        return float(np.average(self._errors(), weights=self._weights))

    @property
    def error_90(self) -> float:
        """The 90th percentile of that distance."""
        return float(np.quantile(self._errors(), 0.9, weights=self._weights, method="inverted_cdf"))

    @property
    def failures(self) -> dict[str, int]:
        """The number of resamples left out, for each reason."""
        return self._run.failures

    @property
    def seed(self) -> int:
        return self._run.seed

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw both curves and the ideal, over a histogram of the predictions."""
        from survcpm.plots.calibration import plot_calibration

        return plot_calibration(self.curve, self._predicted, self._weights, self.event, ax=ax)

    def summary(self) -> Summary:
        """The errors, and the curve at a few predictions."""
        curve = self.curve[["predicted", "apparent", "corrected"]]
        shown = curve.to_numpy()[:: 1 if len(curve) < _GRID else 7]
        error = f"mean {number(self.mean_error, 2)}, 90th percentile {number(self.error_90, 2)}"
        return Summary(
            f"Calibration of {self.event}: {self._title}",
            [
                ("Resamples", str(self._run)),
                ("Failed", self._run.failure_text()),
                ("Absolute error", error),
            ],
            [Table(list(curve.columns), [[f"{value:.3f}" for value in row] for row in shown])],
            [],
        )

    def __repr__(self) -> str:
        return repr(self.summary())

    def _errors(self) -> Floats:
        grid, corrected = self._columns["predicted"], self._columns["corrected"]
        return np.abs(np.interp(self._predicted, grid, corrected - grid))


def _resampler(fitted: Fitted, subject: str) -> Resampler:
    if not fitted.encoder.names:
        raise DataError(f"{subject} scores what the covariates predict, and this model has none.")
    return resampler_of(fitted, subject)


def _corrected(
    fitted: Fitted,
    resampler: Resampler,
    measure: Indexes | Smoother,
    apparent: Floats,
    n: int,
    seed: int,
    n_jobs: int | None,
    label: str,
) -> tuple[dict[str, Floats], Run]:
    results = resampler.run(measure, n, seed=seed, n_jobs=n_jobs, label=label)
    pairs = np.array([result for result in results if not isinstance(result, Failure)])
    run = Run.of(fitted, resampler, n, seed, count_failures(results))
    run.report(len(pairs), "They are left out, so the optimism may be understated.")
    return correct(apparent, pairs), run


def _middle(fitted: Fitted) -> Horizon:
    rows = fitted.estimate.solution.problem.rows
    timeline, inclusive = rows.timeline, _is_inclusive(fitted)
    return Horizon.of(timeline, middle_value(timeline, rows.weights, inclusive), inclusive)


def _is_inclusive(fitted: Fitted) -> bool:
    """Times are read as P(T > t), and other outcomes as P(Y ≥ y)."""
    return fitted.description.kind in ("observed", "assay")


def _horizon(fitted: Fitted, resampler: Resampler, at: Any, subject: str) -> Horizon:
    description, timeline = fitted.description, resampler.problem.rows.timeline
    if timeline.entry is not None:
        raise DataError(
            f"{subject} needs each row followed from the start, which {description.outcome_text} "
            "does not give. validate() without `at` has the concordance, the slope and R²."
        )
    if resampler.holds_strata:
        raise DataError(
            f"{subject} needs each stratum's own curve, but resamples take whole strata of "
            f"{fitted.model.strata}. validate() without `at` has the concordance, the slope and R²."
        )
    if np.ndim(at) or (at is None and not timeline.exact.any()):
        raise DataError(f"{subject} needs at= to be one value of {description.outcome_name!r}.")
    if at is None:
        horizon = _middle(fitted)
    else:
        horizon = Horizon.of(timeline, float(description.to_axis(at)[0]), _is_inclusive(fitted))
    event = _event(fitted, horizon)
    if timeline.high is not None and not horizon.is_known:
        unknown = np.sort(timeline.order[~(horizon.above | horizon.below)])
        raise DataError(
            f"{subject} is not offered for {event}: the bounds of {len(unknown):,} rows "
            f"({name_values(description.labels[unknown[:6]].tolist())}) lie on both sides of that "
            "value. Choose an `at` that no row's interval spans, or use validate() without `at`."
        )
    if not (horizon.above.any() and horizon.below.any()):
        side = "below" if horizon.above.any() else "above"
        raise DataError(
            f"{subject} needs rows on both sides of `at`, and for {event} none is known to lie "
            f"{side} it. Choose a value within the observed range."
        )
    return horizon


def _event(fitted: Fitted, horizon: Horizon) -> str:
    description, at = fitted.description, horizon.at
    shown = f"{at:.7g}"
    if description.levels is not None:
        shown = str(description.levels[min(int(np.ceil(at)), len(description.levels) - 1)])
    return f"P({description.outcome_name} {'≥' if horizon.inclusive else '>'} {shown})"

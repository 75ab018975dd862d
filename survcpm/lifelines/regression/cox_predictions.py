"""The baselines and predicted curves of `CoxPHFitter`."""

from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.inference.breslow import JoinedHazards
from survcpm.inputs.timeline import rank_values
from survcpm.lifelines.checks import holds_integers, not_offered
from survcpm.lifelines.regression.arguments import (
    read_given,
    read_levels,
    read_times,
)
from survcpm.lifelines.regression.cox_base import CoxFitter
from survcpm.results.frames import frame_of

SMOOTH_BASELINES = (
    "Use survcpm.cox for right censoring, or survcpm.aft(..., link='loglog', "
    "baseline=survcpm.Spline(df)) for a smooth baseline and any censoring."
)


class CoxPredictions(CoxFitter):
    """Between the training times, the cumulative hazard is a straight line."""

    _timeline: Any

    @cached_property
    def timeline(self) -> Any:
        knots = self._knots
        return pd.Index(knots.copy()) if self._timeline is None else self._timeline

    @cached_property
    def baseline_cumulative_hazard_(self) -> pd.DataFrame:
        return self._baseline_frame(self._baselines, "baseline cumulative hazard")

    @cached_property
    def baseline_hazard_(self) -> pd.DataFrame:
        with np.errstate(invalid="ignore"):
            jumps = np.diff(self._baselines, axis=0, prepend=0.0)
        return self._baseline_frame(jumps, "baseline hazard")

    def predict_cumulative_hazard(
        self, X: Any, times: Any = None, conditional_after: Any = None
    ) -> pd.DataFrame:
        """Times by rows of X. With `conditional_after`, time counts from each row's value."""
        return self._curves(X, times, conditional_after, survival=False)

    def predict_survival_function(
        self, X: Any, times: Any = None, conditional_after: Any = None
    ) -> pd.DataFrame:
        """exp(-`predict_cumulative_hazard`)."""
        return self._curves(X, times, conditional_after, survival=True)

    def predict_percentile(self, X: Any, p: float = 0.5, conditional_after: Any = None) -> Any:
        """The first time in `timeline` with survival of p or less; a scalar for one row."""
        hazards, index, given = self._hazards(X, conditional_after)
        found = hazards.first_reaching(
            read_levels(p, 1)[0], np.sort(read_times(self.timeline)), given
        )
        found = self._as_timeline(found)
        return found[0] if len(found) == 1 else pd.Series(found, index, name=p, copy=False)

    def predict_median(self, X: Any, conditional_after: Any = None) -> Any:
        return self.predict_percentile(X, 0.5, conditional_after)

    def predict_expectation(self, X: Any, conditional_after: Any = None) -> "pd.Series[float]":
        """The mean lifetime, or remaining lifetime, restricted to the end of `timeline`."""
        hazards, index, given = self._hazards(X, conditional_after)
        return pd.Series(
            hazards.restricted_mean(read_times(self.timeline).max(), given), index, copy=False
        )

    def predict_hazard(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise not_offered("a hazard rate from Breslow's steps", SMOOTH_BASELINES)

    def plot_partial_effects_on_outcome(
        self,
        covariates: Any,
        values: Any,
        plot_baseline: bool = True,
        y: str = "survival_function",
        **kwargs: Any,
    ) -> Any:
        """A curve for each of `values`, with the other covariates at their medians.

        With strata, the result is a list of Axes: one for each.
        """
        from survcpm.lifelines.regression.plots import partial_effects

        record, style = self._record, {"drawstyle": "steps-post"} | kwargs
        if y not in ("survival_function", "cumulative_hazard"):
            raise ValueError(f"y={y!r} is not 'survival_function' or 'cumulative_hazard'.")
        predict, strata = getattr(self, f"predict_{y}"), record.terms.strata
        if not strata:
            baseline = "baseline" if plot_baseline else None
            return partial_effects(
                predict, self._record.central_row(), covariates, values, baseline, style
            )
        starts, axes = record.rows.timeline.row_starts, []
        for j, label in enumerate(record.terms.stratum_labels(record.fitted.encoder)):
            row = self._record.central_row(slice(starts[j], starts[j + 1]))
            row |= zip(strata, label if len(strata) > 1 else [label], strict=True)
            baseline = f"stratum {label} baseline {y}" if plot_baseline else None
            axes.append(partial_effects(predict, row, covariates, values, baseline, style))
        return axes

    @cached_property
    def _knots(self) -> Floats:
        timeline = self._record.rows.timeline
        if timeline.n_strata == 1 and timeline.entry is None:
            return timeline.values
        return rank_values(self._record.observed.time)[2]

    def _hazards(self, X: Any, given: Any) -> tuple[JoinedHazards, pd.Index, Floats | None]:
        (x, index), record = self._encode(X), self._record
        strata = record.terms.strata_of(record.fitted, X, len(index))
        hazards = JoinedHazards(self._breslow, self._knots, x, strata)
        return hazards, index, read_given(given, len(index))

    def _curves(self, X: Any, times: Any, given: Any, survival: bool) -> pd.DataFrame:
        hazards, index, given = self._hazards(X, given)
        at = read_times(self.timeline if times is None else times)
        labels = pd.Index(self._as_timeline(at) if times is None else at, copy=False)
        return frame_of(index.view(), [hazards.at(at, given, survival)], labels)

    def _as_timeline(self, times: Floats) -> Any:
        """As in lifelines, times from a `timeline` of integers are integers."""
        whole = holds_integers(self._timeline) and np.isfinite(times).all()
        return times.astype(np.int64) if whole else times

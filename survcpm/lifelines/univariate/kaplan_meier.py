"""KaplanMeierFitter, for right-, left- and interval-censored times."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.inference.one_curve import StepCurve
from survcpm.inference.product_limit import ProductLimit
from survcpm.inference.tabulated import survival_range
from survcpm.inputs.timeline import count_passed
from survcpm.lifelines.checks import (
    as_column,
    as_floats,
    holds_integers,
    not_offered,
    warn_if_fractional,
)
from survcpm.lifelines.event_counts import EventCounts, read_intervals
from survcpm.lifelines.plotting import loglogs_plot
from survcpm.lifelines.univariate import native
from survcpm.lifelines.univariate.fitter import ROBUST_ADVICE, UnivariateFitter, no_single_curve
from survcpm.results.distributions import Distributions


class KaplanMeierFitter(UnivariateFitter):
    """The product-limit estimate of survival, with limits on the log(-log) scale.

    Parameters
    ----------
    alpha
        The limits have the level 1 - alpha.
    label
        The name of the estimate in tables and legends.
    """

    _estimate_name = "survival_function_"

    def fit(
        self,
        durations: Any,
        event_observed: Any = None,
        timeline: Any = None,
        entry: Any = None,
        label: Any = None,
        alpha: float | None = None,
        ci_labels: Any = None,
        weights: Any = None,
        fit_options: Any = None,
    ) -> Self:
        """Fit right-censored durations.

        Parameters
        ----------
        event_observed
            1 for an event and 0 for censoring; by default all are events.
        timeline
            The times at which the tables give the curve; by default 0 and every distinct time.
        entry
            A row is at risk on (entry, duration].
        ci_labels
            The names of the lower and upper limits' columns.
        weights
            The number of subjects that each row stands for.
        fit_options
            Has no effect: the estimate has a closed form.
        """
        counts = EventCounts.read(durations, event_observed, entry, weights)
        counts.refuse_unseen_events(durations)
        counts.check_gaps()
        warn_if_fractional(counts.weights, ROBUST_ADVICE)
        self._start(timeline, label, alpha, ci_labels, "KM_estimate")
        self._keep_counts(counts)
        return self

    def fit_left_censoring(
        self,
        durations: Any,
        event_observed: Any = None,
        timeline: Any = None,
        entry: Any = None,
        label: Any = None,
        alpha: float | None = None,
        ci_labels: Any = None,
        weights: Any = None,
        fit_options: Any = None,
    ) -> Self:
        """As `fit`, but the value of a censored row lies under its duration."""
        counts = EventCounts.read(durations, event_observed, entry, weights)
        _refuse_entry(counts.entry)
        warn_if_fractional(counts.weights, ROBUST_ADVICE)
        self._start(timeline, label, alpha, ci_labels, "KM_estimate")
        self._keep_counts(counts, "left")
        return self

    def fit_interval_censoring(
        self,
        lower_bound: Any,
        upper_bound: Any,
        event_observed: Any = None,
        timeline: Any = None,
        label: Any = None,
        alpha: float | None = None,
        ci_labels: Any = None,
        entry: Any = None,
        weights: Any = None,
        tol: float = 1e-5,
        show_progress: bool = False,
        fit_options: Any = None,
    ) -> Self:
        """Fit Turnbull's estimate to times known to lie in [lower_bound, upper_bound].

        The data do not say where in a cell its mass lies, so `survival_function_` has two
        columns: the most and the least that P(T >= t) can be. There are no confidence limits.
        `predict` gives both columns, and `percentile` a frame.
        The maximum is always found in full, whatever `tol` and `fit_options` say.
        """
        low, high, given = read_intervals(lower_bound, upper_bound, event_observed, weights, entry)
        _refuse_entry(None if entry is None else as_floats(entry, "entry"))
        ends = np.unique(np.concatenate([low, high]))
        fitted = native.closed_intervals(low, high, ends, given)
        cells = fitted.table()
        self._start(timeline, label, alpha, ci_labels, "NPMLE_estimate")
        self._keep_rows(low == high, given, "interval")
        self.event_observed, self.lower_bound, self.upper_bound = low == high, low, high
        lows = ends.take(count_passed(ends, cells["low"].to_numpy(), inclusive=False), mode="clip")
        self._cells = lows, cells["high"].to_numpy(), cells["mass"].to_numpy()
        self.native_ = fitted
        if timeline is None:
            whole = holds_integers(lower_bound) and holds_integers(upper_bound)
            self.timeline = ends.astype(np.int64) if whole else ends
        return self

    @cached_property
    def native_(self) -> Distributions:
        """The same estimate as survcpm's own `Distributions`."""
        estimate = native.left_censored if self._censoring == "left" else native.product_limit
        return estimate(self._counts)

    @cached_property
    def _curve(self) -> StepCurve:
        if self._censoring == "interval":
            raise no_single_curve()
        if self._censoring == "left":
            return StepCurve.left_censored(self._counts.unbroken)
        return StepCurve(ProductLimit(self._counts.unbroken))

    @cached_property
    def _values(self) -> Floats:
        if self._censoring == "interval":
            return survival_range(*self._cells, self.timeline)
        return self._on_timeline(self._curve.survival(self._counts.times))

    @property
    def _survival(self) -> Floats:
        return self._values

    def _table(self, values: Floats) -> pd.DataFrame:
        if self._censoring != "interval":
            return self._curve_frame(values)
        return self._frame((f"{self._column}_upper", f"{self._column}_lower"), values.T)

    @cached_property
    def survival_function_(self) -> pd.DataFrame:
        """S(t) on `timeline`."""
        return self._table(self._values)

    @cached_property
    def cumulative_density_(self) -> pd.DataFrame:
        """1 - S(t) on `timeline`."""
        return self._table(1 - self._values)

    @cached_property
    def _limits(self) -> tuple[Floats, Floats]:
        if self._censoring == "interval":
            raise AttributeError("An interval-censored fit has no confidence limits.")
        return self._curve.limits(self.timeline, self._alpha)

    @cached_property
    def confidence_interval_(self) -> pd.DataFrame:
        """The pointwise limits of S(t)."""
        return self._limits_frame(*self._limits)

    @cached_property
    def confidence_interval_survival_function_(self) -> pd.DataFrame:
        """The same as `confidence_interval_`."""
        return self.confidence_interval_

    @cached_property
    def confidence_interval_cumulative_density_(self) -> pd.DataFrame:
        """The pointwise limits of 1 - S(t)."""
        return self._limits_frame(1 - self._limits[1], 1 - self._limits[0])

    def _series(self, values: Floats, times: Any, label: Any) -> Any:
        if self._censoring != "interval":
            return super()._series(values, times, label)
        return pd.DataFrame(values, as_column(times, "times"), self.survival_function_.columns)

    def cumulative_density_at_times(self, times: Any, label: Any = None) -> Any:
        """1 - S(t), as a Series."""
        return self._series(1 - self._read(as_floats(times, "times"), False), times, label)

    def _plot(self, curve: str, style: dict[str, Any]) -> Any:
        if self._censoring == "interval":  # P(T >= t) holds its value up to each time.
            style = {"drawstyle": "steps-pre"} | style
        return super()._plot(curve, style)

    def plot_loglogs(self, *arguments: Any, **style: Any) -> Any:
        """Draw log(-log S) against log time; see `plotting.loglogs_plot`."""
        return loglogs_plot(self, *arguments, **style)


def _refuse_entry(entry: Floats | None) -> None:
    if entry is not None and entry.any():
        raise not_offered(
            "entry= with left or interval censoring in KaplanMeierFitter",
            'Use survcpm.turnbull("Interval(low, high, entry=entry) ~ 1", data).',
        )

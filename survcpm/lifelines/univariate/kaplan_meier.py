"""KaplanMeierFitter, for right-, left- and interval-censored times."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.errors import warn
from survcpm.inference.product_limit import ProductLimit
from survcpm.inference.wald import root
from survcpm.inputs.timeline import count_passed
from survcpm.lifelines.checks import as_column, as_floats, not_offered, warn_if_fractional
from survcpm.lifelines.event_counts import EventCounts, read_intervals
from survcpm.lifelines.exceptions import StatError, StatisticalWarning
from survcpm.lifelines.plotting import loglogs_plot
from survcpm.lifelines.univariate.fitter import UnivariateFitter, read_steps
from survcpm.lifelines.utils.percentiles import qth_survival_times
from survcpm.models.nonparametric import kaplan_meier
from survcpm.models.turnbull import turnbull
from survcpm.results.distributions import Distributions

ONLY_GROUP = np.zeros((1, 1), dtype=np.intp)
ROBUST_ADVICE = "The estimate stands; for robust limits, use .native_."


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
        check_gaps(counts)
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
        The maximum is always found in full, whatever `tol` and `fit_options` say.
        """
        low, high, given = read_intervals(lower_bound, upper_bound, event_observed, weights, entry)
        _refuse_entry(None if entry is None else as_floats(entry, "entry"))
        ends = np.unique(np.concatenate([low, high]))
        native = _turnbull(np.where(low < high, _just_under(low, ends), low), high, given)
        cells = native.table()
        self._start(timeline, label, alpha, ci_labels, "NPMLE_estimate")
        self._keep_rows(low == high, given, "interval")
        self.event_observed, self.lower_bound, self.upper_bound = low == high, low, high
        lows = ends.take(count_passed(ends, cells["low"].to_numpy(), inclusive=False), mode="clip")
        self._cells = cells["high"].to_numpy(), lows, cells["mass"].to_numpy()
        self.native_ = native
        if timeline is None:
            bounds = as_column(lower_bound, ""), as_column(upper_bound, "")
            whole = all(bound.dtype.kind in "iu" for bound in bounds)
            self.timeline = ends.astype(np.int64) if whole else ends
        return self

    @cached_property
    def native_(self) -> Distributions:
        """The same estimate as survcpm's own `Distributions`."""
        counts = self._counts
        if self._censoring == "left":
            times = counts.durations
            high = np.where(counts.events, times, _just_under(times, np.unique(times)))
            return _turnbull(np.where(counts.events, times, -np.inf), high, counts.weights)
        return native_product_limit(counts)

    @cached_property
    def _curves(self) -> ProductLimit:
        """Under left censoring time runs backwards, and this curve is P(T < -t)."""
        if self._censoring == "interval":
            raise not_offered("this for an interval-censored fit", "Use its .native_.")
        counts = self._counts
        if self._censoring == "left":
            counts = EventCounts(-counts.durations, counts.events, None, counts.weights)
        return ProductLimit(counts.unbroken)

    def _nodes(self, times: Floats) -> Floats:
        """Where on `_curves` to read S at the times, or 1 - S under left censoring."""
        if self._censoring == "left":
            times = self._curves.axis(0).just_before(-times)
        return times[None, :]

    def _survival_at(self, times: Floats) -> Floats:
        read = self._curves.cdf if self._censoring == "left" else self._curves.survival
        return read(ONLY_GROUP, self._nodes(times))[0]

    def _error_at(self, times: Floats) -> Floats:
        nodes = self._nodes(times)
        return root(self._curves.covariance(ONLY_GROUP, nodes, ONLY_GROUP, nodes)[0])

    def _area(self, end: float, variance: bool) -> tuple[float, float]:
        """The area under the steps from 0 to `end`, and its variance if wanted."""
        curves, times = self._curves, self._counts.times
        edges = np.concatenate([[0.0], times[(times > 0) & (times < end)]])
        heights, widths = self._survival_at(edges), np.diff(edges, append=end)
        widths[heights == 0] = 0.0
        area = np.dot(heights, widths)
        if not variance or area == np.inf:
            return area, np.nan
        gradient = curves.gradient(ONLY_GROUP, self._nodes(edges), widths[None, :])
        return area, curves.gradient_covariance(gradient, gradient)[0]

    @cached_property
    def _values(self) -> Floats:
        if self._censoring == "interval":
            highs, lows, mass = self._cells
            remaining = np.append(mass[::-1].cumsum()[::-1], 0.0) / mass.sum()
            passed = [count_passed(ends, self.timeline, inclusive=False) for ends in (highs, lows)]
            return np.minimum(remaining[np.array(passed).T], 1.0)
        values = self._survival_at(self.timeline)
        values[count_passed(self._counts.times[:1], self.timeline) == 0] = np.nan
        return values

    @property
    def _survival(self) -> Floats:
        return self._estimate_values()

    def _estimate_values(self) -> Floats:
        if self._censoring == "interval":
            raise not_offered("this for an interval-censored fit", "Use its .native_.")
        return self._values

    def _table(self, values: Floats, index: Any = None) -> pd.DataFrame:
        if self._censoring != "interval":
            return self._curve_frame(values)
        names = [f"{self._column}_upper", f"{self._column}_lower"]
        return pd.DataFrame(values, self.timeline if index is None else index, names, copy=True)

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
        survival, left = self._survival_at(self.timeline), self._censoring == "left"
        own = 1 - survival if left else survival
        with np.errstate(all="ignore"):
            found = self._curves.limits(
                own, 1 - own, self._error_at(self.timeline), min(self._alpha, 1 - 1e-16)
            )
        lower, upper = (np.where((own > 0) & (own < 1), limit, own) for limit in found[1:])
        return (1 - upper, 1 - lower) if left else (lower, upper)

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

    def _read(self, times: Floats, interpolate: bool) -> Floats:
        if self._censoring != "interval":
            return super()._read(times, interpolate)
        timeline = self.timeline.astype(float)
        if interpolate:
            return np.array([np.interp(times, timeline, side) for side in self._values.T]).T
        return np.array([read_steps(timeline, side, times) for side in self._values.T]).T

    def predict(self, times: Any, interpolate: bool = False) -> Any:
        """S at the times: a scalar for one time, otherwise a Series.

        An interval-censored fit gives both of its columns.
        """
        if self._censoring != "interval":
            return super().predict(times, interpolate)
        values = self._read(as_floats(times, "times"), interpolate)
        return self._series(values, times, None).squeeze(axis=0)

    def _series(self, values: Floats, times: Any, label: Any) -> Any:
        if self._censoring != "interval":
            return super()._series(values, times, label)
        return self._table(values, as_column(times, "times"))

    def cumulative_density_at_times(self, times: Any, label: Any = None) -> Any:
        """1 - S(t), as a Series."""
        return self._series(1 - self._read(as_floats(times, "times"), False), times, label)

    def percentile(self, p: float) -> Any:
        """The first time with S <= `p`, or inf; for an interval-censored fit, a one-row frame."""
        if self._censoring == "interval":
            return qth_survival_times(p, self.survival_function_)
        return super().percentile(p)

    def _plot(self, curve: str, style: dict[str, Any]) -> Any:
        if self._censoring == "interval":  # P(T >= t) holds its value up to each time.
            style = {"drawstyle": "steps-pre"} | style
        return super()._plot(curve, style)

    def plot_loglogs(self, *arguments: Any, **style: Any) -> Any:
        """Draw log(-log S) against log time; see `plotting.loglogs_plot`."""
        return loglogs_plot(self, *arguments, **style)


def native_product_limit(counts: EventCounts) -> Distributions:
    formula, data, weights = counts.native_call()
    if min(data["time"].min(), data.get("entry", data["time"]).min()) >= 0:
        return kaplan_meier(formula, data, weights=weights)
    # Surv() takes no negative time, but Turnbull's estimate is the same curve.
    high = np.where(data["event"], data["time"], np.inf)
    entry = data.get("entry")
    if entry is not None:
        entry = np.where(np.isinf(entry), data["time"].min() - 1, entry)
    return _turnbull(data["time"], high, data.get("weights"), entry)


def _turnbull(low: Floats, high: Floats, weights: Any, entry: Any = None) -> Distributions:
    data = {"low": low, "high": high, "weights": weights, "entry": entry}
    data = {name: values for name, values in data.items() if values is not None}
    formula = f"Interval(low, high{'' if entry is None else ', entry=entry'}) ~ 1"
    return turnbull(formula, data, weights=None if weights is None else "weights")


def _just_under(values: Floats, distinct: Floats) -> Floats:
    """Bounds that exclude no other value: native intervals are (low, high], lifelines' closed."""
    finite = distinct[np.isfinite(distinct)]
    previous = np.append(-np.inf, distinct)[distinct.searchsorted(values)]
    step = 1e-8 * (np.abs(finite).max(initial=0.0) or 1.0)
    return np.maximum(values - step, previous / 2 + values / 2)


def _refuse_entry(entry: Floats | None) -> None:
    if entry is not None and entry.any():
        raise not_offered(
            "entry= with left or interval censoring in KaplanMeierFitter",
            'Use survcpm.turnbull("Interval(low, high, entry=entry) ~ 1", data).',
        )


def check_gaps(counts: EventCounts) -> None:
    if not counts.table.gaps:
        return
    gap = counts.table.timeline.values[counts.table.gaps[0][0]]
    message = (
        f"Nobody who was at risk at {gap:g} remains so after it, yet others enter later, so the "
        "data do not determine the curve past it. Keep the rows that last beyond that time, to "
        "estimate survival given that, or use NelsonAalenFitter."
    )
    removed, _, _, _, at_risk = counts.columns[:, : len(counts.times) // 2]
    if (at_risk - removed <= 1e-12 * at_risk).any():
        raise StatError(f"There are too few early truncation times. {message}")
    warn(message, StatisticalWarning)

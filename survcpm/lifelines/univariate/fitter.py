"""What the univariate fitters share. Their tables are built when first read."""

from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from survcpm.arrays import Bools, Floats
from survcpm.inference.tabulated import first_crossings, read_steps, remaining_medians
from survcpm.lifelines.base import BaseFitter
from survcpm.lifelines.checks import (
    as_column,
    as_floats,
    as_levels,
    as_numbers,
    check_alpha,
    not_offered,
    open_alpha,
)
from survcpm.lifelines.drawing import draw_estimate
from survcpm.lifelines.event_counts import EventCounts
from survcpm.lifelines.utils.percentiles import qth_survival_times
from survcpm.results.frames import frame_of, index_of

ROBUST_ADVICE = "The estimate stands; for robust limits, use .native_."
# What only some kinds of fit set, and a fit of another kind must not inherit.
_GIVEN = ("durations", "entry", "lower_bound", "upper_bound", "_counts", "_cells")


class UnivariateFitter(BaseFitter):
    """A fitter without covariates.

    A subclass names the table that `plot`, `subtract` and `divide` use in `_estimate_name`, and
    gives the values of the one that `predict` reads in `_values`.
    """

    _values: Any
    _estimate_name: str
    _index_name: str | None = "timeline"
    _drawstyle = "steps-post"
    _names_times = True  # Whether `predict` gives its index the name of a Series of times.
    _counts: EventCounts

    def fit(self, *arguments: Any, **keywords: Any) -> Self:
        raise not_offered("custom models", "Use the native fits of survcpm.aft, compared by AIC.")

    def fit_right_censoring(self, *arguments: Any, **keywords: Any) -> Self:
        """The same as `fit`."""
        return self.fit(*arguments, **keywords)

    def _start(self, timeline: Any, label: Any, alpha: Any, ci_labels: Any, default: str) -> None:
        """Check the last arguments, and only then forget the previous fit."""
        alpha = check_alpha(self.alpha if alpha is None else alpha)
        if ci_labels is not None and len(ci_labels) != 2:
            raise ValueError("ci_labels should be a length 2 array: the lower and upper names.")
        if timeline is not None:
            timeline = np.sort(as_numbers(timeline, "timeline", inf=True))
            if not len(timeline):
                raise ValueError("timeline is empty: give some times, or leave it out.")
        self._forget(*_GIVEN)
        self._has_grid = timeline is not None
        if timeline is not None:
            self.timeline = timeline
        self._label = next(name for name in (label, self._label, default) if name is not None)
        self._column, self._alpha = self._label, open_alpha(alpha)
        sides = [f"{self._label}_{side}_{1 - alpha:g}" for side in ("lower", "upper")]
        self._ci_labels = tuple(sides if ci_labels is None else ci_labels)

    def _keep_rows(self, events: Bools, weights: Any, censoring: str) -> None:
        self.event_observed = events.astype(np.int64)
        self.weights = np.ones(len(events)) if weights is None else weights.copy()
        self._censoring = censoring

    def _keep_counts(self, counts: EventCounts, censoring: str = "right") -> None:
        self._counts, self.durations = counts, counts.as_given("durations")
        self.entry = counts.as_given("entry")
        self._keep_rows(counts.events, counts.as_given("weights"), censoring)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "_column" in vars(self):
            raise AttributeError(f"This {type(self).__name__} has no attribute {name!r}.")
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}: call fit first.")

    @cached_property
    def timeline(self) -> Floats:
        """The times at which the tables give the curves."""
        return self._counts.times.copy()

    @cached_property
    def event_table(self) -> Any:
        """The numbers removed, observed, censored, entering and at risk at each time."""
        return self._counts.frame()

    def _on_timeline(self, values: Floats) -> Floats:
        """A step function that has these values at the event table's times."""
        if not self._has_grid:
            return values
        return read_steps(self._counts.times, values, self.timeline)

    def _curve_frame(self, values: Floats, name: Any = None) -> pd.DataFrame:
        return self._frame((self._column if name is None else name,), [values], self._index_name)

    def _limits_frame(self, lower: Floats, upper: Floats, name: str | None = None) -> pd.DataFrame:
        return self._frame(self._ci_labels, [lower, upper], name)

    def _frame(self, names: Any, columns: Any, index_name: str | None = None) -> pd.DataFrame:
        index = pd.Index(self.timeline.copy(), name=index_name, copy=False)
        return frame_of(index_of(names), [np.array(columns)], index)

    def _read(self, times: Floats, interpolate: bool) -> Floats:
        timeline = np.asarray(self.timeline, dtype=float)
        if interpolate:
            return np.apply_along_axis(partial(np.interp, times, timeline), 0, self._values)
        return read_steps(timeline, self._values, times)

    def predict(self, times: Any, interpolate: bool = False) -> Any:
        """The estimate at the times: a scalar for one time, otherwise a Series.

        `interpolate` joins the steps of a nonparametric curve by straight lines.
        """
        values = self._read(as_floats(times, "times"), interpolate)
        if values.shape == (1,):
            return values[0]
        found: Any = self._series(values, times, None)
        if self._names_times and isinstance(times, pd.Series | pd.Index):
            found.index.name = times.name
        return found.squeeze(axis=0) if len(values) == 1 else found

    def _series(self, values: Floats, times: Any, label: Any) -> pd.Series:
        index = pd.Index(as_column(times, "times"), copy=True)
        return pd.Series(values, index, name=self._label if label is None else label, copy=False)

    def percentile(self, p: Any) -> Any:
        """The first time with S <= `p`, or inf; a frame for several levels or curves."""
        levels, survival = as_levels(p), self._survival
        if len(levels) == survival.ndim == 1:
            return first_crossings(self.timeline, survival[:, None], levels)[0, 0]
        return qth_survival_times(levels, self.survival_function_)

    @property
    def _survival(self) -> Floats:
        raise not_offered(
            f"a survival curve or its percentiles for {type(self).__name__}",
            "Use KaplanMeierFitter.",
        )

    @cached_property
    def median_survival_time_(self) -> Any:
        """The first time at which survival is at or under one half; inf if it never is."""
        return self.percentile(0.5)

    @cached_property
    def conditional_time_to_event_(self) -> pd.DataFrame:
        """The median time that remains to those who have survived to each time of `timeline`."""
        name = f"{self._column} - Conditional median duration remaining to event"
        return self._curve_frame(remaining_medians(self.timeline, _one(self._survival)), name)

    def subtract(self, other: "UnivariateFitter") -> pd.DataFrame:
        """This estimate minus the other, on the times of both."""
        return self._combine(other, np.subtract, "diff")

    def divide(self, other: "UnivariateFitter") -> pd.DataFrame:
        """This estimate over the other, on the times of both."""
        return self._combine(other, np.divide, "ratio")

    def _combine(self, other: "UnivariateFitter", operation: Any, name: str) -> pd.DataFrame:
        if self._estimate_name != other._estimate_name:
            raise ValueError(
                f"One fitter's estimate is its {self._estimate_name} and the other's its "
                f"{other._estimate_name}. Compare the same curve, through the ..._at_times methods."
            )
        joined = np.concatenate([self.timeline, other.timeline])
        order = joined.argsort(kind="stable")  # It merges two sorted runs in linear time.
        joined = joined.take(order)
        last = np.flatnonzero(np.append(joined[1:] != joined[:-1], True))
        times, own = joined.take(last), (order < len(self.timeline)).cumsum().take(last)
        sides = [
            np.append(np.nan, _one(fitter._estimate_values())).take(passed)
            for fitter, passed in ((self, own), (other, last + 1 - own))
        ]
        with np.errstate(all="ignore"):
            return frame_of(index_of((name,)), [operation(*sides)], pd.Index(times, copy=False))

    def _estimate_values(self) -> Floats:
        return self._values

    def _plot(self, curve: str, style: dict[str, Any]) -> Any:
        if not hasattr(type(self), f"{curve}_"):
            raise self._lacks(curve)
        limits = getattr(self, f"confidence_interval_{curve}_", None)
        return draw_estimate(self, getattr(self, f"{curve}_"), limits, **style)

    def _at_times(self, curve: str, times: Any, label: Any) -> Any:
        if f"{curve}_" != self._estimate_name:
            raise self._lacks(curve)
        return self._series(self._read(as_floats(times, "times"), False), times, label)

    def _lacks(self, curve: str) -> NotImplementedError:
        return not_offered(
            f"the {curve.replace('_', ' ')} of {type(self).__name__}",
            "KaplanMeierFitter gives survival, NelsonAalenFitter hazards, and WeibullFitter both.",
        )

    def plot(self, **style: Any) -> Any:
        """Draw the estimate and its band on `ax`, or on the current Axes, and return the Axes.

        The keywords are `ax`, `label`, `ci_show`, `ci_alpha`, `ci_legend`, `ci_force_lines`,
        `ci_only_lines`, `ci_no_lines`, `show_censors`, `censor_styles`, `at_risk_counts`, `loc`
        (a slice of times), `iloc` (of positions), and those of ``DataFrame.plot``.
        """
        return self._plot(self._estimate_name[:-1], style)

    def plot_survival_function(self, **style: Any) -> Any:
        """Draw S(t); the keywords are those of `plot`."""
        return self._plot("survival_function", style)

    def plot_cumulative_density(self, **style: Any) -> Any:
        """Draw the probability of an event by t; the keywords are those of `plot`."""
        return self._plot("cumulative_density", style)

    def plot_cumulative_hazard(self, **style: Any) -> Any:
        """Draw H(t); the keywords are those of `plot`."""
        return self._plot("cumulative_hazard", style)

    def plot_hazard(self, **style: Any) -> Any:
        """Draw h(t); the keywords are those of `plot`."""
        return self._plot("hazard", style)

    def plot_density(self, **style: Any) -> Any:
        """Draw the density; the keywords are those of `plot`."""
        return self._plot("density", style)

    def survival_function_at_times(self, times: Any, label: Any = None) -> Any:
        """S(t), as a Series."""
        return self._at_times("survival_function", times, label)

    def cumulative_density_at_times(self, times: Any, label: Any = None) -> Any:
        """The probability of an event by t, as a Series."""
        return self._at_times("cumulative_density", times, label)

    def cumulative_hazard_at_times(self, times: Any, label: Any = None) -> Any:
        """H(t), as a Series."""
        return self._at_times("cumulative_hazard", times, label)

    def hazard_at_times(self, times: Any, label: Any = None) -> Any:
        """h(t), as a Series."""
        return self._at_times("hazard", times, label)


def _one(values: Floats) -> Floats:
    if values.ndim > 1:
        raise no_single_curve()
    return values


def no_single_curve() -> NotImplementedError:
    return not_offered("this for an interval-censored fit", "Use its .native_.")

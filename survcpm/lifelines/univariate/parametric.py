"""WeibullFitter, ExponentialFitter, LogNormalFitter and LogLogisticFitter."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from survcpm import errors
from survcpm.arrays import Floats
from survcpm.inference.criteria import aic, bic
from survcpm.inference.log_time import LogTime
from survcpm.inference.wald import root
from survcpm.lifelines.checks import as_floats, as_levels, not_offered, rows_of, warn_if_fractional
from survcpm.lifelines.event_counts import EventCounts, read_entry, read_intervals
from survcpm.lifelines.exceptions import ConvergenceError
from survcpm.lifelines.printing import Printout, coefficient_table
from survcpm.lifelines.univariate import native
from survcpm.lifelines.univariate.fitter import UnivariateFitter

_MOST_TIMES = 500
_NATIVE_CURVES = {"survival_function": "survival", "cumulative_density": "cdf"}


def _curve_table(curve: str) -> "cached_property[pd.DataFrame]":
    def table(self: "ParametricUnivariateFitter") -> pd.DataFrame:
        """The curve on `timeline`."""
        return self._curve_frame(self._value(curve, self.timeline))

    return cached_property(table)


def _limits_table(curve: str) -> "cached_property[pd.DataFrame]":
    def table(self: "ParametricUnivariateFitter") -> pd.DataFrame:
        """The curve's pointwise limits, symmetric on its own scale."""
        name = _NATIVE_CURVES.get(curve, curve)
        return self._limits_frame(*self._curve.limits(self.timeline, self._alpha, name))

    return cached_property(table)


class ParametricUnivariateFitter(UnivariateFitter):
    """A distribution of positive times, fitted by `survcpm.aft` with no covariates.

    `_parameters` gives each parameter's name, and the value that `summary` compares it to.
    """

    _estimate_name = "cumulative_hazard_"
    _index_name = None
    _drawstyle = "default"
    _names_times = False
    _link: str
    _baseline = "log"
    _distribution: str
    _parameters: tuple[tuple[str, int], ...]

    def __init__(self, alpha: float = 0.05, label: Any = None) -> None:
        if not hasattr(self, "_link") or hasattr(self, "_cumulative_hazard"):
            raise not_offered("custom models", "Use the fits of survcpm.aft, compared by AIC.")
        super().__init__(alpha, label)

    def fit(
        self,
        durations: Any,
        event_observed: Any = None,
        timeline: Any = None,
        label: Any = None,
        alpha: float | None = None,
        ci_labels: Any = None,
        show_progress: bool = False,
        entry: Any = None,
        weights: Any = None,
        initial_point: Any = None,
        fit_options: Any = None,
    ) -> Self:
        """Fit right-censored durations; the arguments are those of `KaplanMeierFitter.fit`.

        The maximum is always found in full, whatever `initial_point` and `fit_options` say.
        """
        counts = _positive_counts(durations, event_observed, entry, weights)
        high = np.where(counts.events, counts.durations, np.inf)
        shown = (timeline, label, alpha, ci_labels)
        self._fit(counts.durations, high, counts.entry, counts.weights, counts.durations, shown)
        self._keep_counts(counts)
        return self._finish(counts.entry)

    def fit_left_censoring(
        self,
        durations: Any,
        event_observed: Any = None,
        timeline: Any = None,
        label: Any = None,
        alpha: float | None = None,
        ci_labels: Any = None,
        show_progress: bool = False,
        entry: Any = None,
        weights: Any = None,
        initial_point: Any = None,
        fit_options: Any = None,
    ) -> Self:
        """As `fit`, but the value of a censored row lies under its duration."""
        counts = _positive_counts(durations, event_observed, entry, weights)
        low = np.where(counts.events, counts.durations, 0.0)
        shown = (timeline, label, alpha, ci_labels)
        self._fit(low, counts.durations, counts.entry, counts.weights, counts.durations, shown)
        self._keep_counts(counts, "left")
        self.event_table = None
        return self._finish(counts.entry)

    def fit_interval_censoring(
        self,
        lower_bound: Any,
        upper_bound: Any,
        event_observed: Any = None,
        timeline: Any = None,
        label: Any = None,
        alpha: float | None = None,
        ci_labels: Any = None,
        show_progress: bool = False,
        entry: Any = None,
        weights: Any = None,
        initial_point: Any = None,
        fit_options: Any = None,
    ) -> Self:
        """As `fit`, for times between two bounds; a lower of 0 and an upper of inf are open."""
        low, high, given = read_intervals(lower_bound, upper_bound, event_observed, weights, entry)
        _refuse_non_positive(lower_bound, (high <= 0) | ((low < 0) & (low > -np.inf)))
        entered, opened = read_entry(entry, high), np.maximum(low, 0.0)
        self._fit(opened, high, entered, given, opened, (timeline, label, alpha, ci_labels))
        self._keep_rows(low == high, given, "interval")
        self.lower_bound, self.upper_bound, self.event_table = low, high, None
        return self._finish(entered)

    def _fit(
        self, low: Floats, high: Floats, entry: Any, weights: Any, span: Floats, shown: Any
    ) -> None:
        warn_if_fractional(weights, "The estimates stand; for robust errors, use survcpm.aft.")
        try:
            fitted = native.parametric(low, high, entry, weights, self._link, self._baseline)
        except (errors.DataError, errors.ConvergenceError) as error:
            raise ConvergenceError(
                f"{type(self).__name__} cannot fit these data. ", error
            ) from None
        timeline, label, alpha, ci_labels = shown
        self._start(timeline, label, alpha, ci_labels, f"{self._distribution}_estimate")
        self.native_, self.alpha = fitted, self.alpha if alpha is None else alpha
        if timeline is None:
            ends = np.maximum([span.min(), span.max()], 1e-20 * (span.min() == 0))
            self.timeline = np.linspace(ends[0], ends[1], min(len(span), _MOST_TIMES))

    def _finish(self, entry: Floats | None) -> Self:
        n_rows, size = len(self.weights), len(self._parameters)
        self.entry = np.zeros(n_rows) if entry is None else entry.copy()
        values, covariance = self._curve.parameters()
        self._coefficients, self._covariance = values[:size], covariance[:size, :size]
        self._names = [name for name, _ in self._parameters]
        vars(self).update(zip(self._names, self._coefficients, strict=True))
        self.log_likelihood_ = np.float64(self.native_.llf)
        self.AIC_ = aic(self.log_likelihood_, size)
        self.BIC_ = bic(self.log_likelihood_, size, n_rows)
        return self

    @cached_property
    def _curve(self) -> LogTime:
        return LogTime.of(self.native_._fitted.estimate)

    @cached_property
    def params_(self) -> pd.Series:
        """The parameters."""
        return pd.Series(self._coefficients, self._names, name="coef", copy=True)

    @cached_property
    def variance_matrix_(self) -> pd.DataFrame:
        """The parameters' covariance, from the observed information."""
        return pd.DataFrame(self._covariance, self._names, self._names, copy=True)

    @property
    def summary(self) -> pd.DataFrame:
        """The parameters with their errors, limits and Wald tests."""
        errors, index = root(self._covariance.diagonal()), pd.Index(self._names)
        null = np.array([value for _, value in self._parameters])
        return coefficient_table(
            self._coefficients, errors, index, self.alpha, exp=False, null=null
        )

    def print_summary(
        self, decimals: int = 2, style: str | None = None, columns: Any = None, **notes: Any
    ) -> None:
        """Print the fit as ``ascii``, ``html`` or ``latex``, with `notes` above the table."""
        headers = [
            ("number of observations", f"{self.weights.sum():g}"),
            ("number of events observed", f"{self.weights @ self.event_observed:g}"),
            ("log-likelihood", f"{self.log_likelihood_:.{decimals}f}"),
            ("hypothesis", ", ".join(f"{name} != {value}" for name, value in self._parameters)),
        ]
        footers, model = [("AIC", self.AIC_)], f"lifelines.{type(self).__name__}"
        shown = (decimals, columns, notes, model)
        Printout(repr(self), headers, self.summary, footers, *shown, width=25).show(style)

    survival_function_ = _curve_table("survival_function")
    cumulative_density_ = _curve_table("cumulative_density")
    cumulative_hazard_ = _curve_table("cumulative_hazard")
    hazard_ = _curve_table("hazard")
    density_ = _curve_table("density")
    confidence_interval_ = _limits_table("cumulative_hazard")
    confidence_interval_survival_function_ = _limits_table("survival_function")
    confidence_interval_cumulative_density_ = _limits_table("cumulative_density")
    confidence_interval_cumulative_hazard_ = _limits_table("cumulative_hazard")
    confidence_interval_hazard_ = _limits_table("hazard")
    confidence_interval_density_ = _limits_table("density")

    def _value(self, curve: str, times: Floats) -> Floats:
        return self._curve.value(_NATIVE_CURVES.get(curve, curve), times)

    def _read(self, times: Floats, interpolate: bool) -> Floats:
        return self._curve.survival(times)

    @property
    def _survival(self) -> Floats:
        return self._curve.survival(self.timeline)

    def _estimate_values(self) -> Floats:
        return self._value("cumulative_hazard", self.timeline)

    def _at_times(self, curve: str, times: Any, label: Any) -> pd.Series:
        return self._series(self._value(curve, as_floats(times, "times")), times, label)

    def density_at_times(self, times: Any, label: Any = None) -> pd.Series:
        """The density, as a Series."""
        return self._at_times("density", times, label)

    def percentile(self, p: Any) -> Any:
        """The time at which survival is `p`, in the shape of `p`."""
        if isinstance(p, float) and 0.0 < p < 1.0:
            try:
                return np.float64(self._curve.time_at(p))
            except OverflowError:
                return np.float64(np.inf)
        times = self._curve.times_at(as_levels(p)).reshape(np.shape(p))
        return pd.Series(times, p.index, name=p.name) if isinstance(p, pd.Series) else times[()]


class WeibullFitter(ParametricUnivariateFitter):
    """`S(t) = exp(-(t / lambda_) ** rho_)`."""

    _link, _distribution, _parameters = "loglog", "Weibull", (("lambda_", 1), ("rho_", 1))


class ExponentialFitter(ParametricUnivariateFitter):
    """`S(t) = exp(-t / lambda_)`: `lambda_` is the mean."""

    _link, _distribution, _parameters = "loglog", "Exponential", (("lambda_", 0),)
    _baseline = "exponential"


class LogLogisticFitter(ParametricUnivariateFitter):
    """`S(t) = 1 / (1 + (t / alpha_) ** beta_)`."""

    _link, _distribution, _parameters = "logit", "LogLogistic", (("alpha_", 1), ("beta_", 1))


class LogNormalFitter(ParametricUnivariateFitter):
    """log T is normal, with the mean `mu_` and the standard deviation `sigma_`."""

    _link, _distribution, _parameters = "probit", "LogNormal", (("mu_", 0), ("sigma_", 1))


def _positive_counts(durations: Any, events: Any, entry: Any, weights: Any) -> EventCounts:
    counts = EventCounts.read(durations, events, entry, weights)
    _refuse_non_positive(durations, counts.durations <= 0)
    return counts


def _refuse_non_positive(source: Any, flagged: Any) -> None:
    if flagged.any():
        raise ValueError(
            "This model does not allow for non-positive durations, as in "
            f"{rows_of(source, flagged)}. Correct them, or give a time of 0 to "
            "fit_interval_censoring as a short interval."
        )

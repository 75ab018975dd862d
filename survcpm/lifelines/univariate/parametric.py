"""WeibullFitter, ExponentialFitter, LogNormalFitter and LogLogisticFitter."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from survcpm import errors
from survcpm.arrays import Floats
from survcpm.inference.log_time import LogTime
from survcpm.inference.means import RestrictedMean
from survcpm.inference.wald import root
from survcpm.inputs.sample import grouped_sample, regression_sample
from survcpm.inputs.timeline import same_value
from survcpm.lifelines.checks import as_floats, not_offered, rows_of, warn_if_fractional
from survcpm.lifelines.event_counts import EventCounts, read_entry, read_intervals
from survcpm.lifelines.exceptions import ConvergenceError
from survcpm.lifelines.printing import Printout, coefficient_table, z_of
from survcpm.lifelines.univariate.fitter import UnivariateFitter
from survcpm.lifelines.univariate.kaplan_meier import ONLY_GROUP
from survcpm.lifelines.utils.percentiles import as_levels
from survcpm.likelihoods.links import LINKS
from survcpm.models.regression import choose_model, fit_sample
from survcpm.results.fit import Fit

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
        values = self._value(curve, self.timeline)
        errors = self._model.error(_NATIVE_CURVES.get(curve, curve), self.timeline)
        with np.errstate(invalid="ignore"):
            margin = z_of(self._alpha) * errors
            return self._limits_frame(values - margin, values + margin)

    return cached_property(table)


class ParametricUnivariateFitter(UnivariateFitter):
    """A distribution of positive times, fitted by `survcpm.aft` with no covariates.

    `_parameters` gives each parameter's name, and the value that `summary` compares it to.
    """

    _estimate_name = "cumulative_hazard_"
    _index_name = None
    _drawstyle = "default"
    _link: str
    _baseline = "log"
    _distribution: str
    _parameters: tuple[tuple[str, int], ...]

    def __init__(self, alpha: float = 0.05, label: Any = None) -> None:
        if not hasattr(self, "_link") or hasattr(self, "_cumulative_hazard"):
            raise not_offered("custom models", "Use the fits of survcpm.aft, compared by AIC.")
        super().__init__(alpha, label)

    def _from_native(self, location: float, scale: float) -> tuple[list[float], list[float]]:
        """The parameters, and their slopes in the location and the log of the scale."""
        return [np.exp(location), 1 / scale], [np.exp(location), -1 / scale]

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
            native = _fit_natively(low, high, entry, weights, self._link, self._baseline)
        except (errors.DataError, errors.ConvergenceError) as error:
            raise ConvergenceError(
                f"{type(self).__name__} cannot fit these data. ", error
            ) from None
        timeline, label, alpha, ci_labels = shown
        self._start(timeline, label, alpha, ci_labels, f"{self._distribution}_estimate")
        self.native_, self.alpha = native, self._alpha
        if timeline is None:
            ends = np.maximum([span.min(), span.max()], 1e-20 * (span.min() == 0))
            self.timeline = np.linspace(ends[0], ends[1], min(len(span), _MOST_TIMES))

    def _finish(self, entry: Floats | None) -> Self:
        n_rows, size = len(self.weights), len(self._parameters)
        self.entry = np.zeros(n_rows) if entry is None else entry.copy()
        self._model = LogTime.of(self.native_._fitted.estimate, LINKS[self._link])
        values, slopes = self._from_native(self._model.location, self._model.scale)
        self._coefficients = np.array(values[:size])
        self._covariance = (self._model.covariance * np.outer(slopes, slopes))[:size, :size]
        self._names = [name for name, _ in self._parameters]
        vars(self).update(zip(self._names, self._coefficients, strict=True))
        self.log_likelihood_ = np.float64(self.native_.llf)
        self.AIC_ = 2 * size - 2 * self.log_likelihood_
        self.BIC_ = size * np.log(n_rows) - 2 * self.log_likelihood_
        return self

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
        return self._model.value(_NATIVE_CURVES.get(curve, curve), times)

    def _survival_at(self, times: Floats) -> Floats:
        return self._model.value("survival", times)

    def _error_at(self, times: Floats) -> Floats:
        return self._model.error("survival", times)

    def _area(self, end: float, variance: bool) -> tuple[float, float]:
        estimate = self.native_._fitted.estimate
        curves = estimate.curves(np.zeros((1, 0)), np.zeros(1), np.zeros(1, dtype=np.intp))
        mean = RestrictedMean(np.array([end]), 0.0)
        with np.errstate(all="ignore"):
            area = mean.estimate(curves, ONLY_GROUP)
            if not variance:
                return area[0, 0], np.nan
            return area[0, 0], mean.interval(curves, ONLY_GROUP, area, 0.05)[1][0, 0] ** 2

    def _read(self, times: Floats, interpolate: bool) -> Floats:
        return self._survival_at(times)

    @property
    def _survival(self) -> Floats:
        return self._survival_at(self.timeline)

    def _estimate_values(self) -> Floats:
        return self._value("cumulative_hazard", self.timeline)

    def _at_times(self, curve: str, times: Any, label: Any) -> pd.Series:
        return self._series(self._value(curve, as_floats(times, "times")), times, label)

    def density_at_times(self, times: Any, label: Any = None) -> pd.Series:
        """The density, as a Series."""
        return self._at_times("density", times, label)

    def percentile(self, p: Any) -> Any:
        """The time at which survival is `p`."""
        times = self._model.time_at(as_levels(p))
        return times if np.ndim(p) else times[0]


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

    def _from_native(self, location: float, scale: float) -> tuple[list[float], list[float]]:
        return [location, scale], [1.0, scale]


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


def _fit_natively(
    low: Floats, high: Floats, entry: Any, weights: Any, link: str, baseline: str
) -> Fit:
    if entry is not None and (entry > 0).any():
        # A density is defined at the moment of entry too, so such a row enters just before.
        entry = np.where(same_value(entry, high), high * (1 - 1e-9), np.maximum(entry, 0.0))
        low = np.maximum(low, np.where(high < np.inf, entry, entry * (1 + 1e-9)))
    else:
        entry = None
    data = {"low": low, "high": high, "entry": entry, "weights": weights}
    left = f"Interval(low, high{'' if entry is None else ', entry=entry'})"
    if ((events := low == high) | (high == np.inf)).all() and low.min() > 0:
        data |= {"time": low, "event": events}
        left = f"Surv({'' if entry is None else 'entry, '}time, event)"
    # Unlike a regression, an exponential can be fitted to times that are all the same.
    constant = baseline == "exponential" and events.all()
    sample = (grouped_sample if constant else regression_sample)(
        f"{left} ~ 1",
        {name: values for name, values in data.items() if values is not None},
        weights=None if weights is None else "weights",
    )
    return fit_sample(sample, choose_model("aft", sample, link, baseline, None, None), robust=False)

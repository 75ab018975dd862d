"""The Weibull, log-normal and log-logistic accelerated failure time fitters."""

from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.inference.concordance import fitted_concordance
from survcpm.inference.criteria import aic, bic
from survcpm.inference.located_estimate import estimate_located
from survcpm.inference.wald import root
from survcpm.lifelines.checks import not_offered
from survcpm.lifelines.printing import Facts
from survcpm.lifelines.regression.aft_predictions import AFTPredictions, refuse_ancillary
from survcpm.lifelines.regression.arguments import Options, read_times
from survcpm.lifelines.regression.data import Roles
from survcpm.lifelines.regression.fitter import quoted
from survcpm.lifelines.regression.terms import Terms
from survcpm.likelihoods.links import LINKS
from survcpm.likelihoods.shrinkage import Shrinkage
from survcpm.results.fitted import Model
from survcpm.results.location_scale import location_scale_terms

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ADDED_EVENT = "E_lifelines_added"


class AFTFitter(AFTPredictions):
    """log T = Intercept + x·coefficients + scale × error.

    Parameters
    ----------
    penalizer, l1_ratio
        As in `CoxPHFitter`, with the total weight for n. The penalty acts on each covariate and
        then on the second parameter's logarithm, and never on the intercept.
    fit_intercept
        With a formula there is always an intercept, as in lifelines.
    """

    _link: ClassVar[str]
    _parameters: ClassVar[tuple[str, str]]
    # The second parameter is the scale to this power.
    _power: ClassVar[int]
    strata = None

    def __init__(
        self,
        alpha: float = 0.05,
        penalizer: Any = 0.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        model_ancillary: bool = False,
    ) -> None:
        refuse_ancillary(model_ancillary or None)
        super().__init__(alpha, penalizer, l1_ratio, None)
        self.fit_intercept, self.model_ancillary = fit_intercept, model_ancillary

    def fit(
        self, df: pd.DataFrame, duration_col: Any, event_col: Any = None, ancillary: Any = None,
        fit_intercept: bool | None = None, show_progress: bool = False, timeline: Any = None,
        weights_col: Any = None, robust: bool = False, initial_point: Any = None,
        entry_col: Any = None, formula: str | None = None, fit_options: Any = None,
    ) -> Self:  # fmt: skip
        """Fit right-censored times to `formula`, or else to every column that no argument names."""
        roles = Roles(duration_col, event_col, entry_col, weights_col)
        options = Options(robust, show_progress, fit_options)
        return self._fit(df, roles, ancillary, fit_intercept, timeline, formula, options)

    def fit_left_censoring(
        self, df: pd.DataFrame, duration_col: Any = None, event_col: Any = None,
        ancillary: Any = None, fit_intercept: bool | None = None, show_progress: bool = False,
        timeline: Any = None, weights_col: Any = None, robust: bool = False,
        initial_point: Any = None, entry_col: Any = None, formula: str | None = None,
        fit_options: Any = None,
    ) -> Self:  # fmt: skip
        """As `fit`, where a row without an event had it at or before its time."""
        roles = Roles(duration_col, event_col, entry_col, weights_col, censoring="left")
        options = Options(robust, show_progress, fit_options)
        return self._fit(df, roles, ancillary, fit_intercept, timeline, formula, options)

    def fit_interval_censoring(
        self, df: pd.DataFrame, lower_bound_col: Any, upper_bound_col: Any, event_col: Any = None,
        ancillary: Any = None, fit_intercept: bool | None = None, show_progress: bool = False,
        timeline: Any = None, weights_col: Any = None, robust: bool = False,
        initial_point: Any = None, entry_col: Any = None, formula: str | None = None,
        fit_options: Any = None,
    ) -> Self:  # fmt: skip
        """As `fit`, for times between two bounds; equal bounds are an exact time."""
        roles = Roles(
            lower_bound_col, event_col, entry_col, weights_col, None, upper_bound_col, "interval"
        )
        options = Options(robust, show_progress, fit_options)
        return self._fit(df, roles, ancillary, fit_intercept, timeline, formula, options)

    @property
    def params_(self) -> "pd.Series[float]":
        return self._series(self._coefficients[0], None)

    @property
    def durations(self) -> "pd.Series[float]":
        return self._column(self._record.observed.time, self.duration_col)

    @property
    def lower_bound(self) -> "pd.Series[float]":
        return self._column(self._record.observed.time, self.lower_bound_col)

    @property
    def upper_bound(self) -> "pd.Series[float]":
        return self._column(self._record.observed.upper, self.upper_bound_col)

    @property
    def event_observed(self) -> "pd.Series[bool]":
        return self._column(self._record.observed.event, self.event_col, "E")

    @property
    def weights(self) -> "pd.Series[float]":
        return self._column(self._record.observed.counts, self.weights_col, "weights")

    @property
    def entry(self) -> "pd.Series[float]":
        entry = self._record.observed.entry
        return self._column(0.0 if entry is None else entry, self.entry_col, "entry")

    @cached_property
    def timeline(self) -> Floats:
        given = self._timeline
        return np.unique(self._record.observed.time) if given is None else np.sort(given)

    @property
    def AIC_(self) -> float:
        return aic(self.log_likelihood_, len(self._places))

    @property
    def BIC_(self) -> float:
        return bic(self.log_likelihood_, len(self._places), self._n_examples)

    @cached_property
    def concordance_index_(self) -> float:
        """Harrell's C, allowing for entry and weights. It needs right censoring."""
        if self._censoring != "right":
            raise AttributeError(f"There is no concordance for {self._censoring}-censored data.")
        return np.float64(fitted_concordance(self._record.estimate, error=False).estimate)

    @np.errstate(all="ignore")
    def score(self, df: pd.DataFrame, scoring_method: str = "log_likelihood") -> float:
        """The mean log-likelihood of the rows of `df`, or their concordance."""
        observed, x = self._read_held_out(df, scoring_method)
        if scoring_method == "log_likelihood":
            terms = self._model_of(x).log_likelihoods(observed.outcome())
            return np.average(terms, weights=observed.weights)
        if self._censoring != "right":
            raise not_offered(f"concordance for {self._censoring} censoring", "Use the likelihood.")
        return self._concordance_of(observed, x)

    def plot(
        self, columns: Any = None, parameter: Any = None, ax: "Axes | None" = None, **style: Any
    ) -> "Axes":
        """A forest plot of the coefficients; `parameter` keeps those of one."""
        from survcpm.lifelines.regression.plots import choose, forest

        keys, (coef, se) = self._index.tolist(), self._coefficients
        shown = np.array(sorted(range(len(keys)), key=lambda j: (keys[j][0], coef[j])))
        if columns is not None:
            shown = choose([key[1] for key in keys], columns)
        labels = [f"{name}: {own}" for own, name in keys]
        if parameter is not None:
            shown = shown[np.isin(shown, choose([key[0] for key in keys], parameter))]
            labels = [name for _, name in keys]
        labels = [labels[j] for j in shown]
        axis = "log(accelerated failure rate)"
        return forest(labels, coef[shown], se[shown], self.alpha, axis, False, ax, style)

    def plot_partial_effects_on_outcome(
        self, covariates: Any, values: Any, plot_baseline: bool = True, times: Any = None,
        y: str = "survival_function", ax: "Axes | None" = None, **kwargs: Any,
    ) -> "Axes":  # fmt: skip
        """A curve for each of `values`, with the other covariates at their medians."""
        import matplotlib.pyplot as plt

        from survcpm.lifelines.regression.plots import partial_effects

        if y not in ("survival_function", "cumulative_hazard", "hazard"):
            raise ValueError(
                f"y={y!r} is not 'survival_function', 'cumulative_hazard' or 'hazard'."
            )
        predict = partial(getattr(self, f"predict_{y}"), times=times)
        baseline, style = "baseline" if plot_baseline else None, kwargs | {"ax": ax or plt.gca()}
        return partial_effects(
            predict, self._record.central_row(), covariates, values, baseline, style
        )

    def _fit(
        self, df: pd.DataFrame, roles: Roles, ancillary: Any, fit_intercept: bool | None,
        timeline: Any, formula: str | None, options: Options,
    ) -> Self:  # fmt: skip
        refuse_ancillary(ancillary)
        observed = roles.read(df, positive=True)
        timeline = None if timeline is None else read_times(timeline)
        intercept = bool(
            formula or (self.fit_intercept if fit_intercept is None else fit_intercept)
        )
        model = Model("aft", LINKS[self._link], "log")
        terms = Terms.of(df, formula, (), roles.used)
        self._run(df, observed, terms, model, replace(options, intercept=intercept))
        self._censoring, self._timeline = roles.censoring, timeline
        self.event_col, self.weights_col, self.entry_col = roles.event, roles.weights, roles.entry
        for name in ("duration_col", "lower_bound_col", "upper_bound_col"):
            vars(self).pop(name, None)
        if roles.censoring == "interval":
            self.lower_bound_col, self.upper_bound_col = roles.duration, roles.upper
            self.event_col = _ADDED_EVENT if roles.event is None else roles.event
        else:
            self.duration_col = roles.duration
        return self

    @cached_property
    def _places(self) -> list[int]:
        """Where each row of the tables is among the native Intercept, slopes and log scale."""
        slopes = [j + 1 for j in self._record.order]
        first = [0] * self._record.options.intercept
        location = first + slopes if self._record.terms.written else slopes + first
        return [*location, len(slopes) + 1]

    @cached_property
    def _index(self) -> pd.Index:
        record, size = self._record, len(self._places)
        named = dict(zip((j + 1 for j in record.order), record.names, strict=True))
        labels = [named.get(place, "Intercept") for place in self._places]
        codes, levels = pd.factorize(np.fromiter(labels, object))
        return pd.MultiIndex(
            [list(self._parameters), levels.tolist()],
            [[0] * (size - 1) + [1], codes.tolist()],
            names=["param", "covariate"],
            verify_integrity=False,
        )

    def _table(self, robust: bool) -> tuple[Floats, Floats]:
        fitted = self._record.fitted
        if robust != fitted.estimate.robust:
            fitted = replace(fitted, estimate=replace(fitted.estimate, robust=robust))
        _, values, covariance = location_scale_terms(fitted)
        places, signs = self._places, np.ones(len(self._places))
        signs[-1] = self._power
        return values[places] * signs, covariance[np.ix_(places, places)] * np.outer(signs, signs)

    @cached_property
    def _coefficients(self) -> tuple[Floats, Floats]:
        values, covariance = self._table(self._record.estimate.robust)
        return values + 0.0, root(covariance.diagonal())

    @cached_property
    def _model_covariance(self) -> Floats:
        return self._table(False)[1]

    @property
    def _norm_std(self) -> "pd.Series[float]":
        spreads = np.ones(len(self._record.order) + 2)
        spreads[1:-1][self._record.order] = self._spreads
        return self._series(spreads[self._places], None)

    @cached_property
    def _null_log_likelihood(self) -> float:
        if self._record.options.intercept:
            return super()._null_log_likelihood
        bare = self._record.estimate.solution.problem.with_columns([])
        null = estimate_located(bare, Shrinkage(np.zeros(1), np.zeros(1)), np.empty(0))
        return null.solution.log_likelihood

    def _column(self, values: Any, name: Any, default: Any = None) -> "pd.Series[Any]":
        index = self._record.observed.index
        return pd.Series(values, index, name=default if name is None else name, copy=True)

    def _facts(self, decimals: int) -> Facts:
        observed = self._record.observed
        roles, interval = observed.roles, self._censoring == "interval"
        return [
            ("lower bound col" if interval else "duration col", quoted(roles.duration)),
            ("upper bound col", quoted(roles.upper)),
            ("event col", quoted(self.event_col)),
            ("weights col", quoted(roles.weights)),
            ("entry col", quoted(roles.entry)),
            ("penalizer", np.any(self.penalizer) and str(self.penalizer)),
            ("robust variance", self.robust),
            ("number of observations", f"{observed.counts.sum():g}"),
            ("number of events observed", f"{observed.counts @ observed.event:g}"),
            ("log-likelihood", f"{self.log_likelihood_:.{decimals}f}"),
        ]

    def _measures(self) -> Facts:
        ranked = [("Concordance", self.concordance_index_)] if self._censoring == "right" else []
        return [*ranked, ("AIC", self.AIC_)]


class WeibullAFTFitter(AFTFitter):
    """S(t) = exp(-(t / λ)^ρ), with log λ linear in the covariates."""

    _link, _parameters, _power = "loglog", ("lambda_", "rho_"), -1


class LogNormalAFTFitter(AFTFitter):
    """log T is normal with the standard deviation σ, and a mean μ linear in the covariates."""

    _link, _parameters, _power = "probit", ("mu_", "sigma_"), 1


class LogLogisticAFTFitter(AFTFitter):
    """S(t) = 1 / (1 + (t / α)^β), with log α linear in the covariates."""

    _link, _parameters, _power = "logit", ("alpha_", "beta_"), -1

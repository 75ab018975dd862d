"""What the Cox and accelerated failure time fitters share: the fit, its tables and its summary."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from survcpm import errors
from survcpm.arrays import Floats
from survcpm.estimation.problem import Problem
from survcpm.inference.estimate import Estimate
from survcpm.inference.held_out import held_out_concordance
from survcpm.inputs.messages import name_values
from survcpm.inputs.rows import Scaling
from survcpm.inputs.timeline import make_timeline
from survcpm.lifelines.base import BaseFitter
from survcpm.lifelines.checks import as_numbers, not_offered, warn_if_fractional
from survcpm.lifelines.exceptions import ConvergenceError, ConvergenceWarning
from survcpm.lifelines.printing import Facts, Printout, coefficient_table, surprisal, z_of
from survcpm.lifelines.regression.arguments import Options
from survcpm.lifelines.regression.data import Observed, read_clusters
from survcpm.lifelines.regression.record import Record
from survcpm.lifelines.regression.terms import Terms
from survcpm.lifelines.statistical_result import StatisticalResult
from survcpm.likelihoods.shrinkage import Shrinkage
from survcpm.models.penalties import Ridge, checked_number
from survcpm.models.problems import pose_problem
from survcpm.models.regression import fitted_of
from survcpm.results.fit import Fit
from survcpm.results.fitted import Model


@dataclass(frozen=True)
class _Penalizer:
    """What the native summary says of lifelines' penalty."""

    strength: str
    l1_ratio: float
    intercept: bool

    def __str__(self) -> str:
        text = f"lifelines' penalizer {self.strength}, l1_ratio {self.l1_ratio:g}"
        return text if self.intercept else f"{text}; no intercept"


class RegressionFitter(BaseFitter, ABC):
    """The base of the regression fitters. What a fit does not need is computed when first read."""

    robust: bool

    def __init__(self, alpha: float, penalizer: Any, l1_ratio: float, label: str | None) -> None:
        super().__init__(alpha, label)
        self.penalizer, self.l1_ratio = penalizer, l1_ratio

    @cached_property
    def _record(self) -> Record:
        raise AttributeError("Must call `fit` first.")

    @property
    def native_(self) -> Fit:
        """The same fit, with the native interface."""
        return Fit(self._record.fitted)

    @property
    def params_(self) -> "pd.Series[float]":
        return self._series(self._coefficients[0], "coef")

    @property
    def standard_errors_(self) -> "pd.Series[float]":
        return self._series(self._coefficients[1], "se")

    @property
    def hazard_ratios_(self) -> "pd.Series[float]":
        with np.errstate(over="ignore"):
            return self._series(np.exp(self._coefficients[0]), "exp(coef)")

    @property
    def variance_matrix_(self) -> pd.DataFrame:
        """The inverse of the information. As in lifelines, `robust` does not change it."""
        return pd.DataFrame(
            self._model_covariance, self._index.view(), self._index.view(), copy=True
        )

    @property
    def confidence_intervals_(self) -> pd.DataFrame:
        (coef, se), level = self._coefficients, f"{100 * (1 - self.alpha):g}%"
        limits = coef[:, None] + z_of(self.alpha) * se[:, None] * [-1, 1]
        return pd.DataFrame(
            limits, self._index.view(), [f"{level} lower-bound", f"{level} upper-bound"]
        )

    @property
    def summary(self) -> pd.DataFrame:
        """The coefficients with their errors, limits and tests."""
        return coefficient_table(*self._coefficients, self._index.view(), self.alpha)

    @property
    def log_likelihood_(self) -> float:
        """As in lifelines, the penalty is subtracted."""
        return np.float64(self._record.estimate.solution.objective)

    def log_likelihood_ratio_test(self) -> StatisticalResult:
        """Test the model against the one with no covariates."""
        statistic = max(2 * (self.log_likelihood_ - self._null_log_likelihood), 0.0)
        df = len(self._record.names)
        statistic, p = (statistic, float(special.chdtrc(df, statistic))) if df else (0.0, np.nan)
        return self._ratio_test(p, statistic, df)

    def print_summary(
        self, decimals: int = 2, style: str | None = None, columns: Any = None, **kwargs: Any
    ) -> None:
        """Print the fit, as ``ascii``, ``html`` or ``latex``. Keywords are printed as notes."""
        test = self.log_likelihood_ratio_test()
        footers = [
            *self._measures(),
            (
                "log-likelihood ratio test",
                f"{test.test_statistic:.{decimals}f} on {test.degrees_freedom} df",
            ),
            ("-log2(p) of ll-ratio test", float(surprisal(test.p_value))),
        ]
        run_at = ("time fit was run", f"{self._record.run_at:%Y-%m-%d %H:%M:%S} UTC")
        headers = [(name, value) for name, value in (*self._facts(decimals), run_at) if value]
        model = f"lifelines.{type(self).__name__}"
        Printout(
            repr(self),
            headers,
            self.summary,
            footers,
            decimals,
            columns,
            kwargs,
            model,
            self._width,
        ).show(style)

    def plot_covariate_groups(self, *args: Any, **kwargs: Any) -> Any:
        """The former name of `plot_partial_effects_on_outcome`."""
        return self.plot_partial_effects_on_outcome(*args, **kwargs)

    def plot_partial_effects_on_outcome(self, *args: Any, **kwargs: Any) -> Any:
        raise not_offered("curves from this fitter", "Use .native_.predict(rows).plot().")

    def fit_right_censoring(self, *args: Any, **kwargs: Any) -> Self:
        """The same as `fit`."""
        return self.fit(*args, **kwargs)

    fit: Callable[..., Any]
    _sorts_names = False
    _width = 25

    @property
    @abstractmethod
    def _index(self) -> pd.Index: ...

    @property
    @abstractmethod
    def _coefficients(self) -> tuple[Floats, Floats]:
        """Estimates and errors, in the order of `_index`."""

    @property
    @abstractmethod
    def _model_covariance(self) -> Floats: ...

    @abstractmethod
    def _estimate(
        self,
        problem: Problem,
        scaling: Scaling,
        names: list[Any],
        order: list[int],
        options: Options,
    ) -> Estimate:
        """Solve, with lifelines' own penalty in place of the problem's."""

    @abstractmethod
    def _facts(self, decimals: int) -> Facts:
        """The lines above the printed table; those with an empty value are left out."""

    @abstractmethod
    def _measures(self) -> Facts: ...

    @abstractmethod
    def _ratio_test(self, p: float, statistic: float, df: int) -> StatisticalResult: ...

    @property
    def _null_log_likelihood(self) -> float:
        return self._record.estimate.null_solution.log_likelihood

    @property
    def _ll_null_(self) -> float:
        """Private in lifelines, but scripts read it for a pseudo R². So is the next."""
        return np.float64(self._null_log_likelihood)

    def _compute_p_values(self) -> Floats:
        return self.summary["p"].to_numpy(copy=True)

    @property
    def _n_examples(self) -> int:
        return len(self._record.observed.index)

    @property
    def _spreads(self) -> Floats:
        """The covariates' sample standard deviations, without weights."""
        fitted = self._record.fitted
        spreads = fitted.estimate.solution.problem.rows.x.std(axis=1, ddof=1)
        return (spreads * fitted.scaling.scales)[self._record.order]

    def _series(self, values: Floats, name: str | None) -> "pd.Series[float]":
        return pd.Series(np.array(values), self._index.view(), name=name, copy=False)

    def _run(
        self,
        df: pd.DataFrame,
        observed: Observed,
        terms: Terms,
        model: Model,
        options: Options,
    ) -> None:
        """Fit, and only then forget the last fit."""
        options.check()
        observed.roles.refuse_as_covariates(terms.labels)
        table, clusters = terms.table(df), read_clusters(df, observed.roles.cluster)
        if not (options.robust or clusters):
            warn_if_fractional(observed.weights, "Pass robust=True.")
        if observed.is_one_sided:
            raise ConvergenceError(
                "There are no events to fit: every row is censored on the same side. Check how "
                "the outcome is coded."
            )
        penalty = self._described_penalty(options)
        try:
            sample = observed.sample(terms, table, clusters)
            names, order = terms.names(sample.design.encoder, by_name=self._sorts_names)
            # Any penalty lets redundant columns through; `_estimate` puts its own in its place.
            relaxed = replace(model, penalty=Ridge(1.0)) if penalty else model
            problem, scaling = pose_problem(sample, relaxed)
            estimate = self._estimate(problem, scaling, names, order, options)
        except (errors.DataError, errors.ConvergenceError) as error:
            raise ConvergenceError(f"Convergence halted. {error}") from None
        robust, codes = bool(options.robust or clusters), clusters.codes if clusters else None
        estimate = replace(estimate, robust=robust, clusters=codes)
        fitted = fitted_of(sample, replace(model, penalty=penalty), scaling, estimate)
        if estimate.solution.separation is not None:
            finite = np.isfinite(fitted.coefficients[order])
            infinite = name_values([n for n, ok in zip(names, finite, strict=True) if not ok], 20)
            errors.warn(
                f"Complete separation: no finite estimate exists for {infinite}, as when a group "
                "has no events. It is given as ±inf, or nan if even its sign is open, and all else "
                "takes its limit. For a finite estimate, merge sparse levels or set a penalizer.",
                ConvergenceWarning,
            )
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                del vars(self)[name]
        self._record = Record(fitted, observed, terms, names, order, datetime.now(UTC))
        self.robust = options.robust
        if options.show_progress:
            print(f"Convergence success after {estimate.solution.steps} iterations.")

    def _described_penalty(self, options: Options) -> "_Penalizer | None":
        if self._strengths().any() or not options.intercept:
            return _Penalizer(str(self.penalizer), self.l1_ratio, options.intercept)
        return None

    def _strengths(self) -> Floats:
        given = as_numbers(self.penalizer, "penalizer")
        if not ((given >= 0) & (given <= 1e20)).all():
            raise ValueError(f"penalizer={self.penalizer!r} must be from 0 to 1e20.")
        return given

    def _shrinkage(self, count: float, spreads: Floats, order: Sequence[int]) -> Shrinkage:
        """count × penalizer, on coefficients times their `spreads`; `order` gives their places."""
        given = self._strengths()
        if len(given) not in (1, len(order)):
            raise ValueError(
                f"penalizer has {len(given)} values. Give one, or one for each of the "
                f"{len(order)} penalised coefficients."
            )
        share, strengths = checked_number("l1_ratio", self.l1_ratio, 1.0), np.empty(len(order))
        strengths[list(order)] = count * given
        return Shrinkage(strengths * share * spreads, strengths * (1 - share) * spreads**2)

    def _encode(self, X: Any, named: bool = False) -> tuple[Floats, pd.Index]:
        """Most of lifelines' predictions keep the rows' labels, but not the name of these."""
        record = self._record
        if self._sorts_names and not isinstance(X, pd.DataFrame | pd.Series):
            raise TypeError(
                "Pass a DataFrame: this model sorts its covariates by name, so the columns of an "
                "array could be mistaken for one another."
            )
        x, index = record.terms.encode(record.fitted, X, record.order)
        if named or list(index.names) == [None]:
            return x, index
        return x, index.to_flat_index().rename(None)

    def _read_held_out(self, df: pd.DataFrame, scoring_method: str) -> tuple[Observed, Floats]:
        if scoring_method not in ("log_likelihood", "concordance_index"):
            raise NotImplementedError(
                f"scoring_method={scoring_method!r} is not 'log_likelihood' or 'concordance_index'."
            )
        record = self._record
        observed = record.observed.roles.read(df, positive=not record.fitted.model.is_partial)
        x = self._encode(df)[0]
        if not np.isfinite(x).all():
            record.terms.table(df)  # Names the column and the rows.
        return observed, x

    def _concordance_of(self, observed: Observed, x: Floats) -> float:
        timeline = make_timeline(observed.outcome())
        found = held_out_concordance(self._record.estimate, timeline, x, observed.weights)
        if np.isnan(found):
            raise ZeroDivisionError("No admissible pairs in the dataset.")
        return np.float64(found)


def quoted(label: Any) -> str:
    """A column's name as the summary prints it; empty for no column."""
    return "" if label is None else f"'{label}'"

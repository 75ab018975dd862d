"""What the Cox and accelerated failure time fitters share: the fit, its tables and its summary."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.inference.criteria import ratio_test
from survcpm.inference.held_out import held_out_concordance
from survcpm.inference.wald import wald_limits
from survcpm.inputs.timeline import make_timeline
from survcpm.lifelines.base import BaseFitter
from survcpm.lifelines.checks import (
    as_column,
    not_offered,
    open_alpha,
)
from survcpm.lifelines.printing import Facts, Printout, coefficient_table, surprisal
from survcpm.lifelines.regression.arguments import Options, read_times
from survcpm.lifelines.regression.data import Observed
from survcpm.lifelines.regression.penalizer import Penalizer
from survcpm.lifelines.regression.record import Record
from survcpm.lifelines.regression.terms import Terms
from survcpm.lifelines.statistical_result import StatisticalResult
from survcpm.results.fit import Fit
from survcpm.results.fitted import Model
from survcpm.results.frames import frame_of, index_of
from survcpm.results.text import percent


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
        limits, level = (
            wald_limits(*self._coefficients, open_alpha(self.alpha)),
            percent(self.alpha),
        )
        names = index_of((f"{level} lower-bound", f"{level} upper-bound"))
        return frame_of(names, [np.array(limits)], self._index.view())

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
        df = len(self._record.names)
        statistic, p = ratio_test(self.log_likelihood_, self._null_log_likelihood, df)
        notes = {"degrees_freedom": df, "null_distribution": "chi squared"}
        return self._ratio_result(p, statistic, "log-likelihood ratio test", notes)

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

    def compute_followup_hazard_ratios(
        self, training_df: pd.DataFrame, followup_times: Any
    ) -> pd.DataFrame:
        """The `hazard_ratios_` that follow-up only until each of these times would have given."""
        if self._censoring != "right":
            raise not_offered("this for left or interval censoring", "Refit the shortened rows.")
        observed, ends = self._read_outcome(training_df), read_times(followup_times)
        ratios = [self._refitted(*observed.until(end, training_df)).hazard_ratios_ for end in ends]
        return pd.DataFrame(ratios, as_column(followup_times, "followup_times"))

    def compute_residuals(self, *args: Any, **kwargs: Any) -> Any:
        raise not_offered("residuals of this fitter", "Use .native_.residuals(kind).")

    def check_assumptions(self, *args: Any, **kwargs: Any) -> Any:
        raise not_offered("these checks for this fitter", "Use .native_.check_parallelism().")

    def plot_covariate_groups(self, *args: Any, **kwargs: Any) -> Any:
        """The former name of `plot_partial_effects_on_outcome`."""
        return self.plot_partial_effects_on_outcome(*args, **kwargs)

    def plot_partial_effects_on_outcome(self, *args: Any, **kwargs: Any) -> Any:
        raise not_offered("curves from this fitter", "Use .native_.predict(rows).plot().")

    def fit_right_censoring(self, *args: Any, **kwargs: Any) -> Self:
        """The same as `fit`."""
        return self.fit(*args, **kwargs)

    fit: Callable[..., Any]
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
    def _facts(self, decimals: int) -> Facts:
        """The lines above the printed table; those with an empty value are left out."""

    @abstractmethod
    def _measures(self) -> Facts: ...

    def _ratio_result(
        self, p: float, statistic: float, title: str, notes: Any
    ) -> StatisticalResult:
        """Each of lifelines' fitters lays the test out in its own way."""
        return StatisticalResult(p, statistic, test_name=title, **notes)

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
        record = self._record
        return (record.rows.x.std(axis=1, ddof=1) * record.fitted.scaling.scales)[record.order]

    def _series(self, values: Floats, name: str | None) -> "pd.Series[float]":
        return pd.Series(np.array(values), self._index.view(), name=name, copy=False)

    def _run(
        self, df: pd.DataFrame, observed: Observed, terms: Terms, model: Model, options: Options
    ) -> None:
        """Fit, and only then forget the last fit."""
        penalty = Penalizer.read(self.penalizer, self.l1_ratio, options.intercept)
        record = Record.fit(df, observed, terms, model, options, penalty)
        self._forget()
        self._record, self.robust = record, options.robust
        if options.show_progress:
            print(f"Convergence success after {record.estimate.solution.steps} iterations.")

    def _refitted(self, df: pd.DataFrame, observed: Observed) -> Self:
        twin, record = copy(self), self._record
        model = replace(record.fitted.model, penalty=None)
        twin._run(df, observed, record.terms, model, replace(record.options, show_progress=False))
        return twin

    def _encode(self, X: Any, named: bool = False) -> tuple[Floats, pd.Index]:
        """Most of lifelines' predictions keep the rows' labels, but not the name of these."""
        record = self._record
        if not record.fitted.model.is_partial and not isinstance(X, pd.DataFrame | pd.Series):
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
        observed, x = self._read_outcome(df), self._encode(df)[0]
        if not np.isfinite(x).all():
            self._record.terms.table(df)  # Names the column and the rows.
        return observed, x

    def _read_outcome(self, df: pd.DataFrame) -> Observed:
        record = self._record
        return record.observed.roles.read(df, positive=not record.fitted.model.is_partial)

    def _concordance_of(self, observed: Observed, x: Floats) -> float:
        timeline = make_timeline(observed.outcome())
        found = held_out_concordance(self._record.estimate, timeline, x, observed.weights)
        if np.isnan(found):
            raise ZeroDivisionError("No admissible pairs in the dataset.")
        return np.float64(found)


def quoted(label: Any) -> str:
    """A column's name as the summary prints it; empty for no column."""
    return "" if label is None else f"'{label}'"

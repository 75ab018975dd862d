"""What the two Cox fitters share: Efron's slopes, with Breslow's baseline at the columns' means."""

from abc import abstractmethod
from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.inference.breslow import JoinedHazards, with_breslow_hazards
from survcpm.inference.criteria import aic
from survcpm.inference.estimate import Estimate
from survcpm.inference.held_out import predictor
from survcpm.lifelines.regression.arguments import Options
from survcpm.lifelines.regression.data import Observed
from survcpm.lifelines.regression.fitter import RegressionFitter
from survcpm.lifelines.regression.terms import Terms
from survcpm.likelihoods.links import LINKS
from survcpm.results.fitted import Model
from survcpm.results.frames import index_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class CoxFitter(RegressionFitter):
    """The base of `CoxPHFitter` and `CoxTimeVaryingFitter`."""

    _fit_strata: Any = None

    @property
    def strata(self) -> Any:
        """Those given to the last `fit`, or else the constructor's."""
        return self._own_strata if self._fit_strata is None else self._fit_strata

    @strata.setter
    def strata(self, strata: Any) -> None:
        self._own_strata, self._fit_strata = _one_or_list(strata), None

    @property
    def AIC_partial_(self) -> float:
        return aic(self.log_likelihood_, len(self._record.names))

    def predict_log_partial_hazard(self, X: Any) -> "pd.Series[float]":
        """(x - the training means)·β for each row."""
        values, index = self._log_partial_hazard(X)
        return pd.Series(values, index, copy=False)

    def predict_partial_hazard(self, X: Any) -> "pd.Series[float]":
        """Each row's hazard ratio against the training means."""
        values, index = self._log_partial_hazard(X)
        with np.errstate(over="ignore"):
            return pd.Series(np.exp(values), index, copy=False)

    def _log_partial_hazard(self, X: Any) -> tuple[Floats, pd.Index]:
        x, index = self._encode(X)
        x -= self._means
        return 0.0 - predictor(self._record.estimate, x), index

    def _forest(self, columns: Any, ratios: bool, ax: "Axes | None", style: Any) -> "Axes":
        from survcpm.lifelines.regression.plots import choose, forest

        names, (coef, se) = self._record.names, self._coefficients
        shown = np.argsort(coef) if columns is None else choose(names, columns)[::-1]
        labels, axis = [names[j] for j in shown], "HR" if ratios else "log(HR)"
        return forest(labels, coef[shown], se[shown], self.alpha, axis, ratios, ax, style)

    def _fit_cox(
        self, df: pd.DataFrame, observed: Observed, formula: str | None, strata: Any,
        options: Options, unused: Hashable = None,
    ) -> None:  # fmt: skip
        strata = _one_or_list(strata)
        chosen = self._own_strata if strata is None else strata
        listed = [] if chosen is None else chosen if isinstance(chosen, list) else [chosen]
        terms = Terms.of(df, formula, listed, [*observed.roles.used, unused])
        model = Model("cox", LINKS["loglog"], method="efron")
        self._run(df, observed, terms, model, options)
        self._fit_strata, self.formula = strata, formula

    @cached_property
    def _index(self) -> pd.Index:
        names = self._record.names
        if all(isinstance(name, str) for name in names):
            return index_of(tuple(names), "covariate")
        return pd.Index(names, dtype=object, name="covariate", tupleize_cols=False)

    @cached_property
    def _coefficients(self) -> tuple[Floats, Floats]:
        fitted, order = self._record.fitted, self._record.order
        return fitted.coefficients[order], fitted.errors[order]

    @cached_property
    def _model_covariance(self) -> Floats:
        fitted, order = self._record.fitted, self._record.order
        covariance = Estimate(fitted.estimate.solution).slope_covariance
        return (covariance * np.outer(fitted.units, fitted.units))[np.ix_(order, order)]

    @cached_property
    def _means(self) -> Floats:
        """The standardised columns' unweighted means, of shape (p, 1)."""
        rows = self._record.rows
        if rows.weights is None:
            return np.zeros((rows.n_columns, 1))
        return rows.x.mean(axis=1, keepdims=True)

    @property
    def _norm_mean(self) -> "pd.Series[float]":
        scaling = self._record.fitted.scaling
        means = scaling.centres + scaling.scales * self._means[:, 0]
        return self._series(means[self._record.order], None)

    @property
    def _norm_std(self) -> "pd.Series[float]":
        return self._series(self._spreads, None)

    @cached_property
    def _breslow(self) -> Estimate:
        return with_breslow_hazards(self._record.estimate)

    @property
    @abstractmethod
    def _knots(self) -> Floats:
        """The times at which the baselines are given."""

    @cached_property
    def _baselines(self) -> Floats:
        """The cumulative hazard at the means: (knots, strata)."""
        count = self._record.rows.timeline.n_strata
        x = self._means.repeat(count, axis=1)
        return JoinedHazards(self._breslow, self._knots, x, np.arange(count)).at(self._knots).T

    def _baseline_frame(self, values: Floats, name: str) -> pd.DataFrame:
        record = self._record
        names = (
            record.terms.stratum_labels(record.fitted.encoder) if record.terms.strata else [name]
        )
        columns = pd.Index(names, tupleize_cols=False)
        return pd.DataFrame(values, self._knots.copy(), columns, copy=True)

    @cached_property
    def baseline_survival_(self) -> pd.DataFrame:
        return self._baseline_frame(np.exp(-self._baselines), "baseline survival")


def _one_or_list(strata: Any) -> Any:
    if strata is None or np.ndim(strata) == 0:
        return strata
    listed = list(strata)
    return listed if len(listed) > 1 else next(iter(listed), None)

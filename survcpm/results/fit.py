"""`Fit`: a fitted regression."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.inference import criteria
from survcpm.inference.wald import wald_p
from survcpm.results import effects, summary
from survcpm.results.diagnostics import DiagnosticMethods
from survcpm.results.distributions import Distributions
from survcpm.results.fitted import Fitted
from survcpm.results.hypotheses import HypothesisMethods
from survcpm.results.intercepts import intercepts
from survcpm.results.location_scale import location_scale
from survcpm.results.random_intercept import RandomMethods
from survcpm.results.resampling import ResamplingMethods
from survcpm.results.sampling import SamplingMethods
from survcpm.results.text import Summary


@dataclass(frozen=True, eq=False, repr=False)
class Fit(HypothesisMethods, DiagnosticMethods, RandomMethods, ResamplingMethods, SamplingMethods):
    """The result of `cpm`, `aft` or `cox`. It is immutable, and shares nothing with the data."""

    _fitted: Fitted

    @property
    def params(self) -> "pd.Series[float]":
        """The coefficients: log hazard ratios for `cox`; otherwise positive means larger Y.

        One with no finite estimate is ±inf, or NaN if even its sign is open.
        """
        return self._series(self._fitted.coefficients, "params")

    @property
    def bse(self) -> "pd.Series[float]":
        """Their standard errors, from the observed information or the sandwich."""
        return self._series(self._fitted.errors, "bse")

    @property
    def pvalues(self) -> "pd.Series[float]":
        """Two-sided p-values of Wald's test for each coefficient."""
        return self._series(wald_p(self._fitted.coefficients, self._fitted.errors), "pvalues")

    def cov_params(self) -> pd.DataFrame:
        """The covariance of the coefficients."""
        fitted = self._fitted
        covariance = fitted.estimate.slope_covariance * fitted.units * fitted.units[:, None]
        return pd.DataFrame(covariance, fitted.names.view(), fitted.names.view())

    @property
    def llf(self) -> float:
        """The log-likelihood, with every constant and without any penalty."""
        return self._fitted.estimate.solution.log_likelihood

    @property
    def llnull(self) -> float:
        """The log-likelihood with no covariates. Strata, offset and random intercept stay."""
        return self._fitted.estimate.null_solution.log_likelihood

    @property
    def aic(self) -> float:
        """-2 llf + 2 × the number of parameters, the baseline's included."""
        return criteria.aic(self.llf, self._fitted.estimate.n_parameters)

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return self._fitted.description.nobs

    @property
    def n_events(self) -> int:
        """The number of rows used that are not right-censored."""
        return self._fitted.description.n_events

    @property
    def dropped(self) -> pd.Index:
        """The labels of the rows left out for a missing value."""
        return self._fitted.description.dropped.view()

    @property
    def method(self) -> str:
        """Which likelihood was maximised: "full", "efron" or "breslow"."""
        return self._fitted.model.method

    @property
    def link(self) -> str:
        return self._fitted.model.link.name

    @property
    def formula(self) -> str:
        return self._fitted.description.formula

    @property
    def intercepts(self) -> "pd.Series[float]":
        """α_y of P(Y ≥ y) = F(α_y + xβ) at x = 0, for every value but the lowest.

        When the last time is censored, what lies beyond it is the value `inf`.
        """
        return intercepts(self._fitted, as_thresholds=False)

    @property
    def thresholds(self) -> "pd.Series[float]":
        """θ_y of P(Y ≤ y) = G(θ_y - xβ), for every value but the highest, as R's polr prints."""
        return intercepts(self._fitted, as_thresholds=True)

    def effects(
        self, per: Mapping[str, float] | None = None, *, alpha: float = 0.05
    ) -> pd.DataFrame:
        """Hazard, odds or time ratios by term: `estimate`, `lower`, `upper` and `p`.

        The name of the columns' axis says which ratio it is; the free probit and cauchit models
        give shifts. `per={"age": 10}` sets a unit. A spline compares its upper quartile with its
        lower. `attrs["comparisons"]` holds each comparison in words.
        """
        return effects.effects(self._fitted, per, alpha)

    def location_scale(self) -> pd.DataFrame:
        """For a linear or log baseline, the form of R's survreg: `estimate` and `se`.

        Y, or log Y, is Intercept + x·coefficients + exp(log_scale) × an error.
        """
        return location_scale(self._fitted)

    def predict(self, newdata: Any, *, marginal: bool = False) -> Distributions:
        """The distribution of the outcome for each row of `newdata`; groups are row positions.

        A random intercept is set to 0, or with `marginal` averaged over: that gives the
        distribution in the population, or for a row from a new cluster.
        """
        fitted, kind = self._fitted, "Predictions"
        if fitted.model.random is not None:
            kind = (
                "Population-averaged predictions" if marginal else "Predictions at an effect of 0"
            )
        title = f"{kind} from: {summary.title_of(fitted)}"
        curves = fitted.curves(newdata, marginal=marginal)
        return Distributions(curves, None, fitted.description, title, self._llf)

    def standardize(self, column: str, values: Sequence[Any] | None = None) -> Distributions:
        """Covariate-adjusted distributions: the fitted rows' average, at each level of `column`.

        Every row is given each level, or each of `values`, in turn. The errors include the
        sampling of the rows. With start-stop data the average is over rows, not patients. A
        random intercept is averaged over too.
        """
        from survcpm.results.standardize import standardized_curves

        fitted = self._fitted
        curves, levels = standardized_curves(fitted, column, values)
        title = f"Averages over the fitted rows, from: {summary.title_of(fitted)}"
        return Distributions(
            curves, levels, fitted.description, title, self._llf, group_name=column
        )

    def save(self, path: "str | PathLike[str]", *, rows: bool = False) -> None:
        """Write the fit to a file that `survcpm.load` reads. It holds no pickle.

        By default it has no row labels and no covariate rows, though a free baseline lists the
        event times. It then summarises and predicts. `rows=True` keeps the rows too, which limits
        on predictions, tests and diagnostics need.
        """
        from survcpm.results.saving import save

        save(self._fitted, path, rows)

    def summary(self, alpha: float = 0.05) -> Summary:
        """What was fitted, to which rows, and the effects. Print it, or show it in a notebook."""
        return summary.summarise(self._fitted, alpha, self.aic)

    def __repr__(self) -> str:
        return f"<Fit: {summary.title_of(self._fitted)}: {self.formula}>"

    def _llf(self) -> float:
        return self.llf

    def _series(self, values: Floats, name: str) -> "pd.Series[float]":
        return pd.Series(np.array(values), self._fitted.names.view(), name=name, copy=False)

"""`Posterior`: draws from the posterior distribution of a fitted model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.errors import ConvergenceError
from survcpm.inference.draw_reading import summarise_draws
from survcpm.inference.drawn_curves import DrawnAverages, DrawnCurves, DrawnPredictions, Settings
from survcpm.inference.sampling import Draws, bayes_library
from survcpm.inference.wald import critical_value
from survcpm.inputs.prior import Prior
from survcpm.inputs.settings import settings_contrast
from survcpm.results import posterior_summary
from survcpm.results.fitted import Fitted
from survcpm.results.posterior_distributions import PosteriorDistributions, with_benefit
from survcpm.results.standardize import chosen_levels, repeated
from survcpm.results.summary import title_of
from survcpm.results.text import Summary

_COLUMNS = ["estimate", "se", "lower", "upper", "p", "p_above", "p_below"]


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """The result of `Fit.sample`.

    If the chains have not mixed, everything but `diagnostics`, `divergences` and `to_arviz`
    raises `ConvergenceError`.

    Attributes
    ----------
    benefit : {"higher", "lower", None}
        Which values of the outcome are better, for `p_benefit`.
    """

    _fitted: Fitted
    _draws: Draws
    prior: Prior
    benefit: str | None

    @property
    def seed(self) -> int:
        """The seed that gives these draws again."""
        return self._draws.seed

    @property
    def params(self) -> pd.DataFrame:
        """The coefficients as `Fit.params` has them: one row for each draw, chain after chain."""
        return pd.DataFrame(self._coefficients(), columns=self._fitted.names.view())

    @property
    def diagnostics(self) -> pd.DataFrame:
        """`r_hat`, `ess_bulk` and `ess_tail` of each coefficient and of some of the intercepts."""
        return posterior_summary.diagnostics(self._fitted, self._draws)

    @property
    def divergences(self) -> int:
        """The number of draws whose trajectory diverged."""
        return int(self._draws.statistics["diverging"].sum())

    def coefficients(self, alpha: float = 0.05) -> pd.DataFrame:
        """Each coefficient's posterior mean, standard deviation, limits and probabilities.

        The columns are those of a readout with `versus`, here against 0.
        """
        return self._table(self._coefficients(), alpha).set_axis(self._fitted.names.view())

    def contrast(
        self, a: Mapping[str, Any], b: Mapping[str, Any], *, alpha: float = 0.05
    ) -> pd.DataFrame:
        """The same for setting `a` minus setting `b`; see `Fit.contrast`."""
        contrast = settings_contrast(self._fitted.encoder, a, b)
        return self._table(self._coefficients() @ contrast[:, None], alpha)

    def predict(self, newdata: Any) -> PosteriorDistributions:
        """The distribution of the outcome for each row of `newdata`; groups are row positions."""
        origin = self._fitted.origin_curves()
        tables = [origin.counts(stratum) for stratum in range(origin.n_groups)]
        curves = DrawnPredictions(self._mixed(), self._settings(newdata), tables)
        return self._distributions(curves, "Posterior predictions", None, None)

    def standardize(
        self, column: str, values: Sequence[Any] | None = None
    ) -> PosteriorDistributions:
        """The fitted rows' average at each level of `column`, as in `Fit.standardize`.

        Each draw weighs the rows anew, so the limits include the sampling of the rows.
        """
        fitted, draws = self._fitted, self._mixed()
        data = fitted.data()
        levels = chosen_levels(fitted, data, column, values)
        others = pd.DataFrame(data | {column: np.zeros(fitted.description.nobs)})
        kinds = others.groupby(list(others), sort=False, dropna=False, observed=True).ngroup()
        firsts = np.unique(kinds, return_index=True)[1]
        distinct = {name: own[firsts] for name, own in data.items()}
        settings = (
            self._settings(distinct | {column: repeated(level, len(firsts))}) for level in levels
        )
        weights = np.bincount(kinds, fitted.estimate.solution.problem.rows.weights).astype(float)
        curves = DrawnAverages(draws, settings, weights)
        return self._distributions(
            curves, "Posterior averages over the fitted rows", levels, column
        )

    def summary(self, alpha: float = 0.05) -> Summary:
        """The prior, the sampler's checks, and each coefficient's posterior."""
        return posterior_summary.summarise(self, self.coefficients(alpha), alpha)

    def to_arviz(self) -> Any:
        """ArviZ's InferenceData, with `params`, `intercepts` and the sampler's statistics.

        The intercepts are the α of P(Y > y) at the mean covariates, where the prior is set.
        """
        fitted, draws = self._fitted, self._draws
        variables = {"intercepts": draws.intercepts.copy()}
        if len(fitted.names):
            variables = {"params": draws.slopes * fitted.units} | variables
        cuts = posterior_summary.cut_labels(fitted, draws, np.arange(draws.density.n_cuts))
        return bayes_library("arviz").from_dict(
            {name: draws.by_chain(values) for name, values in variables.items()},
            sample_stats={name: values.copy() for name, values in draws.statistics.items()},
            coords={"term": fitted.names.tolist(), "cut": cuts},
            dims={"params": ["term"], "intercepts": ["cut"]},
        )

    def __repr__(self) -> str:
        return f"<Posterior: {len(self._draws):,} draws: {self._fitted.description.formula}>"

    def _mixed(self) -> Draws:
        if fault := posterior_summary.mixing_fault(self._fitted, self._draws):
            raise ConvergenceError(fault)
        return self._draws

    def _coefficients(self) -> Floats:
        return self._mixed().slopes * self._fitted.units

    def _table(self, values: Floats, alpha: float) -> pd.DataFrame:
        critical_value(alpha)
        frame = pd.DataFrame(summarise_draws(values.T, alpha).T, columns=_COLUMNS)
        return with_benefit(frame, self.benefit, rises_with_outcome=self._fitted.model.sign > 0)

    def _settings(self, newdata: Any) -> Settings:
        x, offset, strata = self._fitted.standardised(newdata)
        return Settings(x, np.zeros(len(x)) if offset is None else offset, strata)

    def _distributions(
        self, curves: DrawnCurves, kind: str, groups: list[Any] | None, name: str | None
    ) -> PosteriorDistributions:
        fitted = self._fitted
        return PosteriorDistributions(
            curves,
            groups,
            fitted.description,
            f"{kind}, from: {title_of(fitted)}",
            self._llf,
            benefit=self.benefit,
            group_name=name,
        )

    def _llf(self) -> float:
        return self._fitted.estimate.solution.log_likelihood

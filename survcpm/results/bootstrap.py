"""`Bootstrap`: a fit's coefficients and curves, with errors and limits from resampling."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.errors import ConvergenceError, DataError
from survcpm.estimation.problem import Problem, solve
from survcpm.inference.bootstrap import Recorder, Refit, Refits, stratum_axes
from survcpm.inference.curves import Curves
from survcpm.inference.draw_reading import summarise_draws
from survcpm.inference.resamples import Failure, count_failures
from survcpm.inference.sampling import MAX_NUMBERS
from survcpm.inference.wald import critical_value
from survcpm.inputs.messages import name_values
from survcpm.results.distributions import Distributions
from survcpm.results.fitted import Fitted
from survcpm.results.resampling_report import Run, check_run, resampler_of
from survcpm.results.standardize import repeated, standardized_curves
from survcpm.results.summary import title_of
from survcpm.results.text import Summary, Table, describe_rows, number, percent

_TREATMENT = (
    "Infinite estimates count towards the limits but not the standard errors; other failures are "
    "left out."
)


def bootstrap(fitted: Fitted, n: int, seed: int | None, n_jobs: int | None) -> "Bootstrap":
    seed, resampler = check_run(n, seed, n_jobs), resampler_of(fitted, "bootstrap()")
    if getattr(fitted.model.penalty, "l1_ratio", 0):
        raise DataError(
            "The bootstrap gives no valid limits for a lasso or elastic net, whose estimates heap "
            "at 0. validate() and calibrate() are offered; for limits, fit with sc.Ridge(lam)."
        )
    _refuse_hidden_separation(fitted, resampler.problem)
    refusal = _why_no_curves(fitted, n)
    recorder = Recorder.of(resampler, fitted.estimate, baselines=refusal is None)
    results = resampler.run(recorder, n, seed=seed, n_jobs=n_jobs, label="bootstrap")
    kept = {index: refit for index, refit in enumerate(results) if isinstance(refit, Refit)}
    failed = count_failures(results)
    failed[Failure.INFINITE] = sum(refit.infinite for refit in kept.values())
    run = Run.of(fitted, resampler, n, seed, +failed)
    run.report(len(kept), _TREATMENT)
    return Bootstrap(fitted, Refits(fitted.estimate, resampler, seed, kept), run, refusal)


def _refuse_hidden_separation(fitted: Fitted, problem: Problem) -> None:
    """Firth's estimate is finite, but a group with no events has none in any resample either."""
    if not problem.firth:
        return
    with suppress(ConvergenceError):
        slopes = solve(replace(problem, firth=False)).slopes
        if infinite := fitted.names[~np.isfinite(slopes)].tolist():
            raise DataError(
                f"Only Firth's penalty keeps {name_values(infinite, 12)} finite, and every "
                "resample is separated in the same way, so the bootstrap's limits would be far too "
                "narrow. Use conf_int(method='profile')."
            )


def _why_no_curves(fitted: Fitted, n: int) -> str | None:
    axes = stratum_axes(fitted.estimate)
    if any(axis.rough for axis in axes):
        return (
            "The bootstrap is not valid for a free curve from interval-censored data with few or "
            "no exact values. Use the fit's own predict(), whose limits are made for that, or a "
            "parametric baseline. The bootstrap's limits for the coefficients are valid."
        )
    if (steps := sum(len(axis.steps) for axis in axes if not axis.smooth)) * n > MAX_NUMBERS:
        return (
            f"{n:,} resamples of a curve with {steps:,} steps are past the limit of "
            f"{MAX_NUMBERS:,} numbers, so only coefficients were kept. Use the fit's own "
            f"predict(), n={MAX_NUMBERS // steps}, or a parametric baseline."
        )
    return None


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """The result of `Fit.bootstrap`. Estimates stay the fit's; limits are percentiles."""

    _fitted: Fitted
    _refits: Refits
    _run: Run
    _no_curves: str | None

    @property
    def params(self) -> pd.DataFrame:
        """The coefficients of each resample that has them, some perhaps infinite."""
        index = pd.Index(list(self._refits.refits), name="resample")
        return pd.DataFrame(self._coefficients, index, self._fitted.names.view(), copy=True)

    @property
    def bse(self) -> "pd.Series[float]":
        """The standard deviation of each coefficient's finite estimates."""
        return self._finite.std().rename("bse")

    def cov_params(self) -> pd.DataFrame:
        """The covariance of the coefficients, over the resamples in which all are finite."""
        return self._finite.dropna().cov()

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Percentile limits for the coefficients: `lower` and `upper`."""
        critical_value(alpha)
        lower, upper = summarise_draws(self._coefficients.T, alpha)[2:4]
        return pd.DataFrame({"lower": lower, "upper": upper}, self._fitted.names.view())

    @property
    def failures(self) -> dict[str, int]:
        """The number of resamples with no finite estimate, for each reason."""
        return self._run.failures

    @property
    def n_failed(self) -> int:
        return self._run.failed.total()

    @property
    def seed(self) -> int:
        return self._run.seed

    def predict(self, newdata: Any) -> Distributions:
        """As `Fit.predict`. Each readout, and each `versus`, is taken in every resample."""
        fitted, refits = self._fitted, self._with_curves()
        if refits.resampler.holds_strata:
            raise DataError(
                f"Resamples take whole strata of {fitted.model.strata}, so they do not show the "
                "error of one stratum's curve. Use standardize()."
            )
        curves = refits.predictions(fitted.curves(newdata), fitted.standardised(newdata))
        return self._distributions(curves, "Predictions", None, None)

    def standardize(self, column: str, values: Sequence[Any] | None = None) -> Distributions:
        """As `Fit.standardize`. Each refit is averaged over the rows of its own resample."""
        fitted, refits = self._fitted, self._with_curves()
        centre, levels = standardized_curves(fitted, column, values)
        data, n = fitted.data(), fitted.description.nobs
        settings = [fitted.standardised(data | {column: repeated(level, n)}) for level in levels]
        curves = refits.averages(centre, settings)
        return self._distributions(curves, "Averages over the fitted rows", levels, column)

    def summary(self, alpha: float = 0.05) -> Summary:
        """The coefficients with their bootstrap errors and limits, and the failures."""
        fitted = self._fitted
        columns = np.column_stack([fitted.coefficients, self.bse, self.conf_int(alpha)])
        rows = [
            [name, number(value), number(se), f"{number(lower)} to {number(upper)}"]
            for name, (value, se, lower, upper) in zip(fitted.names, columns, strict=True)
        ]
        notes = [_TREATMENT] if self.n_failed else []
        if fitted.estimate.solution.problem.penalty is not None:
            notes.append("The limits are for the shrunk coefficients: they leave the bias in.")
        return Summary(
            f"Bootstrap of: {title_of(fitted)}",
            [
                ("Formula", fitted.description.formula),
                ("Data", describe_rows(fitted.description)),
                ("Resamples", str(self._run)),
                ("Failed", self._run.failure_text()),
            ],
            [Table(["term", "coefficient", "se", f"{percent(alpha)} percentile CI"], rows)],
            notes,
        )

    def __repr__(self) -> str:
        return repr(self.summary())

    @cached_property
    def _coefficients(self) -> Floats:
        slopes = np.array([refit.slopes for refit in self._refits.refits.values()])
        return slopes * self._fitted.units + 0.0

    @property
    def _finite(self) -> pd.DataFrame:
        return self.params.where(np.isfinite(self._coefficients))

    def _with_curves(self) -> Refits:
        if self._no_curves is not None:
            raise DataError(self._no_curves)
        return self._refits

    def _distributions(
        self, curves: Curves, kind: str, groups: Sequence[Any] | None, column: str | None
    ) -> Distributions:
        fitted = self._fitted
        title = f"{kind}, with limits from {curves.n_draws:,} resamples, from: {title_of(fitted)}"
        return Distributions(
            curves, groups, fitted.description, title, self._llf, group_name=column
        )

    def _llf(self) -> float:
        return self._fitted.estimate.solution.log_likelihood

"""The report's calls on the models. What cannot be estimated comes back as NaN, with a reason."""

import math
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd

from survcpm.errors import ConvergenceError, DataError
from survcpm.inference.lifetest import lifetest_quantile
from survcpm.report.document import Record
from survcpm.report.options import as_term, term_columns
from survcpm.report.trial import ARM, CAUSE, EVENT, STRATUM, Trial
from survcpm.results.classical import ClassicalTest
from survcpm.results.distributions import Distributions
from survcpm.results.fit import Fit

NOT_ESTIMABLE: Record = dict.fromkeys(
    ("estimate", "lower", "upper", "p", "statistic", "df"), math.nan
)
BY_ARM = f"C(`{ARM}`)"
# How a message quotes a column that the report added, such as '(arm)[T.1]'.
_OWN_COLUMN = re.compile(r"'\((arm|time)\)(?:\[T\.\d+\])?'(?:, '\(arm\)[^']*')*")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Model:
    """What, beside the arm, a model allows for."""

    name: str
    stratified: bool = False
    covariates: Sequence[str] = ()
    absorbed: Sequence[str] = ()  # Terms that the strata allow for already.

    def rows(self, patients: pd.DataFrame) -> pd.DataFrame:
        """The patients who have every value that it needs."""
        needed = [name for term in self.covariates for name in term_columns(term)]
        needed += [STRATUM] * self.stratified
        return patients.dropna(subset=needed) if needed else patients

    def right_side(self, rows: pd.DataFrame) -> str:
        """A covariate that is constant, or constant within strata, is allowed for already."""
        strata = [STRATUM] * self.stratified
        n_strata = rows[STRATUM].nunique() if self.stratified else 1
        varying = [
            term
            for term in self.covariates
            if term not in self.absorbed
            and len(rows[[*term_columns(term), *strata]].drop_duplicates()) > n_strata
        ]
        return " + ".join([BY_ARM, *varying, *[f"strata(`{STRATUM}`)"] * self.stratified])


def planned_models(trial: Trial) -> list[Model]:
    """The primary model first: the stratified one, if there are strata."""
    covariates = [as_term(name) for name in trial.covariates]
    if not trial.options.strata:
        return [Model("unstratified"), *[Model("adjusted", False, covariates)] * bool(covariates)]
    strata = [as_term(name) for name in trial.options.strata]
    adjusted = [
        Model("stratified and adjusted", True, covariates, strata),
        Model("unstratified and adjusted", False, covariates),
    ]
    return [Model("stratified", True), Model("unstratified"), *adjusted * bool(covariates)]


def attempt(call: Callable[[], _Result], notes: list[str] | None = None) -> _Result | None:
    """Run one analysis. Its failure must not cost the others, so it becomes a note."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # The tables show NE, and say why.
            return call()
    except (DataError, ConvergenceError) as error:
        if notes is not None:
            cause = str(error).partition(". ")[0].rstrip(".")
            cause = _OWN_COLUMN.sub(r"the \1", cause).replace("Column the", "The")
            notes.append(f"A model could not be fitted. {cause.replace('outcome the ', '')}.")
        return None


def comparable(rows: pd.DataFrame, cause: int = EVENT) -> bool:
    return rows[ARM].nunique() > 1 and bool((rows[CAUSE] == cause).any())


def fit_model(
    regression: Callable[[str, pd.DataFrame], Fit],
    model: Model,
    patients: pd.DataFrame,
    notes: list[str],
) -> Fit | None:
    """`regression` takes the right side and the rows."""
    rows = model.rows(patients)
    if not comparable(rows) or not (rows[ARM] == 0).any():
        return None
    return attempt(lambda: regression(model.right_side(rows), rows), notes)


def arm_effect(fit: Fit | None, arm: int, alpha: float) -> Record:
    """The ratio of one arm to the reference; one of 0 or infinity is not estimable."""
    name = f"{ARM}[T.{arm}]"
    if fit is None or not math.isfinite(fit.params.get(name, math.nan)):
        return NOT_ESTIMABLE
    return dict(fit.effects(alpha=alpha).loc[name])


def run_test(
    test: Callable[[str, pd.DataFrame], ClassicalTest],
    model: Model,
    patients: pd.DataFrame,
    cause: int = EVENT,
) -> Record:
    rows = model.rows(patients)
    found = attempt(lambda: test(model.right_side(rows), rows)) if comparable(rows, cause) else None
    if found is None:
        return NOT_ESTIMABLE
    return {"statistic": found.statistic, "df": found.df, "p": found.pvalue}


def by_group(frame: pd.DataFrame) -> dict[tuple[Any, float], Record]:
    """A readout's rows, by group and argument."""
    return {(row["group"], row["at"]): row for row in frame.to_dict("records")}  # type: ignore[misc]


def quantiles(
    curves: Distributions, shares: Sequence[float], trial: Trial
) -> dict[tuple[Any, float], Record]:
    """By the rules of the report's convention."""
    alpha = trial.options.alpha
    if not trial.options.rules.lifetest_quantiles:
        return by_group(curves.quantile(shares, alpha=alpha))
    table, found = curves.table(alpha=alpha), {}
    for group in curves.groups:
        steps = table[(table["group"] == group) & (table["events"] > 0)]
        columns = [steps[name].to_numpy(float) for name in ("at", "estimate", "lower", "upper")]
        for q in shares:
            values = lifetest_quantile(q, *columns)
            found[group, q] = dict(zip(("estimate", "lower", "upper"), values, strict=True))
    return dict(found)

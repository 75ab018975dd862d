"""The fits for which a diagnostic is not defined. `subject` names it in the message."""

import numpy as np

from survcpm.errors import DataError
from survcpm.inference.parallelism import TRANSFORMS
from survcpm.inputs.messages import name_values
from survcpm.likelihoods.parametric import Parametric
from survcpm.likelihoods.risk_table import RiskTable
from survcpm.results.fitted import Fitted


def need_covariates(fitted: Fitted, subject: str) -> None:
    if not fitted.encoder.names:
        raise DataError(f"{subject} checks the effects of covariates, and this model has none.")


def need_event_values(fitted: Fitted, subject: str) -> None:
    if fitted.estimate.solution.problem.rows.timeline.high is not None:
        raise DataError(
            f"{subject} is not defined for left- or interval-censored data, as in "
            f"{fitted.description.outcome_text}. Use residuals('probability'), or compare_links()."
        )


def refuse_shrunk(fitted: Fitted, subject: str) -> None:
    if fitted.estimate.solution.problem.penalty is not None:
        raise _penalised(subject)


def need_plain_maximum(fitted: Fitted, subject: str) -> None:
    solution = fitted.estimate.solution
    if solution.problem.is_penalised:
        raise _penalised(subject)
    if solution.separation is not None:
        infinite = fitted.names[~np.isfinite(fitted.coefficients)].tolist()
        raise DataError(
            f"{subject} needs finite estimates, and there is none for {name_values(infinite, 12)}. "
            "Merge sparse levels, or move the term into strata()."
        )


def _penalised(subject: str) -> DataError:
    return DataError(
        f"{subject} would mistake the penalty's shrinkage for a fault of the model. "
        "Check the same model fitted without a penalty."
    )


def choose_transform(fitted: Fitted, transform: str | None) -> str:
    """The g(y) of the parallelism test. A full likelihood has only its own."""
    if fitted.model.is_partial:
        return check_transform(fitted, transform)
    family, own = fitted.estimate.solution.problem.family, "km"
    if isinstance(family, Parametric):
        own = "log" if family.basis.logarithmic else "identity"
    else:
        check_transform(fitted, None)
    if transform not in (None, own):
        raise DataError(
            f"This full likelihood has one test of parallelism, with transform={own!r}. Leave out "
            f"transform={transform!r}, or fit with cox(method='efron') to choose among "
            f"{name_values(TRANSFORMS)}."
        )
    return own


def check_transform(fitted: Fitted, transform: str | None) -> str:
    """Check that g(y) exists, and that the outcome gives it room to vary."""
    rows, name = fitted.estimate.solution.problem.rows, fitted.description.outcome_name
    if transform is not None and transform not in TRANSFORMS:
        raise ValueError(f"transform={transform!r} is not one of {name_values(TRANSFORMS)}.")
    table = RiskTable.of(rows.timeline, rows.weights)
    if transform == "log" and rows.timeline.values[table.events > 0].min() <= 0:
        raise DataError(f"transform='log' needs {name!r} above 0 at every event. Use 'km'.")
    cuts = rows.timeline.values[(table.events > 0) & (table.survivors > 0)]
    if not len(cuts) or cuts.min() == cuts.max():
        raise DataError(
            f"{name!r} is a binary outcome, or acts as one: it divides the rows at one value only. "
            "An effect cannot differ along it, so there is no parallelism to check."
        )
    return transform or "km"

"""One regression, fitted natively, and what its fitter keeps of it."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from survcpm import errors
from survcpm.arrays import Bools
from survcpm.estimation.problem import solve
from survcpm.inference.estimate import Estimate
from survcpm.inputs.messages import name_values
from survcpm.inputs.rows import Rows
from survcpm.lifelines.checks import warn_if_fractional
from survcpm.lifelines.exceptions import ConvergenceError, ConvergenceWarning
from survcpm.lifelines.regression.arguments import Options
from survcpm.lifelines.regression.data import Observed, read_clusters
from survcpm.lifelines.regression.penalizer import Penalizer
from survcpm.lifelines.regression.terms import Terms, native_name
from survcpm.models.penalties import Ridge
from survcpm.models.problems import pose_problem
from survcpm.models.regression import fitted_of
from survcpm.results.fitted import Fitted, Model


@dataclass(frozen=True, eq=False)
class Record:
    """One fit. `names` are lifelines' for the native coefficients at the places `order`."""

    fitted: Fitted
    observed: Observed
    terms: Terms
    names: list[Any]
    order: list[int]
    options: Options
    run_at: datetime

    @classmethod
    def fit(
        cls, df: pd.DataFrame, observed: Observed, terms: Terms, model: Model, options: Options,
        penalty: Penalizer | None,
    ) -> "Record":  # fmt: skip
        """Raises and warns with lifelines' classes."""
        options.check()
        observed.roles.refuse_as_covariates(terms.labels)
        table, clusters = terms.table(df), read_clusters(df, observed.roles.cluster)
        robust = bool(options.robust or clusters)
        if not robust:
            warn_if_fractional(observed.weights, "Pass robust=True.")
        if observed.is_one_sided:
            raise ConvergenceError(
                "There are no events to fit: every row is censored on the same side. Check how "
                "the outcome is coded."
            )
        try:
            sample = observed.sample(terms, table, clusters)
            names, order = terms.names(sample.design.encoder, by_name=not model.is_partial)
            if penalty is None:
                problem, scaling = pose_problem(sample, model)
                estimate = Estimate(solve(problem))
            else:  # Any penalty lets redundant columns through; lifelines' then takes its place.
                problem, scaling = pose_problem(sample, replace(model, penalty=Ridge(1.0)))
                estimate = penalty.estimate(problem, scaling, names, order, model.is_partial)
        except (errors.DataError, errors.ConvergenceError) as error:
            raise ConvergenceError(f"Convergence halted. {error}") from None
        estimate = replace(estimate, robust=robust, clusters=clusters.codes if clusters else None)
        fitted = fitted_of(sample, replace(model, penalty=penalty), scaling, estimate)
        if estimate.solution.separation is not None:
            _warn_of_separation(names, np.isfinite(fitted.coefficients[order]))
        return cls(fitted, observed, terms, names, order, options, datetime.now(UTC))

    @property
    def rows(self) -> Rows:
        """Sorted and standardised."""
        return self.estimate.solution.problem.rows

    @property
    def estimate(self) -> Estimate:
        return self.fitted.estimate

    def central_row(self, rows: Any = slice(None)) -> dict[Any, Any]:
        """Medians, cut to whole numbers in columns of them, and the commonest levels."""
        row: dict[Any, Any] = {}
        for label in self.terms.labels:
            values, kind = (
                self._data[native_name(label)][rows],
                self.terms.dtypes[label].kind,
            )
            if kind in "iu":
                row[label] = int(np.median(np.rint(values.astype(float))))
            elif kind == "f":
                row[label] = float(np.median(values.astype(float)))
            else:  # Numbers have been standardised and back, which leaves rounding to take away.
                codes, levels = pd.factorize(
                    values.round(9) if values.dtype.kind == "f" else values
                )
                row[label] = levels[np.bincount(codes).argmax()]
        return row

    @cached_property
    def _data(self) -> dict[str, Any]:
        return self.fitted.data()


def _warn_of_separation(names: list[Any], finite: Bools) -> None:
    infinite = name_values([name for name, ok in zip(names, finite, strict=True) if not ok], 20)
    errors.warn(
        f"Complete separation: no finite estimate exists for {infinite}, as when a group has no "
        "events. It is given as ±inf, or nan if even its sign is open, and all else takes its "
        "limit. For a finite estimate, merge sparse levels or set a penalizer.",
        ConvergenceWarning,
    )

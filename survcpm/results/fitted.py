"""An estimate together with the names and scales that turn it back into the user's terms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from survcpm.arrays import Floats, Ints
from survcpm.errors import DataError
from survcpm.inference.estimate import Estimate
from survcpm.inference.limit_curves import LimitCurves
from survcpm.inference.marginal_curves import marginal_curves
from survcpm.inference.random_sd import RandomSd
from survcpm.inference.regression_curves import RegressionCurves
from survcpm.inputs.encoder import Encoder
from survcpm.inputs.rows import Scaling
from survcpm.likelihoods.links import Link
from survcpm.results.description import Description
from survcpm.results.frames import index_of

PARTIAL_METHODS = ("efron", "breslow")


@dataclass(frozen=True)
class Model:
    """What was asked for.

    Attributes
    ----------
    call
        The function that the user called.
    baseline
        "free", "linear", "log" or a `Spline`.
    method
        "full", or one of the partial likelihoods.
    penalty
        The user's penalty, whose str() describes it.
    cluster, strata, random
        The names of those variables; the last is the column of (1 | id).
    nodes
        The number of quadrature nodes for a random intercept, if the user set one.
    """

    call: Literal["cpm", "aft", "cox"]
    link: Link
    baseline: Any = "free"
    method: str = "full"
    penalty: Any = None
    cluster: str | None = None
    strata: str | None = None
    random: str | None = None
    nodes: int | None = None

    @property
    def sign(self) -> float:
        """Turns a slope for which positive means larger Y into the user's coefficient."""
        return -1.0 if self.call == "cox" else 1.0

    @property
    def is_partial(self) -> bool:
        return self.method in PARTIAL_METHODS


@dataclass(frozen=True, eq=False)
class Fitted:
    """All that a `Fit` holds. The modules that present a fit read it from here.

    Attributes
    ----------
    sources
        The data columns that the standardised rows do not hold as they were, in the sample's
        order; see `Design`.
    strata_labels, random_labels
        The label of each stratum, and of each cluster of a random intercept, when there are any.
    """

    model: Model
    description: Description
    encoder: Encoder
    scaling: Scaling
    estimate: Estimate
    sources: dict[str, NDArray[Any]]
    strata_labels: tuple[Any, ...] | None = None
    random_labels: tuple[Any, ...] | None = None

    @cached_property
    def names(self) -> pd.Index:
        return index_of(self.encoder.names)

    @cached_property
    def units(self) -> Floats:
        """A standardised slope times this is the user's coefficient."""
        return self.model.sign / self.scaling.scales

    @cached_property
    def coefficients(self) -> Floats:
        return self.estimate.solution.slopes * self.units + 0.0

    @cached_property
    def errors(self) -> Floats:
        return np.sqrt(self.estimate.slope_variances) / self.scaling.scales

    @cached_property
    def random_sd(self) -> RandomSd | None:
        return None if self.model.random is None else self.estimate.random_sd

    def refuse_random(self, subject: str) -> None:
        """For whatever takes the rows to be independent."""
        if (name := self.model.random) is not None:
            raise DataError(
                f"{subject} is not offered for a fit with a random intercept. Use it on the model "
                f"without (1 | {name}), fitted with cluster={name!r}."
            )

    def combine(self, contrasts: Floats) -> tuple[Floats, Floats]:
        """contrasts @ coefficients and its standard error, for contrasts of shape (m, p)."""
        values, variances = self.estimate.combine(contrasts * self.units)
        return values, np.sqrt(np.maximum(variances, 0.0))

    def data(self) -> dict[str, NDArray[Any]]:
        """The columns that the right side reads, for the fitted rows in their sorted order."""
        rows, encoder, scaling = self.estimate.solution.problem.rows, self.encoder, self.scaling
        data = {name: values[rows.timeline.order] for name, values in self.sources.items()}
        for term in encoder.terms:
            if term.variables and term.variables[0] not in data:
                (j,) = term.columns
                data[term.variables[0]] = rows.x[j] * scaling.scales[j] + scaling.centres[j]
        return {name: data[name] for name in encoder.variables}

    def values_of(self, column: str, among: NDArray[Any] | None = None) -> list[Any]:
        """The distinct fitted values of one of those columns, or of some of its rows, in order."""
        for component in (*self.encoder.components, *self.encoder.strata):
            if component.kind == "factor" and component.name == column:
                return list(component.levels)
        values = np.sort(pd.unique(self.data()[column] if among is None else among))
        if values.dtype.kind != "f":
            return values.tolist()
        if column not in self.sources:  # Take away the rounding of standardising and back.
            values = np.unique(values.round(13 - int(np.log10(np.abs(values).max()))))
        return [int(v) if v.is_integer() and abs(v) < 2**53 else v for v in values.tolist()]

    def curves(self, newdata: Any, *, marginal: bool = False) -> RegressionCurves | LimitCurves:
        """With a random intercept: where it is 0, or if `marginal` averaged over it."""
        curves = self.estimate.curves(*self.standardised(newdata))
        if marginal and self.random_sd is not None and self.random_sd.estimate:
            return marginal_curves(curves, self.random_sd.estimate)
        return curves

    def standardised(self, newdata: Any) -> tuple[Floats, Floats | None, Ints]:
        """New rows as the engine reads them: the columns, as (G, p), the offset and the strata."""
        encoded = self.encoder.encode(newdata)
        if not encoded.n_rows:
            raise DataError("The new data have no rows to predict for.")
        return (
            self.scaling.columns(encoded.columns, encoded.n_rows).T,
            None if encoded.offset is None else self.scaling.offset(encoded.offset),
            np.zeros(encoded.n_rows, dtype=np.intp) if encoded.strata is None else encoded.strata,
        )

    def origin_curves(self) -> RegressionCurves | LimitCurves:
        """One curve for each stratum, where every column and the offset are 0."""
        scaling, n = self.scaling, len(self.strata_labels or [0])
        x = np.tile(-scaling.centres / scaling.scales, (n, 1))
        return self.estimate.curves(x, scaling.offset(np.zeros(n)), np.arange(n))

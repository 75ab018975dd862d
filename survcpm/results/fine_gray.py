"""The result of `fine_gray`: a `Fit` less the members that do not hold for it."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from survcpm.errors import DataError
from survcpm.inference.curves import Curves
from survcpm.inference.reading import Readout
from survcpm.results import summary
from survcpm.results.distributions import Distributions, Options
from survcpm.results.fit import Fit
from survcpm.results.incidence import Incidence
from survcpm.results.text import Summary

_BY_GROUP = "Compare groups' curves with cumulative_incidence()."
_CAUSE_SPECIFIC = (
    "It is offered for the cause-specific hazard, cox('Surv(time, cause == 1) ~ ...')."
)


def _refused(name: str, instead: str) -> Callable[..., NoReturn]:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise DataError(f"{name} is not offered for a Fine–Gray model. {instead}")

    refuse.__doc__ = f"Not offered. {instead}"
    return refuse


class PredictedIncidence(Distributions):
    """`cdf` is the cause's cumulative incidence, and `survival` is 1 minus that."""

    mean = pseudomedian = Incidence.mean
    table = _refused("table()", "Use cdf(t), or cumulative_incidence() for the counts.")

    def _read(
        self, readout: Readout, at: Any, options: Options, curves: Curves | None = None
    ) -> pd.DataFrame:
        if options.get("given") is not None:
            _refused("given=", "Fit it to the rows still free of every cause at that time.")()
        return super()._read(readout, at, options, curves)


class FineGrayFit(Fit):
    """Coefficients are log subdistribution hazard ratios, and `llf` is a pseudo-likelihood's."""

    aic = property(_refused("aic", "It has only a pseudo-likelihood: test terms with anova()."))
    concordance = _refused("concordance()", _CAUSE_SPECIFIC)
    residuals = _refused("residuals()", _CAUSE_SPECIFIC)
    check_parallelism = _refused("check_parallelism()", _BY_GROUP)
    effects_by_period = _refused("effects_by_period()", _BY_GROUP)
    plot_schoenfeld = _refused("plot_schoenfeld()", _BY_GROUP)
    plot_parallelism = _refused("plot_parallelism()", _BY_GROUP)
    bootstrap = _refused("bootstrap()", "Its sandwich errors allow for the estimated weights.")
    validate = _refused("validate()", _CAUSE_SPECIFIC)
    calibrate = _refused("calibrate()", _CAUSE_SPECIFIC)
    sample = _refused("sample()", "A pseudo-likelihood gives no posterior.")

    def predict(self, newdata: Any, *, marginal: bool = False) -> PredictedIncidence:
        """The cumulative incidence (`cdf`) for each row of `newdata`; groups are row positions."""
        return _as_incidence(super().predict(newdata, marginal=marginal))

    def standardize(self, column: str, values: Sequence[Any] | None = None) -> PredictedIncidence:
        """The fitted rows' average cumulative incidence (`cdf`), at each level of `column`."""
        return _as_incidence(super().standardize(column, values))

    def summary(self, alpha: float = 0.05) -> Summary:
        """What was fitted, to which rows, and the subdistribution hazard ratios."""
        return summary.summarise(self._fitted, alpha, np.nan)


def _as_incidence(plain: Distributions) -> PredictedIncidence:
    return PredictedIncidence(
        plain._curves,
        None if isinstance(plain._groups, pd.RangeIndex) else plain._groups,
        plain._description,
        plain._title,
        plain._log_likelihood,
        group_name=plain._group_name,
        shown="cdf",
    )

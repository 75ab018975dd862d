"""An estimate without its rows. What it was given it repeats, and the rest it refuses."""

from typing import Any, NoReturn

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.errors import DataError
from survcpm.estimation.problem import Solution
from survcpm.inference.estimate import Estimate
from survcpm.inference.random_sd import RandomSd
from survcpm.inference.variance import Covariance


def refuse(*_: object) -> NoReturn:
    raise DataError(
        "This fit was saved without its rows, which limits on predictions, tests and diagnostics "
        "need. Pass intervals=False for a prediction alone, or save the fit with rows=True."
    )


NEEDS_ROWS: Any = property(refuse)


class _Given:
    """Takes the values of cached properties as keywords."""

    def __init__(self, **values: Any) -> None:
        vars(self).update(values)


class StoredSolution(_Given, Solution):
    """Takes `log_likelihood`, `separation` and `finite_slopes`."""

    problem = solved = likelihood = theta = evaluation = NEEDS_ROWS
    # Plain attributes here, so that the given values stand in for the base's properties.
    log_likelihood: float = np.nan
    finite_slopes: Floats = np.zeros(0)

    @property
    def columns(self) -> Ints:
        if self.separation is None:
            return np.arange(len(self.finite_slopes))
        return self.separation.kept


class StoredEstimate(_Given, Estimate):
    """Takes `solution`, `robust`, and each cached property that needs no rows."""

    clusters = NEEDS_ROWS


class StoredSd(_Given, RandomSd):
    """Takes `estimate`, `statistic`, `node_range`, and `known`: the limits for one z."""

    posterior = error = NEEDS_ROWS
    estimate: float = np.nan
    known: dict[float, tuple[float, float]]

    def limits(self, z: float) -> tuple[float, float]:
        found = [limits for known_z, limits in self.known.items() if abs(known_z - z) < 1e-12]
        return found[0] if found else refuse()


class NoCovariance(Covariance):
    """For curves: the covariance of a baseline with the slopes would give the rows away."""

    information = n_baseline = slopes = baseline_pairs = with_slopes = between = NEEDS_ROWS

    def __init__(self) -> None:
        self.size = 0

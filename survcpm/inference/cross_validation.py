"""How well slopes fitted without some rows explain those rows.

A fold scores ℓ(all rows) - ℓ(training rows) at the training slopes, each with its best baseline
(Verweij and van Houwelingen, 1993). So a held-out row needs no risk set or intercept of its own.
"""

import numpy as np

from survcpm.arrays import Floats
from survcpm.estimation.path import Path
from survcpm.estimation.profiled import scorer_for
from survcpm.inference.path_trace import PathTrace
from survcpm.likelihoods.many_slopes import most_sets


def held_out_gains(whole: Path, training: Path, strengths: Floats) -> Floats:
    """One fold's score at each strength, less its score with the exempt columns alone."""
    # The likelihood shrinks with the rows, so the same balance needs a weaker penalty.
    share = training.problem.rows.total_weight / whole.problem.rows.total_weight
    trace = PathTrace(training, share * strengths, with_freedom=False)
    moved = trace.slopes[:, ~training.unit.exempt].any(axis=1)
    values = _log_likelihoods(whole, np.vstack([training.top_slopes(), trace.slopes[moved]]))
    gains = np.zeros(len(strengths))
    gains[moved] = values[1:] - trace.log_likelihoods[moved]
    gains[moved] -= values[0] - training.top.log_likelihood
    return gains


def _log_likelihoods(whole: Path, slopes: Floats) -> Floats:
    rows, likelihood = whole.problem.rows, whole.top.likelihood
    baseline = whole.top.theta[: likelihood.n_baseline]
    many = scorer_for(whole.problem, likelihood, baseline, tolerance=1e-10)
    values, size = np.empty(len(slopes)), most_sets(rows)
    for start in range(0, len(slopes), size):
        some = slopes[start : start + size]
        used = some.any(axis=0)
        own = (rows.x[used], some.compress(used, 1)) if 0 < used.mean() < 0.5 else (rows.x, some)
        values[start : start + size] = many.score(*own)[0]
    return values


def total_gain(gains: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The sum over folds (the rows of `gains`), and its error from their spread."""
    total, shares = gains.sum(axis=0), weights / weights.sum()
    variance = shares @ (gains / shares[:, None] - total) ** 2 / (len(gains) - 1)
    return total, np.sqrt(variance)

"""How well slopes fitted without some rows explain those rows.

A fold scores ℓ(all rows) - ℓ(training rows) at the training slopes, each with its best baseline
(Verweij and van Houwelingen, 1993). So a held-out row needs no risk set or intercept of its own.
"""

from dataclasses import replace

import numpy as np

from survcpm.arrays import Floats
from survcpm.estimation.path import Path
from survcpm.estimation.problem import Problem, finish


def held_out_gains(problem: Problem, training: Path, strengths: Floats) -> Floats:
    """One fold's score at each strength, less its score with the exempt columns alone."""
    # The likelihood shrinks with the rows, so the same balance needs a weaker penalty.
    share = training.problem.rows.total_weight / problem.rows.total_weight
    bare = replace(problem.with_columns([]), penalty=None)
    baseline: Floats | None = None

    def whole(slopes: Floats) -> float:
        nonlocal baseline
        newton = bare.with_added_offset(problem.rows.combination(slopes)).newton()
        start = newton.likelihood.start() if baseline is None else baseline
        if not len(start):
            return newton.likelihood.evaluate(start).value
        ascent = finish(newton, start, tolerance=1e-10)  # Only the value is needed.
        baseline = ascent.theta
        return ascent.evaluation.value

    top = whole(training.top_slopes()) - training.top.log_likelihood
    penalised = ~training.unit.exempt
    return np.array(
        [
            whole(point.slopes) - point.log_likelihood - top
            if point.slopes[penalised].any()
            else 0.0
            for point in training.follow(share * strengths)
        ]
    )


def total_gain(gains: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The sum over folds (the rows of `gains`), and its error from their spread."""
    total, shares = gains.sum(axis=0), weights / weights.sum()
    variance = shares @ (gains / shares[:, None] - total) ** 2 / (len(gains) - 1)
    return total, np.sqrt(variance)

"""The maxima of a likelihood under several neighbouring strengths, found together.

One information matrix, from the middle of the stretch, aims every step (the chord method). The
gradients are exact, so the maxima are too: the matrix sets only how fast the errors shrink.
"""

from dataclasses import dataclass

import numpy as np

from survcpm.arrays import Floats
from survcpm.errors import ConvergenceError
from survcpm.estimation.profiled import Profiled
from survcpm.likelihoods.many_slopes import ManySlopes, column_sums
from survcpm.likelihoods.protocol import Likelihood
from survcpm.likelihoods.shrinkage import Shrinkage

# A step's size is the root mean square change in the linear predictor. A point is done when the
# error that its last step leaves is under the first of these, and that step under the second.
_ERROR = 3e-8
_LAST_STEP = 1e-5
# A ridge leaves slopes tiny where the lasso would make them zero, and their digits count too.
_RIDGE_ERROR = 1e-9
# A point is given up when a step is more than this share of the one before.
_SLOWEST = 0.4


@dataclass(frozen=True, eq=False)
class Stretch:
    """Maxima at consecutive strengths, one in each row.

    Attributes
    ----------
    scores
        `Scores.by_predictor`, from just before the last, negligible step, if it was asked for.
    margin
        So a gradient from them that is under this share of a column's lasso keeps it at zero.
    information
        That in the slopes, if there is one maximum and Newton's method found it.
    rate
        The largest share of an error that one step left.
    """

    thetas: Floats
    log_likelihoods: Floats
    scores: Floats | None
    margin: float = 0.99
    information: Floats | None = None
    rate: float = 0.0


@np.errstate(all="ignore")  # Overflow shows as a step that does not shrink.
def settle_stretch(
    likelihood: Likelihood,
    unit: Shrinkage,
    strengths: Floats,
    middle: Floats,
    many: ManySlopes | Profiled,
    *,
    with_scores: bool,
) -> Stretch | None:
    """The maxima at as many of the first strengths as can be reached; None if there are none.

    `middle` is a guess at theta half way along.
    """
    x, weight, count = likelihood.rows.x, likelihood.rows.total_weight, len(strengths)
    evaluation = likelihood.evaluate(middle)
    information, k = evaluation.information, likelihood.n_baseline
    thetas = np.empty((count, len(middle)))
    slopes = thetas[:, k:]
    values, scores = np.empty(count), np.empty((count, x.shape[1] * with_scores))
    allowed = _RIDGE_ERROR if unit.ridge.any() else _ERROR
    moving, rate, first = np.arange(count), 0.0, True
    try:
        gradient = information.reduce(evaluation.gradient)
        steps = unit.stepper(information.schur, float(strengths.mean()))
        changes, squares = steps(gradient[None], middle[None, k:], strengths)
        slopes[:], before = middle[k:] + changes, np.sqrt(squares / weight)
        while len(moving):
            at = slopes[moving]
            value, score = many.score(x, at)
            gradients = column_sums(x, score)
            changes, squares = steps(gradients, at, strengths[moving])
            thetas[moving, :k], slopes[moving] = many.baselines(), at + changes
            values[moving] = value + np.einsum("mp,mp->m", gradients, changes) - squares / 2
            sizes = np.sqrt(squares / weight)
            rates = sizes / before
            # Newton's own step, the first, leaves half the share that later ones do.
            # Slopes of collinear columns can move further than the predictor does.
            errors = np.maximum(sizes, np.abs(changes).max(axis=1))
            errors *= np.fmin(rates * (1 + first), 1.0)
            done = (errors <= allowed) & (sizes <= _LAST_STEP)
            if with_scores:
                scores[moving[done]] = score[done]
            if first:
                rates = sizes / before.max()  # The middle's first step may be nothing at all.
            if (slow := ~done & ~(rates <= _SLOWEST)).any():
                count = int(moving[slow.argmax()])
            going = ~done & (moving < count)
            rate = max(rate, rates[going].max(initial=0.0))
            moving, before, first = moving[going], sizes[going], False
    except ConvergenceError:
        return None
    if not count:
        return None
    kept = scores[:count] if with_scores else None
    return Stretch(thetas[:count], values[:count], kept, rate=rate)

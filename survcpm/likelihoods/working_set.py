"""The cells that one step of an interval-censored fit may fill or empty."""

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.kernels import supports
from survcpm.likelihoods.intervals import IntervalEvaluation
from survcpm.likelihoods.links import Link
from survcpm.likelihoods.protocol import Evaluation

# An empty cell is tried when the log-likelihood rises this fast with its gap, per unit of weight.
_LEAST_RATE = 1e-11
# The relative error of an iterative solve for a step.
_STEP_ERROR = 1e-3
# The shares of the first mass that are tried in the empty cells before it.
_SHARES = 8.0 ** -np.arange(9) / 2


def choose_working_set(theta: Floats, evaluation: Evaluation) -> "WorkingSet | None":
    if isinstance(evaluation, IntervalEvaluation) and evaluation.likelihood.may_empty:
        return WorkingSet(theta, evaluation)
    return None


class WorkingSet:
    """The support, and from each run of empty cells the one that most breaks optimality."""

    def __init__(self, theta: Floats, evaluation: IntervalEvaluation) -> None:
        self._theta = theta
        self._likelihood = likelihood = evaluation.likelihood
        self._chosen = chosen = evaluation.gaps > 0
        least = _LEAST_RATE * likelihood.rows.total_weight
        starts, at_cuts = likelihood.cells.starts, evaluation.at_cuts
        supports.fill_candidates(theta, at_cuts, starts, least, chosen.view(np.uint8))
        cuts = np.flatnonzero(chosen)
        self.alpha, self.gaps = theta[cuts], evaluation.gaps[cuts]
        self.optional = likelihood.cells.optional[cuts]
        slopes = evaluation.gradient[len(evaluation.support) :]
        self.gradient = np.concatenate([np.add.reduceat(at_cuts, cuts), slopes])
        added = None
        if likelihood.entered is not None:
            # Curvature is taken along the cumulative hazard, in which entries add none. It is
            # the same where the gradient vanishes, and on the way there it is seldom indefinite.
            added = -self.gradient[: len(cuts)] * _hazard_bend(likelihood.link, self.alpha)
        self.block = likelihood.block(evaluation.derivatives, chosen, _STEP_ERROR, added)

    def spread(self, step: Floats) -> Floats:
        k = len(self.alpha)
        own = np.append(step[:k], 0.0).take(self._likelihood.labels(self._chosen))
        return np.concatenate([own, step[k:]])

    def jump(self) -> tuple[Floats, float]:
        """A move that changes which cell of a stratum is the first with mass, and its gain.

        With delayed entry the first cells may be empty. Their intercepts are then infinite, and
        no step of Newton's leads there or back.
        """
        likelihood, step = self._likelihood, np.zeros(len(self._theta))
        starts, optional = likelihood.cells.starts, likelihood.cells.optional
        if likelihood.entered is None:
            return step, 0.0
        eta = likelihood.rows.linear_predictor(self._theta[likelihood.n_baseline :])
        strata = [int(s) for s in np.flatnonzero(np.diff(starts)) if optional[starts[s]]]
        return step, sum(self._jump_in(stratum, eta, step) for stratum in strata)

    def _jump_in(self, stratum: int, eta: Floats, step_out: Floats) -> float:
        """Compare the exact gains of emptying the first cell with mass, and of filling another."""
        likelihood = self._likelihood
        cells, link, weights = likelihood.cells, likelihood.link, likelihood.weights
        assert cells.entry is not None
        assert weights is not None
        first, stop = cells.starts[stratum : stratum + 2]
        alpha = self._theta[first:stop]
        head = int(np.argmax(alpha < np.inf))
        following = head + int(np.count_nonzero(alpha == alpha[head]))

        rows = slice(*likelihood.rows.timeline.row_starts[stratum : stratum + 2])
        upper, lower, entry = (cut[rows] - first for cut in (cells.upper, cells.lower, cells.entry))
        near = np.flatnonzero(entry < following)
        upper, lower, entry = (np.maximum(cut[near], -1) for cut in (upper, lower, entry))
        eta, weights = eta[rows][near], weights[rows][near]
        at_upper, at_entry = (
            link.complement(np.append(alpha, np.inf)[cut] + eta) for cut in (upper, entry)
        )
        at_lower = link.complement(np.append(alpha, -np.inf)[lower] + eta)

        def gains(cuts: Ints, changed: Bools, change: Floats, size: Floats) -> Floats:
            terms = weights[changed] * np.log1p(change[changed] / size[changed])
            return np.bincount(cuts[changed], terms, following).astype(float)

        mass = link.complement(alpha[head] + eta)
        best = 0.0
        if not ((lower >= 0) & (lower < following)).any():
            gain = gains(upper, (upper >= head) & (upper < following), mass, at_lower - at_upper)
            gain = gain - gains(entry, entry >= head, mass, 1 - at_entry)
            if (best := max(0.0, float(gain.sum()))) > 0:
                step_out[first + head : first + following] = np.inf
        for share in _SHARES * link.complement(alpha[head]) if head else ():
            opened = link.quantile(1 - share, share) or 1e-300  # A step of 0 would mean "stay".
            mass = -link.complement(opened + eta)
            gain = gains(upper, (upper >= 0) & (upper < head), mass, at_lower)
            gain = gain - gains(entry, (entry >= 0) & (entry < head), mass, 1 - at_entry)
            gain = gain[head - 1 :: -1].cumsum()[::-1]
            if gain[cut := int(np.argmax(gain))] > best:
                best, step_out[first:stop] = float(gain[cut]), 0.0
                step_out[first + cut : first + head] = opened
        return best


def _hazard_bend(link: Link, alpha: Floats) -> Floats:
    """-H''/H' for H = -log F(α), roughly."""
    before, here, after = (link.log_cdf(alpha + shift) for shift in (-0.01, 0.0, 0.01))
    return np.nan_to_num(200 * (2 * here - before - after) / (after - before), posinf=0, neginf=0)

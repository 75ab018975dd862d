"""The sandwich's parts for every intercept at once, in linear time.

A cluster's influence on the intercepts is T⁻¹ s - T⁻¹B × its influence on the slopes, where s,
its score for the intercepts, has two entries for each of its rows. The inverse of a tridiagonal T
is a product, T⁻¹[i, j] = u[i] v[j] for i <= j, so sums over clusters change at those entries only.
"""

from functools import cached_property
from itertools import pairwise

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.kernels.censored import LOWER_SLOPE, UPPER_SLOPE
from survcpm.likelihoods.chain import Chain
from survcpm.likelihoods.free import CutScores


class ChainSandwich:
    """`units` is each row's cluster; `slope_influence` has the shape (p, clusters)."""

    def __init__(
        self,
        chain: Chain,
        solved_border: Floats,
        scores: CutScores,
        units: Ints,
        slope_influence: Floats,
    ) -> None:
        self._chain, self._solved_border = chain, solved_border
        self._slope_influence = slope_influence
        if scores.entered is not None:
            units = np.concatenate([units, units[scores.entered]])
        amounts = scores.derivatives[[UPPER_SLOPE, LOWER_SLOPE]].ravel()
        cuts = np.concatenate([scores.upper, scores.lower])
        kept = (amounts != 0) & (cuts >= 0)
        self._amounts, self._units = amounts[kept], np.tile(units, 2)[kept]
        self._cuts = cuts[kept]

    @cached_property
    def _own_with_slopes(self) -> Floats:
        sums = np.empty((self._chain.size, len(self._slope_influence)))
        for column, influence in enumerate(self._slope_influence):
            terms = self._amounts * influence[self._units]
            sums[:, column] = np.bincount(self._cuts, terms, len(sums))
        return self._chain.solve(sums) if sums.size else sums

    @cached_property
    def with_slopes(self) -> Floats:
        """The covariance of each intercept with each slope."""
        slopes = self._slope_influence @ self._slope_influence.T
        return self._own_with_slopes - self._solved_border @ slopes

    @cached_property
    def variances(self) -> Floats:
        """The variance of each intercept. It is not finite where u or v is out of range."""
        starts, u, v = self._chain.inverse_factors()
        runs = np.searchsorted(starts, self._cuts, side="right") - 1
        keys = runs * (int(self._units.max()) + 1) + self._units
        order = np.argsort(keys * len(u) + self._cuts)
        keys, cuts, amounts = keys[order], self._cuts[order], self._amounts[order]
        # A cluster's (T⁻¹ s)[j] is v[j] × (its sum of u s up to j) + u[j] × (of v s past j).
        early, late = amounts * u[cuts], amounts * v[cuts]
        before = _sums_before(early, keys)
        after = _sums_before(late[::-1], keys[::-1])[::-1]
        changes = (
            early * (2 * before + early),
            early * after - before * late,
            late * (2 * after + late),
        )
        rising, both, falling = (np.bincount(cuts, change, len(u)) for change in changes)
        for run in (slice(*ends) for ends in pairwise(starts)):
            rising[run], both[run] = rising[run].cumsum(), both[run].cumsum()
            falling[run] = np.append(falling[run][:0:-1].cumsum()[::-1], 0.0)
        own = v * v * rising + 2 * u * v * both + u * u * falling
        through_slopes = self._own_with_slopes + self.with_slopes
        return own - np.einsum("kp,kp->k", self._solved_border, through_slopes)


def _sums_before(terms: Floats, keys: Ints) -> Floats:
    """The sum of the earlier terms with the same key, for sorted keys.

    By doubling: differences of one running total would lose small clusters beside large ones.
    """
    sums, reach = np.append(0.0, terms[:-1] * (keys[1:] == keys[:-1])), 1
    while (same := keys[reach:] == keys[:-reach]).any():
        sums[reach:] += sums[:-reach] * same
        reach *= 2
    return sums

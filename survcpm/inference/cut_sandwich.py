"""The sandwich for every intercept of a free baseline.

A cluster's own influence is T⁻¹ s, where s, its score for the intercepts, has two entries for
each of its rows. The inverse of a tridiagonal T is a product, T⁻¹[i, j] = u[i] v[j] for i <= j.
"""

from dataclasses import dataclass

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.deferred import sparse
from survcpm.inference.whole_sandwich import SplitInfluence, WholeSandwich
from survcpm.kernels.censored import LOWER_SLOPE, UPPER_SLOPE
from survcpm.likelihoods.chain import Chain, ChainBlock
from survcpm.likelihoods.free import CutScores
from survcpm.likelihoods.linked import LinkedBlock

_RUN = 1024


@dataclass(frozen=True, eq=False)
class _Entries:
    """Those of the matrix of scores, from clusters to cuts. Equal places add up."""

    units: Ints
    cuts: Ints
    amounts: Floats


class CutSandwich(WholeSandwich):
    """`units` is each row's cluster."""

    def __init__(
        self,
        block: ChainBlock | LinkedBlock,
        scores: CutScores,
        units: Ints,
        slope_influence: Floats,
    ) -> None:
        super().__init__(block.solved_border, slope_influence)
        self._block, self._scores = block, scores
        if scores.entered is not None:
            units = np.concatenate([units, units[scores.entered]])
        self._units = units

    def _entries(self, rows: Ints | slice = slice(None), first_cut: int = 0) -> _Entries:
        scores = self._scores
        amounts = np.concatenate([scores.derivatives[k, rows] for k in (UPPER_SLOPE, LOWER_SLOPE)])
        cuts = np.concatenate([scores.upper[rows], scores.lower[rows]])
        kept = (amounts != 0) & (cuts >= 0)
        return _Entries(np.tile(self._units[rows], 2)[kept], cuts[kept] - first_cut, amounts[kept])

    def own_with_slopes(self) -> Floats:
        entries, sums = self._entries(), np.empty((self._block.size, len(self.slope_influence)))
        for column, influence in enumerate(self.slope_influence):
            terms = entries.amounts * influence[entries.units]
            sums[:, column] = np.bincount(entries.cuts, terms, len(sums))
        return self._block.solve(sums) if sums.size else sums

    def own_variances(self) -> Floats:
        block = self._block
        if isinstance(block, ChainBlock):
            return _chain_squares(block, self._entries())
        if block.is_tridiagonal:
            return _chain_squares(block.preconditioner, self._entries())
        squares = []
        for index, first in enumerate(block.part_starts[:-1].tolist()):
            part, rows = block.part(index)
            squares.append(_linked_squares(part, self._entries(rows, first)))
        return np.concatenate(squares)


def _chain_squares(chain: Chain, entries: _Entries) -> Floats:
    (starts, u, v), cuts = chain.inverse_factors(), entries.cuts
    early, late = (entries.amounts * factor[None, cuts] for factor in (u, v))
    return SplitInfluence(starts, entries.units, cuts, early, late, v[None], u[None]).squares()


def _linked_squares(block: LinkedBlock, entries: _Entries) -> Floats:
    present, units = np.unique(entries.units, return_inverse=True)
    scores = sparse.csr_array((entries.amounts, (units, entries.cuts)), (len(present), block.size))
    if block.has_inverse:
        return np.einsum("ij,ij->j", (scores.T @ scores).toarray() @ block.inverse, block.inverse)
    coarse, every = block.coarse, np.arange(block.size)
    if coarse is None:
        return np.full(block.size, np.nan)
    at_anchors, inverse = scores @ coarse.spread, coarse.at_anchors
    smooth = inverse @ (at_anchors.T @ at_anchors).toarray() @ inverse
    total = _chain_squares(coarse.local, entries) + coarse.interpolate(smooth, every, every)
    # Each cut's scores times their clusters' influence on its two anchors.
    cross, by_cut = np.empty((block.size, 2)), scores.T.tocsr()
    for start in range(0, block.size, _RUN):
        run = slice(start, start + _RUN)
        first, sides = coarse.sides[0, start], coarse.sides[:, run].T
        near = (by_cut[run] @ at_anchors) @ inverse[:, first : sides.max() + 1]
        cross[run] = np.take_along_axis(near, sides - first, axis=1)
    return total + 2 * np.einsum("ks,sk->k", coarse.local.solve(cross), coarse.shares)

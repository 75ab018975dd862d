"""Any entries of the inverse of a large linked block, in linear time and to three digits or more.

Pin a few cuts, the anchors. Between two of them the couplings of neighbours far outweigh the
long links, so the intercepts there follow the anchors, and vary about that as a chain does:
T⁻¹ ≈ local + H (H'TH)⁻¹ H', where each row of H has the weights of a cut's two anchors.
"""

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.deferred import sparse
from survcpm.likelihoods.chain import Chain
from survcpm.likelihoods.implicit import inverse_from, upper_cholesky

_ANCHORS = 800


class CoarseInverse:
    """For the T of `kernels.supports.fill_linked_product`, with `own` on its diagonal apart from
    the neighbours' couplings.

    Attributes
    ----------
    sides, shares : ndarray of shape (2, k)
        Each cut's anchors, and how closely it follows them; `spread` is the same, as H.
    at_anchors
        (H'TH)⁻¹
    """

    def __init__(
        self, row_sums: Floats, links: tuple[Floats, Ints, Floats], own: Floats, pinned: Bools
    ) -> None:
        k, (neighbours, ends, strengths) = len(row_sums), links
        before = np.append(0.0, neighbours[:-1] * pinned[:-1])
        after = np.append(neighbours[:-1] * pinned[1:], 0.0)
        inner = neighbours * ~(pinned | np.append(pinned[1:], True))
        self.local = Chain(np.array([inner, np.where(pinned, 1e100, own + before + after)]))
        self.shares = self.local.solve(np.column_stack([before, after])).T
        self.shares[:, pinned] = [[1.0], [0.0]]
        left, m = pinned.cumsum() - 1, int(pinned.sum())
        self.sides = np.array([left, np.minimum(left + 1, m - 1)])
        self.spread = spread = _sparse(self.sides, self.shares, m)
        pairs = np.hstack([np.arange(k - 1) + np.arange(2)[:, None], ends.T])
        changes = _sparse(pairs, np.broadcast_to([[1.0], [-1.0]], pairs.shape), k) @ spread
        couplings = np.append(neighbours[:-1], strengths)[:, None]
        matrix = changes.T @ (changes * couplings) + spread.T @ (spread * row_sums[:, None])
        self.at_anchors = inverse_from(upper_cholesky(matrix.toarray()))

    def entries(self, i: Ints, j: Ints) -> Floats:
        return self.local.inverse_entries(i, j) + self.interpolate(self.at_anchors, i, j)

    def interpolate(self, matrix: Floats, i: Ints, j: Ints) -> Floats:
        """(H matrix H')[i, j]"""
        total = np.zeros(np.broadcast_shapes(i.shape, j.shape))
        for first, first_share in zip(self.sides[:, i], self.shares[:, i], strict=True):
            for second, second_share in zip(self.sides[:, j], self.shares[:, j], strict=True):
                total += first_share * second_share * matrix[first, second]
        return total


def choose_anchors(neighbours: Floats, own: Floats) -> Bools:
    """Evenly spaced in the distance over which a chain forgets, and beside each weak coupling."""
    with np.errstate(all="ignore"):
        lengths = np.sqrt(np.abs(own[:-1] + own[1:]) / neighbours[:-1])
    lengths, step = np.fmin(lengths, 1.0), 1.0
    for _ in range(20):
        step = float(np.clip(np.minimum(lengths, step).sum() / _ANCHORS, 1e-4, 0.1))
    pinned = np.ones(len(own), dtype=bool)
    pinned[1:-1] = np.diff(np.minimum(lengths / step, 1.0).cumsum() // 1, prepend=0)[:-1] > 0
    pinned[:-1] |= lengths >= step
    return pinned


def _sparse(columns: Ints, values: Floats, width: int) -> "sparse.csr_array":
    """Row r has values[:, r] in columns[:, r]."""
    rows = np.tile(np.arange(columns.shape[1]), 2)
    return sparse.csr_array((values.ravel(), (rows, columns.ravel())), (columns.shape[1], width))

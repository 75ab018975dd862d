"""A few nodes that stand in for many rows, as a curve is smooth in its row's linear predictor.

Work on n rows at k values then costs n + k, not n × k.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.deferred import sparse

# Chebyshev's nodes on each unit of the linear predictor. Every link is then met to about 1e-10.
_ORDER = 16
_ANGLES = np.pi * (np.arange(_ORDER) + 0.5) / _ORDER
_NODES = (1 + np.cos(_ANGLES)) / 2
_TO_NODES = np.cos(np.outer(np.arange(_ORDER), _ANGLES)) * (2 / _ORDER)
_TO_NODES[0] /= 2
_CLOSE = 1e-7  # A spline baseline's means are themselves integrated to about this.


@dataclass(frozen=True, eq=False)
class Interpolation:
    """The nodes' predictors and strata; each row's panel of nodes, and its weights on those."""

    eta: Floats
    strata: Ints
    panels: Ints
    weights: Floats

    @classmethod
    def of(cls, eta: Floats, strata: Ints) -> "Interpolation | None":
        """None unless there would be far fewer nodes than rows."""
        if len(eta) <= 4 * _ORDER:
            return None
        floors = np.floor(eta)
        least, width = floors.min(), np.ptp(floors) + 1
        if not width < 2**20:  # Also for a row with a missing or absurd covariate.
            return None
        keys, panels = np.unique(strata * width + (floors - least), return_inverse=True)
        if 2 * _ORDER * len(keys) >= len(eta):
            return None
        own_strata, starts = np.divmod(keys, width)
        polynomials = np.polynomial.chebyshev.chebvander(2 * (eta - floors) - 1, _ORDER - 1)
        return cls(
            (least + starts[:, None] + _NODES).ravel(),
            own_strata.astype(np.intp).repeat(_ORDER),
            panels,
            polynomials @ _TO_NODES,
        )

    def matrix(self) -> Any:
        """Each row as a combination of nodes: sparse, (n, nodes)."""
        places = self.panels[:, None] * _ORDER + np.arange(_ORDER)
        starts = _ORDER * np.arange(len(places) + 1)
        return sparse.csr_array((self.weights.ravel(), places.ravel(), starts))

    def follows(self, values: Floats) -> bool:
        """Whether values of shape (nodes, m) are smooth enough: their last terms are negligible."""
        by_panel = values.T.reshape(values.shape[1], -1, _ORDER)
        sizes = np.abs(by_panel)
        # Positive values must keep their digits even where they are small.
        scale = sizes.min(axis=2) if (values > 0).all() else sizes.max(axis=2)
        close = np.abs(by_panel @ _TO_NODES[-1]) <= _CLOSE * scale
        return bool(close.all() and np.isfinite(values).all())

    def to_rows(self, values: Floats) -> Floats:
        """From (nodes, m) to (n, m). What is constant over a panel stays exactly so."""
        result = np.empty((len(self.panels), values.shape[1]))
        for column, by_panel in enumerate(values.T.reshape(values.shape[1], -1, _ORDER)):
            rises = np.einsum("nq,nq->n", self.weights, (by_panel - by_panel[:, :1])[self.panels])
            result[:, column] = by_panel[self.panels, 0] + rises
        return result

"""The posterior of each cluster's random intercept, with as many nodes as that cluster needs."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from survcpm.arrays import Bools, Floats, Ints
from survcpm.deferred import special
from survcpm.kernels import quadrature
from survcpm.kernels.node_scores import LANES, MOST_NODES, NodeScores
from survcpm.kernels.quadrature import ERROR
from survcpm.kernels.threads import in_pieces
from survcpm.likelihoods.links import Link

# With fewer, the information is too rough for Newton's method and for standard errors.
LEAST_NODES = 5
# A posterior that these Gauss–Hermite rules cannot follow has a cliff, as when a cluster's outcomes
# are all the same and sd is large. Evenly spaced nodes then do far better.
_HERMITE, _EVEN = (8, 12, 16, 24, 32, 48), (64, 96, 160, MOST_NODES)
# Nodes are added until the clusters' mean error is under this. Estimates then have five digits.
_ENOUGH = 3e-6
# Past this mean error, the third digit of the estimates is in doubt.
TOO_ROUGH = 1e-3


@cache
def _rules(hermite: tuple[int, ...]) -> tuple[Floats, Ints]:
    """These rules and then the even ones, filled out with nodes of no weight; and their starts."""
    parts = []
    for size in hermite:
        nodes, weights = special.roots_hermitenorm(size)
        rule = np.tile([[0.0], [-np.inf]], size + -size % LANES)
        rule[:, :size] = nodes, np.log(weights / weights.sum()) + nodes**2 / 2
        parts.append(rule)
    for size in _EVEN:
        weight = 2 / (size - 1) / np.sqrt(2 * np.pi)
        parts.append(np.array([np.linspace(-1, 1, size), np.full(size, np.log(weight))]))
    return np.hstack(parts), np.cumsum([0, *(part.shape[1] for part in parts)])


@dataclass(frozen=True, eq=False)
class Posterior:
    """The standard normal z of each cluster given its terms, at one theta.

    Attributes
    ----------
    summaries, nodes
        The kernel's summaries, one row for each cluster; and how many nodes each took.
    means : ndarray of shape (8, terms)
        The weighted posterior means of each term's derivatives.
    by_sd
        The row of `scores`' matrix U for the standard deviation.
    """

    members: Ints
    summaries: Floats
    nodes: Ints
    means: Floats
    scores: NodeScores
    by_sd: Floats
    workspace: Floats

    @cached_property
    def totals(self) -> Floats:
        return self.summaries.sum(axis=0)

    @property
    def mean_error(self) -> float:
        return float(self.totals[ERROR]) / len(self.summaries)

    def gathered(self, columns: Floats, *, lower_only: bool = False) -> Floats:
        """The rows of U for sd, and then for parameters that shift the terms by these columns."""
        result = np.empty((1 + len(columns), self.scores.n_nodes))
        result[0] = self.by_sd
        self.scores.fill_gathered(columns, lower_only, result[1:])
        return result

    def forget_sd(self) -> None:
        """Leave sd no gradient and no tie to other parameters, so that no step moves it."""
        self.by_sd[:] = self.means[quadrature.Z_SLOPE :] = 0.0
        self.totals[quadrature.STIFFNESS] = 1.0


class Integral:
    """Terms in clusters. A term is the log of an interval's probability, or of a density.

    `nodes` is the number for every cluster, or None to choose them.
    """

    def __init__(
        self,
        link: Link,
        clusters: Ints,
        n_clusters: int,
        is_density: Bools,
        weights: Floats | None,
        nodes: int | None,
    ) -> None:
        self._link, self._hermite = link, _HERMITE if nodes is None else (nodes,)
        self._ladder = self._hermite + _EVEN * (nodes is None)
        self._weights = np.ones(len(clusters)) if weights is None else weights
        self._members = np.argsort(2 * clusters + is_density, kind="stable").astype(np.int32)
        self._sizes = np.bincount(clusters, minlength=n_clusters)
        self._starts = np.append(0, self._sizes.cumsum())
        self._n_bounded = np.bincount(clusters[~is_density], minlength=n_clusters)

    def posterior(self, bounds: Floats, sd: float, workspace: Floats | None) -> Posterior:
        """`bounds` has each term's upper bound, lower bound and width where z is 0.

        The workspace remembers each cluster's mode and rule. Within one ascent a rule only
        grows, so the iteration cannot cycle between two.
        """
        n_clusters, top = len(self._sizes), len(self._ladder) - 1
        workspace = np.zeros(2 * n_clusters) if workspace is None else workspace
        while True:
            posterior = self._integrate(bounds, sd, workspace)
            workspace, errors = posterior.workspace, posterior.summaries[:, ERROR]
            rungs, modes = workspace[: 2 * n_clusters].reshape(2, -1)
            if not np.isfinite(posterior.mean_error):
                modes[:] = 0.0
                return posterior
            if errors[rungs < top].sum() <= _ENOUGH * n_clusters:
                return posterior
            # A rung gains about one digit.
            lacking = np.log10(np.maximum(errors / (_ENOUGH / 2), 1.0))
            rungs[:] = np.minimum(rungs + np.ceil(np.minimum(lacking / 1.5, 3)), top)

    def _integrate(self, bounds: Floats, sd: float, workspace: Floats) -> Posterior:
        n_clusters, n = len(self._sizes), len(self._members)
        rules, rule_starts = _rules(self._hermite)
        rungs = workspace[:n_clusters].astype(np.intp)
        counts, firsts = np.diff(rule_starts)[rungs], rule_starts[rungs]
        pairs, head = int(counts @ self._sizes), 2 * n_clusters + 8 * n
        if len(workspace) < (size := head + 2 * pairs + int(counts.sum())):
            spare = size // 8 if rungs.any() else 0  # Rules that have grown may grow again.
            remembered, workspace = workspace[: 2 * n_clusters], np.empty(size + spare)
            workspace[: 2 * n_clusters] = remembered
        modes, room = workspace[n_clusters : 2 * n_clusters], workspace[head:size]
        means, summaries = workspace[2 * n_clusters : head].reshape(8, n), np.empty((n_clusters, 5))
        scores = NodeScores(self._members, self._starts, counts, room)
        even = int(rule_starts[len(self._hermite)])
        fixed = self._link.code, bounds, self._weights, self._n_bounded, sd, rules, firsts, even
        filled = modes, summaries, means, scores
        in_pieces(
            lambda start, stop: quadrature.fill_posterior(*fixed, start, stop, *filled),
            n_clusters,
            8 * pairs // n_clusters,
        )
        nodes = np.array(self._ladder)[rungs]
        return Posterior(
            self._members, summaries, nodes, means, scores, room[2 * pairs :], workspace
        )

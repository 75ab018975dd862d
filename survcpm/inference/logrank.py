"""The log-rank test and its weighted forms, on a pooled risk table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.errors import DataError
from survcpm.inference.criteria import chi_square_p
from survcpm.inference.jackknife import Influence
from survcpm.kernels import group_sums, risk_sets
from survcpm.likelihoods.risk_table import RiskTable

MAX_GROUPS = 2_000


@dataclass(frozen=True, eq=False)
class GroupComparison:
    """Each group's observed and expected events, and the covariance of their differences.

    `free` lists the groups whose differences do not follow from those of the others.
    """

    observed: Floats
    expected: Floats
    covariance: Floats
    free: Ints

    @property
    def df(self) -> int:
        return len(self.free)

    @cached_property
    def statistic(self) -> float:
        """The χ²; 0 if no two groups can be compared, and NaN if the covariance is singular."""
        if not self.df:
            return 0.0
        if self.df == 1:
            j = self.free.item()
            variance, difference = self.covariance[j, j], self.observed[j] - self.expected[j]
            return float(difference**2 / variance) if variance > 0 else np.nan
        differences = (self.observed - self.expected)[self.free]
        covariance = self.covariance[self.free][:, self.free]
        if (covariance.diagonal() <= 0).any():
            return np.nan
        errors = np.sqrt(covariance.diagonal())
        sizes, axes = np.linalg.eigh(covariance / errors / errors[:, None])
        if sizes[0] < 1e-12:
            return np.nan
        return float(((differences / errors) @ axes) ** 2 @ (1 / sizes))

    @property
    def pvalue(self) -> float:
        return float(chi_square_p(self.statistic, self.df))


def compare_groups(
    table: RiskTable,
    groups: Ints,
    n_groups: int,
    emphasis: Floats | None = None,
    robust: bool = False,
) -> GroupComparison:
    """The log-rank sums (Mantel, 1966) over the table's strata.

    `groups` has a code under `n_groups` for each of the sample's rows, and `emphasis` a weight for
    each position. The covariance is hypergeometric, which needs whole case weights; with `robust`
    it is that of the rows' weighted scores (Lin and Wei, 1989).
    """
    refuse_many_groups(n_groups, MAX_GROUPS)
    timeline = table.timeline
    groups = groups.astype(np.int32, copy=False).take(timeline.order)
    observed, expected = np.zeros(n_groups), np.zeros(n_groups)
    shared = np.zeros((n_groups, n_groups))
    group_sums.fill_group_sums(
        timeline.low,
        timeline.exact.view(np.uint8),
        groups,
        table.weights,
        timeline.starts,
        timeline.entry,
        None if timeline.entry is None else timeline.entry.argsort().astype(np.int32),
        table.events,
        table.survivors,
        emphasis,
        not robust,
        observed,
        expected,
        shared,
    )
    shared = shared + shared.T
    diagonal = slice(None, None, n_groups + 1)
    shared.flat[diagonal] = 0.0
    covariance = 0.0 - shared
    covariance.flat[diagonal] = shared.sum(axis=1)
    if robust:
        covariance = _robust_covariance(table, groups, n_groups, emphasis)
    return GroupComparison(observed, expected, covariance, free_groups(shared))


def refuse_many_groups(n_groups: int, most: int) -> None:
    if n_groups > most:
        raise DataError(
            f"{n_groups:,} groups are past the limit of {most:,} in this test. For a measurement, "
            "use a regression, or group it with a comparison such as I(age > 65)."
        )


def free_groups(shared: Floats) -> Ints:
    """All but one of each set of groups that `shared` links: a set's differences add up to 0.

    Leaving out the best informed group keeps the others' covariance far from singular.
    """
    if np.count_nonzero(shared[0, 1:]) == len(shared) - 1:  # The usual case: one set.
        return (np.arange(len(shared)) != shared.sum(axis=1).argmax()).nonzero()[0]
    unseen, free = np.ones(len(shared), dtype=bool), []
    for first in np.argsort(-shared.sum(axis=1)).tolist():
        waiting = [first] if unseen[first] else []
        unseen[first] = False
        while waiting:
            linked = np.flatnonzero(unseen & (shared[waiting.pop()] > 0)).tolist()
            unseen[linked] = False
            waiting += linked
            free += linked
    return np.array(sorted(free), dtype=np.intp)


def _robust_covariance(
    table: RiskTable, groups: Ints, n_groups: int, emphasis: Floats | None
) -> Floats:
    timeline, at_risk = table.timeline, table.events + table.survivors
    inverse = np.divide(1.0, at_risk, out=at_risk, where=at_risk > 0)
    emphasis = np.ones(len(inverse)) if emphasis is None else emphasis
    on_event = (table.survivors * inverse)[timeline.low] * timeline.exact
    martingale = Influence(-table.events * inverse, on_event)
    whole = martingale.totals(table, emphasis)
    scores = np.empty((n_groups, len(groups)))
    for group in range(n_groups):
        own = table.take(np.flatnonzero(groups == group))
        share = (own.events + own.survivors) * inverse
        scores[group] = whole * (groups == group) - martingale.totals(table, emphasis * share)
    if table.weights is not None:
        scores *= table.weights
    return scores @ scores.T


def fleming_harrington(table: RiskTable, rho: float, gamma: float) -> Floats | None:
    """S(t-)^rho (1 - S(t-))^gamma from each stratum's pooled curve; None for equal weights."""
    if not (0 <= rho < np.inf and 0 <= gamma < np.inf):
        raise ValueError(f"rho={rho!r} and gamma={gamma!r} must be numbers, 0 or more.")
    if rho == 0 and gamma == 0:
        return None
    for gaps in table.gaps.values():
        if len(fatal := gaps[table.survivors[gaps] == 0]):
            raise DataError(
                f"Everyone at risk at {table.timeline.values[fatal[0]]:g} has the event, and "
                "others enter later, so the pooled curve gives no weights past it. Use rho=0 and "
                "gamma=0, or only the rows that last beyond that time."
            )
    survival, cdf = table.product_limit()
    emphasis = table.just_before(survival, 1.0) ** rho
    return emphasis * table.just_before(cdf, 0.0) ** gamma if gamma else emphasis


def gehan(table: RiskTable) -> Floats:
    """The number at risk (Gehan, 1965; Breslow, 1970)."""
    return table.events + table.survivors


def tarone_ware(table: RiskTable) -> Floats:
    """The root of the number at risk (Tarone and Ware, 1977)."""
    return np.sqrt(gehan(table))


def peto(table: RiskTable) -> Floats:
    """The pooled S(t) with one more survivor in each risk set (Peto and Peto, 1972)."""
    survival, cdf = np.empty((2, len(table.events)))
    starts = table.timeline.starts
    risk_sets.fill_product_limit(table.events, table.survivors + 1.0, starts, survival, cdf)
    return survival

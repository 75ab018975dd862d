"""The classical comparisons of groups: sums of squares, of values or of midranks."""

from dataclasses import dataclass

import numpy as np

from survcpm.arrays import Floats, Ints
from survcpm.deferred import special
from survcpm.inference.curves import link_limits
from survcpm.inference.wald import critical_value
from survcpm.inputs.timeline import rank_values
from survcpm.kernels import group_sums
from survcpm.likelihoods.links import LINKS


@dataclass(frozen=True, eq=False)
class OneWay:
    """Each group's size and mean, and the sums of squares, in units of `unit` squared."""

    sizes: Floats
    means: Floats
    deviations: Floats
    within: float
    unit: float

    @classmethod
    def of(cls, values: Floats, codes: Ints, n_groups: int, counts: Floats | None) -> "OneWay":
        """`counts` says how many rows each stands for."""
        origin = float(values[0])
        unit = max(float(values.max()) - origin, origin - float(values.min())) or 1.0
        sizes, means = np.empty((2, n_groups))
        within = group_sums.fill_means(values, codes, counts, origin, unit, sizes, means)
        return cls(sizes, origin + unit * means, means - sizes @ means / sizes.sum(), within, unit)

    @property
    def between(self) -> float:
        return float(self.sizes @ self.deviations**2)

    @property
    def df(self) -> tuple[int, int]:
        return len(self.sizes) - 1, int(self.sizes.sum()) - len(self.sizes)

    def differences(self) -> tuple[Floats, Floats]:
        """Each later group's mean minus the first's, and its error from the pooled variance."""
        errors = np.sqrt(self.within / self.df[1] * (1 / self.sizes[1:] + 1 / self.sizes[0]))
        return self.unit * (self.deviations[1:] - self.deviations[0]), self.unit * errors

    def rank_statistic(self) -> float:
        """Kruskal and Wallis's χ², corrected for ties, when the values are midranks."""
        return sum(self.df) * self.between / (self.between + self.within)


def t_interval(values: Floats, errors: Floats, df: int, alpha: float) -> dict[str, Floats]:
    critical_value(alpha)
    margin = -special.stdtrit(df, alpha / 2) * errors
    p = 2 * special.stdtr(df, -np.abs(values / errors))
    return {"estimate": values, "lower": values - margin, "upper": values + margin, "p": p}


def sorted_midranks(values: Floats, counts: Floats | None) -> tuple[Ints, Ints, Floats]:
    """The order of the values, and for each sorted row its level and its midrank."""
    order, levels, _, _ = rank_values(np.ascontiguousarray(values, dtype=float))
    sizes = np.bincount(levels, None if counts is None else counts[order])
    return order, levels, (sizes.cumsum() - (sizes - 1) / 2)[levels]


def midranks(values: Floats) -> Floats:
    order, _, ranks = sorted_midranks(values, None)
    result = np.empty(len(values))
    result[order] = ranks
    return result


def signed_rank_statistic(differences: Floats) -> float:
    """The square of Wilcoxon's standardised signed-rank sum; zero differences are dropped."""
    differences = differences[differences != 0]
    order, _, ranks = sorted_midranks(np.abs(differences), None)
    return float(np.copysign(ranks, differences[order]).sum() ** 2 / (ranks * ranks).sum())


def cross_table(levels: Ints, codes: Ints, counts: Floats | None) -> Floats:
    """The rows at each level in each group: (groups, levels)."""
    shape = int(codes.max()) + 1, int(levels.max()) + 1
    cells = np.bincount(codes * shape[1] + levels, counts, shape[0] * shape[1])
    return cells.reshape(shape).astype(np.float64)


def pearson_statistic(table: Floats) -> float:
    expected = np.outer(table.sum(axis=1), table.sum(axis=0) / table.sum())
    return float(((table - expected) ** 2 / expected).sum())


def probabilistic_index(table: Floats, alpha: float) -> tuple[float, float, float]:
    """P(second > first) + P(tie) / 2 from a table of two groups, with limits.

    The variance is that of DeLong and others (1988), and the limits are on the logit scale.
    """
    sizes = table.sum(axis=1)
    shares = table / sizes[:, None]
    under = shares.cumsum(axis=1) - shares / 2
    index = (shares[1] * under[0]).sum()
    spreads = (shares * np.array([1 - under[1] - index, under[0] - index]) ** 2).sum(axis=1)
    if sizes.min() < 2 or not spreads.sum() > 1e-24:
        return float(index), np.nan, np.nan
    margin = critical_value(alpha) * np.sqrt((spreads / (sizes - 1)).sum())
    lower, upper = link_limits(LINKS["logit"], index, 1 - index, margin)
    return float(index), float(lower), float(upper)

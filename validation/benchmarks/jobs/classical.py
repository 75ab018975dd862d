"""The classical tests, from a frame to the p-value."""

import numpy as np
import pandas as pd

import survcpm as sc
from validation.benchmarks.harness import Job, Peer

ROWS = 1_000_000


def grouped_data(groups):
    rng, rows = np.random.default_rng(0), np.arange(ROWS)
    return lambda: pd.DataFrame(
        {"y": rng.normal(size=ROWS), "g": rows % groups, "id": rows // groups}
    )


def scipy_test(name, **options):
    def call(data):
        from scipy import stats

        y, g = data.y.to_numpy(), data.g.to_numpy()
        return getattr(stats, name)(
            *(y[g == level] for level in range(g.max() + 1)), **options
        ).pvalue

    return [Peer(f"SciPy {name}", "scipy.stats", call)]


def scipy_rank_difference(data):
    from scipy import stats

    ranks = data.assign(y=stats.rankdata(data.y)).pivot(index="id", columns="g", values="y")
    return stats.wilcoxon(ranks[1], ranks[0]).pvalue


JOBS = [
    Job(
        "wilcoxon, 1,000,000 rows",
        grouped_data(2),
        lambda data: sc.wilcoxon("y ~ g", data).pvalue,
        scipy_test("mannwhitneyu", use_continuity=False),
        least=2,
    ),
    Job(
        "kruskal_wallis, 1,000,000 rows in 5 groups",
        grouped_data(5),
        lambda data: sc.kruskal_wallis("y ~ g", data).pvalue,
        scipy_test("kruskal"),
        least=2,
    ),
    Job(
        "rank_difference, 1,000,000 rows",
        grouped_data(2),
        lambda data: sc.rank_difference("y ~ g", data, pair="id").pvalue,
        [Peer("SciPy rankdata and wilcoxon", "scipy.stats", scipy_rank_difference)],
        least=2,
    ),
]

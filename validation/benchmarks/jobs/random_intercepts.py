"""A random intercept on clusters of ten rows."""

from functools import partial

import numpy as np
import pandas as pd

import survcpm as sc
from validation.benchmarks.data import covariates, right_side
from validation.benchmarks.harness import Job, Peer, RPeer, Scaling
from validation.benchmarks.peers import estimates

COLUMNS, NODES = 5, 8
RIGHT = f"{right_side(COLUMNS)} + (1 | id)"


def clustered_data(n):
    """`y` is logistic around its predictor and an intercept of SD 1; `grade` is its fifth."""
    rng = np.random.default_rng(0)
    x, cluster = rng.standard_normal((COLUMNS, n)), np.arange(n) // 10
    y = np.linspace(-0.3, 0.3, COLUMNS) @ x + rng.normal(size=n // 10)[cluster]
    y += rng.logistic(size=n)
    columns = dict(zip(covariates(COLUMNS), x, strict=True))
    return pd.DataFrame({**columns, "id": cluster, "y": y, "grade": pd.qcut(y, 5, labels=False)})


def ours(outcome, nodes, data):
    fit = sc.cpm(f"{outcome} ~ {RIGHT}", data, nodes=nodes)
    return [*estimates(fit), fit.random_sd]


def five_levels(data):
    """Another model than the continuous one, so it is timed only."""
    ours("grade", NODES, data)


CLMM = f"""
    f <- clmm(grade ~ {RIGHT}, data = d, nAGQ = {NODES})
    c(f$beta, sqrt(diag(vcov(f)))[names(f$beta)], f$ST[[1]])
"""

JOBS = [
    Job(
        "random intercept, 5 levels, 10,000 × 5 in 1,000 clusters",
        partial(clustered_data, 10_000),
        partial(ours, "grade", NODES),
        [
            RPeer(
                "R clmm",
                "ordinal",
                CLMM,
                prepare="d$grade <- ordered(d$grade); d$id <- factor(d$id)",
            )
        ],
        least=20,
        tolerance=1e-3,
    ),
    Job(
        "random intercept, continuous, 10,000 × 5 in 1,000 clusters",
        partial(clustered_data, 10_000),
        partial(ours, "y", NODES),
        [Peer("survcpm, 5 levels", "survcpm", five_levels)],
        least=0.1,
        yardstick=True,
    ),
    Scaling(
        "random intercept, continuous, 5 columns",
        clustered_data,
        partial(ours, "y", None),
        (20_000, 200_000),
    ),
]

"""Jobs from a table: one cohort with every kind of column, at a small size and a large one."""

from functools import partial

import numpy as np
import pandas as pd

from validation.benchmarks.data import right_side, survival_data
from validation.benchmarks.harness import Job

RIGHT = right_side(5)
SURVIVAL = f"Surv(time, event) ~ {RIGHT}"
SIZES = (2_000, 100_000)
TIMES = [0.5, 1.0]


def cohort(n):
    """Five covariates, and times with a few ties.

    `y` is continuous and logistic; `grade` is its fifth, and `good` its sign. `day` has many ties.
    """
    data, rng = survival_data(n, 5, days=3650), np.random.default_rng(1)
    time = data["time"] / 3650
    y = 0.5 * data["x1"] - 0.3 * data["x2"] + rng.logistic(size=n)
    return data.assign(
        time=time,
        day=np.ceil(30 * time),
        entry=time * rng.random(n) * rng.integers(2, size=n),
        cause=data["event"] * rng.integers(1, 3, n),
        y=y.round(6),  # orm merges values that agree to seven decimals.
        grade=pd.qcut(y, 5, labels=False),
        good=(y > 0).astype(int),
        arm=rng.integers(2, size=n),
        site=rng.integers(20, size=n),
        clinic=rng.integers(200, size=n),
        w=rng.integers(1, 4, n),
    )


def cases(name, ours, *peers, sizes=SIZES, data=cohort, **options):
    """A job at each size. --quick leaves out all but the first."""
    return [
        Job(
            f"{name}, {n:,} rows",
            partial(data, n),
            ours,
            peers,
            least=2,
            slow=n > sizes[0],
            **options,
        )
        for n in sizes
    ]

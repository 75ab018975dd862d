"""Interval-censored data from six random visits for each row."""

from functools import partial

import survcpm as sc
from validation.benchmarks.data import interval_data, right_side
from validation.benchmarks.harness import Job, Scaling
from validation.benchmarks.peers import estimates, icenreg

COLUMNS = 5


def turnbull(data):
    return sc.turnbull("Interval(low, high) ~ 1", data).llf


def cox(data):
    return estimates(sc.cox(f"Interval(low, high) ~ {right_side(COLUMNS)}", data))


JOBS = [
    Job(
        "turnbull, 100,000 intervals",
        partial(interval_data, 100_000, 0),
        turnbull,
        [icenreg(0.16)],
        least=3,
        aim=6,
    ),
    Job(
        "cox, 10,000 intervals × 5",
        partial(interval_data, 10_000, COLUMNS),
        cox,
        [icenreg(0.34)],
        least=15,
        aim=30,
    ),
    *(
        Scaling(
            f"cox, intervals, 5 columns, {exact:.0%} exact",
            partial(interval_data, p=COLUMNS, exact=exact),
            cox,
            (100_000, 1_000_000),
            most_time_ratio=15,
            most_bytes=1e9,
        )
        for exact in (0.0, 0.3)
    ),
]

"""Regression with a free baseline: one intercept for each of about 300,000 values."""

from dataclasses import replace
from functools import partial

import survcpm as sc
from survcpm.kernels.links import NAMES as LINKS
from validation.benchmarks.data import continuous_data, right_side, survival_data
from validation.benchmarks.harness import Job, Scaling
from validation.benchmarks.peers import cox_peers, estimates, lognormal_peers, r_orm

ROWS, COLUMNS = 300_000, 10
RIGHT = right_side(COLUMNS)


def cpm(data, link="logit"):
    return estimates(sc.cpm(f"y ~ {RIGHT}", data, link=link))


def cox(data):
    return estimates(sc.cox(f"Surv(time, event) ~ {RIGHT}", data))


def aft(data):
    """The peers fit a parametric model, so there is no answer to compare."""
    estimates(sc.aft(f"Surv(time, event) ~ {RIGHT}", data))


JOBS = [
    Job(
        "cpm, 300,000 × 10, no ties",
        partial(continuous_data, ROWS, COLUMNS),
        cpm,
        [r_orm(COLUMNS)],
        least=50,
        aim=100,
    ),
    Job(
        "cox, full likelihood, 300,000 × 10",
        partial(survival_data, ROWS, COLUMNS),
        cox,
        [replace(peer, tolerance=None) for peer in cox_peers(COLUMNS)],
        least=4,
        aim=8,
        # The peers maximise the partial likelihood, which is close to the full one, not equal.
        tolerance=1e-3,
    ),
    Job(
        "aft, free baseline, 300,000 × 10",
        partial(survival_data, ROWS, COLUMNS),
        aft,
        lognormal_peers(COLUMNS),
        least=4,
        aim=8,
    ),
    *(
        Scaling(
            f"cpm, {link} link, 10 columns, no ties",
            partial(continuous_data, p=COLUMNS),
            partial(cpm, link=link),
            (ROWS, 10 * ROWS),
            most_time_ratio=14,
            most_input_multiple=3,
            slow=link not in ("logit", "loglog"),
        )
        for link in LINKS
    ),
]

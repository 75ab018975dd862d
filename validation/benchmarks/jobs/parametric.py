"""Parametric accelerated failure time models."""

from functools import partial

import numpy as np

import survcpm as sc
from validation.benchmarks.data import covariates, interval_data, right_side, survival_data
from validation.benchmarks.harness import Job, Peer, RPeer, Scaling
from validation.benchmarks.peers import lognormal_peers

COLUMNS = 10
RIGHT = right_side(COLUMNS)


def slopes(fit):
    return fit.location_scale().loc[covariates(COLUMNS)].to_numpy().T


def lognormal(data):
    return slopes(sc.aft(f"Surv(time, event) ~ {RIGHT}", data, baseline="log"))


def weibull(data):
    return slopes(sc.aft(f"Interval(low, high) ~ {RIGHT}", data, link="loglog", baseline="log"))


def rust_weibull(data):
    import survival

    fit = survival.survreg(f"Surv(low, high, type='interval2') ~ {RIGHT}", data, dist="weibull")
    return np.array([survival.coef(fit)[1:11], np.sqrt(np.diag(survival.vcov(fit)))[1:11]])


def open_ends(data):
    return data.assign(low=data.low.where(data.low > 0), high=data.high.where(data.high < np.inf))


R_WEIBULL = f"""
    f <- survreg(Surv(low, high, type = "interval2") ~ {RIGHT}, d); slopes <- 1 + 1:{COLUMNS}
    c(coef(f)[slopes], sqrt(diag(vcov(f)))[slopes])
"""

JOBS = [
    Job(
        "aft, log-normal, 300,000 × 10",
        partial(survival_data, 300_000, COLUMNS),
        lognormal,
        lognormal_peers(COLUMNS),
        least=6,
        aim=12,
    ),
    Job(
        "aft, log-normal, 2,000 × 10",
        partial(survival_data, 2_000, COLUMNS),
        lognormal,
        lognormal_peers(COLUMNS),
        least=2,
    ),
    Job(
        "aft, Weibull, intervals, 100,000 × 10",
        partial(interval_data, 100_000, COLUMNS),
        weibull,
        [
            Peer("survival (Rust)", "survival", rust_weibull, prepare=open_ends),
            RPeer("R survreg", "survival", R_WEIBULL, prepare="d$low[d$low == 0] <- -Inf"),
        ],
        least=2,
    ),
    Scaling(
        "aft, log-normal, 10 columns",
        partial(survival_data, p=COLUMNS),
        lognormal,
        (300_000, 3_000_000),
        most_time_ratio=14,
        most_input_multiple=4,
    ),
]

"""The main calls on tables of many shapes: tiny to huge, narrow to wide, few ties and many."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import survcpm as sc
from validation.benchmarks.data import continuous_data, right_side, survival_data
from validation.benchmarks.harness import Job, Peer
from validation.benchmarks.jobs import groups
from validation.benchmarks.peers import estimates, lognormal_peers, r_orm, rust_coxph

SIZES = (50, 2_000, 100_000, 3_000_000)


def least_for(rows):
    return 2 if rows >= 2_000 else None


def cox_job(method, shape, data, right, *, peer=None, **options):
    formula = f"Surv(time, event) ~ {right}"

    def ours(table):
        found = estimates(sc.cox(formula, table, method=method))
        # The peer maximises the partial likelihood, which is close to the full one, not equal.
        return found if method == "efron" else None

    name = f"cox, {'Efron' if method == 'efron' else 'full likelihood'}, {shape}"
    return Job(name, data, ours, [peer or rust_coxph(formula)], **{"least": 2, **options})


def plain_cox(method, n, p, days=None, **options):
    shape = f"{n:,} × {p}" + (", days" if days else "")
    data = partial(survival_data, n, p, days=days)
    return cox_job(method, shape, data, right_side(p), **{"least": least_for(n), **options})


def sites():
    data = survival_data(20_000, 2, days=365)
    codes = np.random.default_rng(1).integers(200, size=len(data))
    return data.assign(site=[f"site {code:03}" for code in codes])


def to_polars(data):
    import polars

    return polars.DataFrame({name: data[name].to_numpy() for name in data})


def cox_jobs(method):
    return [
        plain_cox(method, 200, 3, least=1, aim=2),
        plain_cox(method, 2_000, 1),
        plain_cox(method, 2_000, 10),
        plain_cox(method, 2_000, 50),
        plain_cox(method, 5_000, 300),
        plain_cox(method, 100_000, 1, days=365),
        plain_cox(method, 60_000, 45, days=365, least=3),
        plain_cox(method, 900_000, 2, days=365, least=3),
        cox_job(method, "20,000 rows, a factor with 200 levels", sites, "x1 + x2 + site"),
    ]


def cpm_job(n, p, levels=None):
    def data():
        table = continuous_data(n, p)
        return table.assign(y=pd.qcut(table["y"], levels, labels=False)) if levels else table

    return Job(
        f"cpm, {n:,} × {p}, {f'{levels} levels' if levels else 'no ties'}",
        data,
        lambda table: estimates(sc.cpm(f"y ~ {right_side(p)}", table)),
        [r_orm(p)],
        least=least_for(n),
        tolerance=1e-3,  # orm stops early on small tables.
    )


def lognormal_job(n, p):
    def ours(data):
        fit = sc.aft(f"Surv(time, event) ~ {right_side(p)}", data, baseline="log")
        return fit.location_scale().to_numpy()[1:-1].T

    data, peers = partial(survival_data, n, p), lognormal_peers(p)[:1]
    return Job(f"aft, log-normal, {n:,} × {p}", data, ours, peers, least=least_for(n))


def group_job(title, ours, theirs, n):
    peers, data = [Peer("nextstat", "nextstat", theirs)], partial(groups.trial, n)
    return Job(f"{title}, {n:,} rows", data, ours, peers, least=least_for(n), series=(title, n))


JOBS = [
    *cox_jobs(None),
    *cox_jobs("efron"),
    *(plain_cox("efron", n, 2, series=("cox, Efron, 2 columns", n)) for n in SIZES),
    replace(
        plain_cox("efron", 100_000, 10, prepare=to_polars), name="cox, Efron, 100,000 × 10, polars"
    ),
    cpm_job(50, 1),
    cpm_job(2_000, 50),
    cpm_job(2_000, 300),
    cpm_job(100_000, 1, levels=5),
    lognormal_job(50, 1),
    lognormal_job(2_000, 1),
    lognormal_job(2_000, 50),
    lognormal_job(5_000, 300),
    *(group_job("kaplan_meier", groups.kaplan_meier, groups.nextstat_curve, n) for n in SIZES),
    *(group_job("logrank", groups.logrank, groups.nextstat_test, n) for n in SIZES),
]

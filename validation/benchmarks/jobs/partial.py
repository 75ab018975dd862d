"""Cox's partial likelihood by Efron's method, in each of the layouts that it is used with."""

from functools import partial

import numpy as np
import pandas as pd

import survcpm as sc
from validation.benchmarks.data import right_side, survival_data
from validation.benchmarks.harness import Job, RPeer
from validation.benchmarks.peers import cox_peers, estimates, rust_coxph

ROWS, COLUMNS = 300_000, 10
PLAIN = f"Surv(time, event) ~ {right_side(COLUMNS)}"


def start_stop_data():
    """Three rows for each patient, with a new x1 in each."""
    patients, rng = survival_data(ROWS // 3, COLUMNS), np.random.default_rng(1)
    shares = [rng.uniform(low, low + 0.45, len(patients)) for low in (0.03, 0.52)]
    ends = np.array([np.zeros(len(patients)), *shares, np.ones(len(patients))])
    ends = np.ceil(1e6 * ends * (patients["time"].to_numpy() + 1e-3))
    parts = [
        patients.assign(start=ends[j], time=ends[j + 1], x1=rng.standard_normal(len(patients)))
        for j in range(3)
    ]
    return pd.concat(
        [parts[0].assign(event=0), parts[1].assign(event=0), parts[2]], ignore_index=True
    )


def grouped_data(groups):
    data = survival_data(ROWS, COLUMNS)
    return data.assign(group=np.random.default_rng(1).integers(groups, size=ROWS))


def efron(formula, data, cluster=None):
    return estimates(sc.cox(formula, data, method="efron", cluster=cluster))


def layout_job(name, data, formula, cluster=None):
    """lifelines takes minutes on these, and scikit-survival has none of them."""
    theirs = formula + (f" + cluster({cluster})" if cluster else "")
    code = f"f <- coxph({theirs}, d); c(coef(f), sqrt(diag(vcov(f))))"
    peers = [rust_coxph(theirs), RPeer("R coxph", "survival", code)]
    ours = partial(efron, formula, cluster=cluster)
    return Job(f"cox, Efron, 300,000 × 10, {name}", data, ours, peers, least=3)


JOBS = [
    Job(
        "cox, Efron, 300,000 × 10",
        partial(survival_data, ROWS, COLUMNS),
        partial(efron, PLAIN),
        cox_peers(COLUMNS),
        least=5,
        aim=10,
    ),
    layout_job("start-stop rows", start_stop_data, PLAIN.replace("(time", "(start, time")),
    layout_job("10,000 strata", partial(grouped_data, 10_000), f"{PLAIN} + strata(group)"),
    layout_job("heavy ties", partial(survival_data, ROWS, COLUMNS, days=20), PLAIN),
    layout_job("30,000 clusters", partial(grouped_data, 30_000), PLAIN, "group"),
]

"""The Fine–Gray model, with its sandwich errors."""

from functools import partial

import numpy as np

import survcpm as sc
from validation.benchmarks.data import right_side, survival_data
from validation.benchmarks.harness import Job, RPeer
from validation.benchmarks.peers import estimates

COLUMNS = 5
CRR = RPeer(
    "R cmprsk::crr",
    "cmprsk",
    "f <- crr(d$time, d$cause, x, gtol = 1e-9); c(f$coef, sqrt(diag(f$var)))",
    prepare=f'x <- as.matrix(d[paste0("x", 1:{COLUMNS})])',
)


def competing_data(rows):
    """Two fifths of the events are of the competing cause."""
    data = survival_data(rows, COLUMNS)
    competing = np.random.default_rng(1).random(rows) < 0.4
    return data.assign(cause=data["event"] * (1 + competing))


def fine_gray(data):
    return estimates(sc.fine_gray(f"Surv(time, cause) ~ {right_side(COLUMNS)}", data, cause=1))


JOBS = [
    Job("fine_gray, 2,000 × 5", partial(competing_data, 2_000), fine_gray, [CRR], least=2),
    Job(
        "fine_gray, 10,000 × 5",
        partial(competing_data, 10_000),
        fine_gray,
        [CRR],
        least=20,
        slow=True,
    ),
]

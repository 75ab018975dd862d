"""Readouts from a fitted Cox model. The fit itself is not timed."""

from functools import partial

import numpy as np

import survcpm as sc
from validation.benchmarks.data import right_side, survival_data
from validation.benchmarks.harness import Job, Peer, RPeer

COLUMNS = 10
FORMULA = f"Surv(time, event) ~ {right_side(COLUMNS)}"
TIMES = np.linspace(0.1, 2, 20)


def fitted(data):
    return sc.cox(FORMULA, data, method="efron"), data


def many_patients(prepared):
    fit, data = prepared
    return fit.predict(data).survival(TIMES, intervals=False).estimate


def fitted_by_lifelines(data):
    from lifelines import CoxPHFitter

    return CoxPHFitter().fit(data, "time", "event"), data


def many_patients_by_lifelines(prepared):
    fit, data = prepared
    return fit.predict_survival_function(data, TIMES).to_numpy().T


def whole_curve(prepared):
    fit, patient = prepared
    # A fit keeps what its first readout works out: forget that, so every run pays for it.
    estimate = fit._fitted.estimate
    block = estimate.information.block
    for name in ("baseline", "covariance", "curve_covariance"):
        vars(estimate).pop(name, None)
    for name in ("border", "solved_border", "_inverse_diagonal"):
        vars(block).pop(name, None)
    fit.predict(patient).table()


def refit(data):
    _ = sc.cox(FORMULA, data).bse


JOBS = [
    Job(
        "predict, 100,000 patients × 20 times, no limits",
        partial(survival_data, 100_000, COLUMNS),
        many_patients,
        [Peer("lifelines", "lifelines", many_patients_by_lifelines, prepare=fitted_by_lifelines)],
        prepare=fitted,
        least=5,
        # lifelines interpolates the cumulative hazard between event times.
        tolerance=5e-3,
    ),
    Job(
        "predict, a whole curve with limits, 200,000 intercepts, against the fit",
        partial(survival_data, 290_000, COLUMNS),
        whole_curve,
        [
            Peer("our own fit", "survcpm", refit),
            RPeer(
                "R survfit",
                "survival",
                "s <- survfit(f, d[1, ]); NULL",
                prepare=f"f <- coxph({FORMULA}, d)",
            ),
        ],
        prepare=lambda data: (sc.cox(FORMULA, data), data.head(1)),
        least=1,
        yardstick=True,
    ),
]

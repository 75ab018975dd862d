"""Ridge fits, and lasso paths with more rows than columns and with fewer."""

from functools import partial

import numpy as np
import pandas as pd

import survcpm as sc
from validation.benchmarks.data import covariates, right_side, survival_data
from validation.benchmarks.harness import Job, Peer, RPeer
from validation.benchmarks.peers import estimates

LAM = 200.0


def ridge_job(n, p):
    formula = f"Surv(time, event) ~ {right_side(p)}"

    def ours(data):
        return estimates(sc.cox(formula, data, method="efron", penalty=sc.Ridge(LAM)))

    def lifelines(data):
        from lifelines import CoxPHFitter

        fit = CoxPHFitter(penalizer=LAM / n).fit(data, "time", "event")
        return np.concatenate([fit.params_, fit.standard_errors_])

    code = (
        f"f <- coxph(Surv(time, event) ~ ridge({', '.join(covariates(p))}, theta = {LAM}), d)\n"
        "c(coef(f), sqrt(diag(vcov(f))))"
    )
    peers = [
        RPeer("R coxph", "survival", code),
        Peer("lifelines", "lifelines", lifelines, tolerance=1e-3),
    ]
    return Job(f"ridge Cox, {n:,} × {p}", partial(survival_data, n, p), ours, peers, least=2)


def sparse_data(n, p):
    """Ten columns have effects. All have a sample SD of 1, since Coxnet does not scale them."""
    noise = np.random.default_rng(1).standard_normal((n, p - 10))
    data = survival_data(n, 10).join(pd.DataFrame(noise, columns=covariates(p)[10:]))
    x = data[covariates(p)]
    return (x / x.std()).join(data[["time", "event"]])


def path_job(n, p, min_ratio, *, precise):
    """Coxnet's default stopping rule leaves two or three digits, and `precise` asks for more."""
    formula = f"Surv(time, event) ~ {right_side(p)}"

    def ours(data):
        return sc.penalty_path(formula, data, method="breslow", min_ratio=min_ratio).params

    def prepare(data):
        """Coxnet gets our strengths, which it wants for each row."""
        return data, ours(data).index.to_numpy() / n

    def coxnet(prepared):
        from sksurv.linear_model import CoxnetSurvivalAnalysis
        from sksurv.util import Surv

        data, alphas = prepared
        model = CoxnetSurvivalAnalysis(l1_ratio=1.0, alphas=alphas, tol=1e-13 if precise else 1e-7)
        model.fit(data[covariates(p)], Surv.from_dataframe("event", "time", data))
        return model.coef_.T

    return Job(
        f"lasso Cox path, {n:,} × {p:,}, Coxnet at {'tol=1e-13' if precise else 'its default'}",
        partial(sparse_data, n, p),
        ours,
        [Peer("scikit-survival Coxnet", "sksurv.linear_model", coxnet, prepare=prepare)],
        least=2 if precise else None,
        aim=2,
        tolerance=1e-5 if precise else 1e-2,
        floor=1.0,
    )


# Coxnet ends a path once the fit levels off, so these end before that.
PATHS = [(20_000, 20, 0.1), (2_000, 200, 0.01), (300, 2_000, 0.25)]

JOBS = [
    ridge_job(20_000, 10),
    ridge_job(2_000, 50),
    *(path_job(*size, precise=precise) for size in PATHS for precise in (True, False)),
]

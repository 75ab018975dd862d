"""Penalised fits, paths and cross-validation, with more rows than columns and with fewer."""

from functools import cache, partial

import numpy as np
import pandas as pd

import survcpm as sc
from validation.benchmarks.data import covariates, right_side, survival_data
from validation.benchmarks.harness import Job, Peer, RPeer
from validation.benchmarks.peers import estimates

LAM = 200.0


@cache
def formula_of(p):
    return f"Surv(time, event) ~ {right_side(p)}"


def ridge_job(n, p):
    def ours(data):
        return estimates(sc.cox(formula_of(p), data, method="efron", penalty=sc.Ridge(LAM)))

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


def with_strengths(data, strengths):
    """The peers want them for each row. R gets them in a column, padded with zeros."""
    padded = np.append(strengths, np.zeros(len(data) - len(strengths)))
    return data.assign(alpha=padded / len(data))


def coxnet(data, p, l1_ratio, tol=1e-7):
    from sksurv.linear_model import CoxnetSurvivalAnalysis
    from sksurv.util import Surv

    alphas = data["alpha"].to_numpy()
    model = CoxnetSurvivalAnalysis(l1_ratio=l1_ratio, alphas=alphas[alphas > 0], tol=tol)
    model.fit(data[covariates(p)], Surv.from_dataframe("event", "time", data))
    return model.coef_.T


def glmnet(name, p, call):
    """`call` has ARGUMENTS where the data and strengths go."""
    arguments = (
        f'as.matrix(d[1:{p}]), survival::Surv(d$time, d$event), family = "cox", '
        'cox.ties = "breslow", standardize = FALSE, lambda = d$alpha[d$alpha > 0]'
    )
    return RPeer(f"R {name}", "glmnet", call.replace("ARGUMENTS", arguments))


def net_peers(p, l1_ratio):
    return [
        Peer(
            "scikit-survival Coxnet", "sksurv.linear_model", partial(coxnet, p=p, l1_ratio=l1_ratio)
        ),
        glmnet("glmnet", p, f"as.matrix(glmnet(ARGUMENTS, alpha = {l1_ratio})$beta)"),
    ]


def path_data(n, p, min_ratio):
    data = sparse_data(n, p)
    return with_strengths(data, lasso_path(data, p, min_ratio).index)


def lasso_path(data, p, min_ratio):
    return sc.penalty_path(formula_of(p), data, method="breslow", min_ratio=min_ratio).params


def path_job(n, p, min_ratio, *, precise):
    """The peers' default stopping rule leaves two or three digits, and `precise` asks for more."""
    exact = partial(coxnet, p=p, l1_ratio=1.0, tol=1e-13)
    return Job(
        f"lasso Cox path, {n:,} × {p:,}, Coxnet at {'tol=1e-13' if precise else 'its default'}",
        partial(path_data, n, p, min_ratio),
        partial(lasso_path, p=p, min_ratio=min_ratio),
        [Peer("scikit-survival Coxnet", "sksurv.linear_model", exact)]
        if precise
        else net_peers(p, 1.0),
        least=2 if precise else None,
        aim=2,
        tolerance=1e-5 if precise else 1e-2,
        floor=1.0,
    )


def single_job(n, p, alpha):
    """The peers give no standard errors."""
    penalty = sc.ElasticNet(n * alpha, 0.5)
    return Job(
        f"elastic-net Cox, one strength, {n:,} × {p:,}",
        lambda: with_strengths(sparse_data(n, p), [penalty.lam]),
        lambda data: sc.cox(formula_of(p), data, method="breslow", penalty=penalty).params,
        net_peers(p, 0.5),
        aim=2,
        tolerance=1e-2,
        floor=1.0,
    )


def choice_job(n, p, min_ratio):
    """Both use the same folds and criterion, so their curves agree but for scale and origin."""

    def ours(data):
        options = {"method": "breslow", "min_ratio": min_ratio, "folds": "fold"}
        gain = sc.choose_penalty(formula_of(p), data, **options).table["gain"].to_numpy()
        return (gain - gain[0]) / np.ptp(gain)

    code = "g <- -cv.glmnet(ARGUMENTS, foldid = d$fold)$cvm; (g - g[1]) / diff(range(g))"
    return Job(
        f"choose_penalty, lasso Cox, 10 folds, {n:,} × {p:,}",
        lambda: path_data(n, p, min_ratio).assign(fold=np.arange(n) % 10 + 1),
        ours,
        [glmnet("cv.glmnet", p, code)],
        aim=2,
        tolerance=2e-2,
        floor=1.0,
    )


def firth_cox_job(n, p):
    def ours(data):
        return estimates(sc.cox(formula_of(p), data, method="breslow", penalty=sc.Firth()))

    def firthmodels(data):
        from firthmodels import FirthCoxPH

        fit = FirthCoxPH().fit(data[covariates(p)], (data["event"] == 1, data["time"]))
        return np.concatenate([fit.coef_, fit.bse_])

    peers = [Peer("firthmodels", "firthmodels", firthmodels, prepare=compiled_by(firthmodels))]
    return Job(f"Firth's Cox, {n:,} × {p}", partial(survival_data, n, p), ours, peers, aim=2)


def firth_logit_job(n, p):
    """We find the errors too, as the peers do, but only the slopes are compared."""
    formula = f"event ~ {right_side(p)}"

    def ours(data):
        return estimates(sc.cpm(formula, data, penalty=sc.Firth()))[:p]

    def firthmodels(data):
        from firthmodels import FirthLogisticRegression

        return FirthLogisticRegression().fit(data[covariates(p)], data["event"]).coef_

    peers = [
        Peer("firthmodels", "firthmodels", firthmodels, prepare=compiled_by(firthmodels)),
        RPeer("R logistf", "logistf", f"coef(logistf({formula}, d, pl = FALSE))[-1]"),
    ]
    data = partial(survival_data, n, p)
    return Job(f"Firth's logit, {n:,} × {p}", data, ours, peers, aim=2, tolerance=1e-3)


def compiled_by(call):
    """Numba compiles at the first call, which is not to be timed."""

    def prepare(data):
        call(data[:500])
        return data

    return prepare


# Coxnet ends a path once the fit levels off, so these end before that.
PATHS = [(20_000, 20, 0.1), (2_000, 200, 0.01), (300, 2_000, 0.25)]
FIRTH = [(2_000, 10), (2_000, 50), (100_000, 5)]

JOBS = [
    ridge_job(20_000, 10),
    ridge_job(2_000, 50),
    *(path_job(*size, precise=precise) for size in PATHS for precise in (True, False)),
    single_job(20_000, 20, 0.05),
    single_job(2_000, 200, 0.05),
    single_job(300, 2_000, 0.2),
    *(choice_job(*size) for size in PATHS),
    *(job(*size) for job in (firth_cox_job, firth_logit_job) for size in FIRTH),
]

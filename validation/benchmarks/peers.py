"""Peers that several jobs share. Each returns the coefficients, then their standard errors."""

from functools import partial

import numpy as np

from validation.benchmarks.data import covariates, right_side, survival_data
from validation.benchmarks.harness import Peer, RPeer, ScaledPeer


def estimates(fit):
    """Our answer, in the peers' form."""
    return np.concatenate([fit.params, fit.bse])


def rust_coxph(formula):
    def call(data):
        import survival

        fit = survival.coxph(formula, data)
        return np.concatenate([survival.coef(fit), np.sqrt(np.diag(survival.vcov(fit)))])

    return Peer("survival (Rust)", "survival", call)


def cox_peers(p):
    """Efron's partial likelihood on `survival_data` with p covariates."""
    formula = f"Surv(time, event) ~ {right_side(p)}"

    def lifelines(data):
        from lifelines import CoxPHFitter

        fit = CoxPHFitter().fit(data, "time", "event")
        return np.concatenate([fit.params_, fit.standard_errors_])

    def scikit_survival(data):
        """It has no standard errors, so it is timed only."""
        from sksurv.linear_model import CoxPHSurvivalAnalysis
        from sksurv.util import Surv

        outcome = Surv.from_dataframe("event", "time", data)
        CoxPHSurvivalAnalysis(ties="efron").fit(data[covariates(p)], outcome)

    return [
        rust_coxph(formula),
        r_coxph(p),
        Peer("lifelines", "lifelines", lifelines, tolerance=1e-3),
        Peer("scikit-survival", "sksurv.linear_model", scikit_survival),
    ]


def r_coxph(p):
    code = f"f <- coxph(Surv(time, event) ~ {right_side(p)}, d); c(coef(f), sqrt(diag(vcov(f))))"
    return RPeer("R coxph", "survival", code)


def lognormal_peers(p):
    """The log-normal model on `survival_data`; slopes are on the scale of log time."""
    formula = f"Surv(time, event) ~ {right_side(p)}"

    def rust(data):
        import survival

        fit = survival.survreg(formula, data, dist="lognormal")
        errors = np.sqrt(np.diag(survival.vcov(fit)))
        return np.concatenate([survival.coef(fit)[1 : p + 1], errors[1 : p + 1]])

    def lifelines(data):
        from lifelines import LogNormalAFTFitter

        fit = LogNormalAFTFitter().fit(data, "time", "event")
        names = covariates(p)
        return np.concatenate([fit.params_["mu_"][names], fit.standard_errors_["mu_"][names]])

    code = (
        f'f <- survreg({formula}, d, dist = "lognormal"); slopes <- 1 + 1:{p}\n'
        "c(coef(f)[slopes], sqrt(diag(vcov(f)))[slopes])"
    )
    return [
        Peer("survival (Rust)", "survival", rust),
        RPeer("R survreg", "survival", code),
        Peer("lifelines", "lifelines", lifelines, tolerance=1e-2),
    ]


def icenreg(factor):
    """icenReg is on neither PyPI nor conda-forge. `factor` is its time over that of coxph."""
    return ScaledPeer("icenReg (scaled)", factor, r_coxph(10), partial(survival_data, 300_000, 10))


def r_orm(p):
    code = f"""
        f <- orm(y ~ {right_side(p)}, data = d)
        c(tail(coef(f), {p}), sqrt(diag(vcov(f, intercepts = "none"))))
    """
    return RPeer("R orm", "rms", code)

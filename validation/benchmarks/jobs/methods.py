"""What is asked of a fit or a curve. Fitting is not timed, and each of our runs gets a new fit."""

from functools import partial

import numpy as np
import pandas as pd

import survcpm as sc
from validation.benchmarks.data import continuous_data, right_side, survival_data
from validation.benchmarks.harness import Job, Peer, RPeer
from validation.benchmarks.jobs.groups import trial

COLUMNS = 5
RIGHT = right_side(COLUMNS)
FORMULA = f"Surv(time, event) ~ {RIGHT}"
CURVE = "Surv(time, event) ~ 1"
CPH = f"f <- cph({FORMULA}, d, x = TRUE, y = TRUE)"
SIZES = (2_000, 100_000)
TIMES = [0.5, 1.0]
PATIENTS = survival_data(10, COLUMNS, seed=1)


def rust(call, make=lambda r, data: data):
    """`make` and `call` get the package's R-like interface first."""

    def prepare(data):
        from survival import r

        return r, make(r, data)

    return Peer("survival (Rust)", "survival", lambda given: call(*given), prepare=prepare)


def efron(data):
    return sc.cox(FORMULA, data, method="efron")


def timed_only(_):
    """For a peer whose answer has another form or another definition."""


def residuals_job(kind, n):
    """The peer finds these while it fits, so both fits are timed too."""
    return Job(
        f"cox and its {kind} residuals, {n:,} × 5",
        partial(survival_data, n, COLUMNS, days=3650),
        lambda data: efron(data).residuals(kind),
        [rust(lambda r, data: r.residuals(r.coxph(FORMULA, data), type=kind))],
        least=2,
    )


def rust_concordance(r, fit):
    found = r.concordance(fit)
    return [found.concordance, found.std]


def our_concordance(fit):
    found = fit.concordance()
    return [found.estimate, found.se]


# Our call on a fit, and the peer's on its own.
OF_A_FIT = {
    "dfbeta residuals": (
        lambda fit: fit.residuals("dfbeta"),
        lambda r, fit: r.residuals(fit, type="dfbeta"),
    ),
    "Schoenfeld residuals": (
        lambda fit: fit.residuals("schoenfeld"),
        lambda r, fit: timed_only(r.residuals(fit, type="schoenfeld")),
    ),
    "check_parallelism": (
        lambda fit: fit.check_parallelism()["statistic"],
        lambda r, fit: [row["chisq"] for row in r.cox_zph(fit).table],
    ),
    "concordance": (our_concordance, rust_concordance),
    "anova": (lambda fit: fit.anova()["statistic"], lambda r, fit: timed_only(r.anova(fit))),
    "predict, 10 patients with limits": (
        lambda fit: fit.predict(PATIENTS).survival(TIMES).estimate,
        lambda r, fit: timed_only(r.survfit(fit, newdata=PATIENTS)),
    ),
}


def of_a_fit(name, n):
    ours, theirs = OF_A_FIT[name]
    peer = rust(theirs, lambda r, data: r.coxph(FORMULA, data))
    data = partial(survival_data, n, COLUMNS, days=3650)
    return Job(f"Cox fit: {name}, {n:,} × 5", data, ours, [peer], renew=efron, least=2)


def rust_median(r, data):
    found = r.quantile(r.survfit(CURVE, data, conf_type="log-log"), [0.5])
    return [found.quantile, found.lower, found.upper]


def rust_rates(r, data):
    found = r.pyears("Surv(time, event) ~ arm", data, scale=1)
    return np.divide(found.event, found.pyears)


# Our whole call, and the peer.
OF_GROUPS = {
    "kaplan_meier and its median": (
        lambda data: sc.kaplan_meier(CURVE, data).median()[["estimate", "lower", "upper"]],
        rust(rust_median),
    ),
    "kaplan_meier and its rmst": (
        lambda data: sc.kaplan_meier(CURVE, data).rmst(1.0)[["estimate", "se"]],
        rust(lambda r, data: timed_only(r.summary_survfit(r.survfit(CURVE, data), [1], rmean=1))),
    ),
    "event_rates": (
        lambda data: sc.event_rates("Surv(time, event) ~ arm", data)["estimate"],
        rust(rust_rates),
    ),
    "gray_test": (
        lambda data: sc.gray_test("Surv(time, cause) ~ arm", data, 1).statistic,
        RPeer("R cuminc", "cmprsk", "cuminc(d$time, d$cause, d$arm)$Tests[1, 1]"),
    ),
}


def scipy_peer(name, call):
    def run(data):
        from scipy import stats

        return call(getattr(stats, name), data)

    return Peer(f"SciPy {name}", "scipy.stats", run)


def by_arm(test, data):
    return test(*(data["time"].to_numpy()[data["arm"].to_numpy() == arm] for arm in (0, 1))).pvalue


def table_test(test, data):
    return test(pd.crosstab(data["arm"], data["cause"]), correction=False).pvalue


OF_GROUPS |= {
    "t_test": (lambda d: sc.t_test("time ~ arm", d).pvalue, scipy_peer("ttest_ind", by_arm)),
    "anova": (lambda d: sc.anova("time ~ arm", d).pvalue, scipy_peer("f_oneway", by_arm)),
    "chi_square": (
        lambda d: sc.chi_square("cause ~ arm", d).pvalue,
        scipy_peer("chi2_contingency", table_test),
    ),
    "ecdf": (
        lambda d: sc.ecdf("time ~ 1", d).cdf(TIMES, intervals=False).estimate,
        scipy_peer("ecdf", lambda ecdf, d: ecdf(d["time"]).cdf.evaluate(TIMES)),
    ),
}


def pseudomedian_job(n):
    return Job(
        f"ecdf and its pseudomedian, {n:,} rows",
        partial(continuous_data, n, 0),
        lambda data: sc.ecdf("y ~ 1", data).pseudomedian().estimate,
        [RPeer("R wilcox.test", "stats", "wilcox.test(d$y, conf.int = TRUE); NULL")],
        least=2 if n >= 2_000 else None,
    )


JOBS = [
    *(residuals_job(kind, n) for n in SIZES for kind in ("martingale", "deviance")),
    *(of_a_fit(name, n) for n in SIZES for name in OF_A_FIT),
    *(
        Job(f"{name}, {n:,} rows", partial(trial, n), ours, [peer], least=2)
        for n in SIZES
        for name, (ours, peer) in OF_GROUPS.items()
    ),
    pseudomedian_job(50),
    pseudomedian_job(2_000),
    Job(
        "Cox fit: bootstrap, 50 resamples, 2,000 × 5",
        partial(survival_data, 2_000, COLUMNS),
        lambda fit: timed_only(fit.bootstrap(50)),
        [RPeer("R rms::bootcov", "rms", "bootcov(f, B = 50); NULL", prepare=CPH)],
        renew=efron,
        least=2,
    ),
    Job(
        "cox with Firth's penalty, 100,000 × 5, against no penalty",
        partial(survival_data, 100_000, COLUMNS),
        lambda data: sc.cox(FORMULA, data, method="efron", penalty=sc.Firth()).bse,
        [Peer("our plain fit", "survcpm", lambda data: timed_only(efron(data).bse))],
        yardstick=True,
    ),
]

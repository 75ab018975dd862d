"""Curves and tests by group, on 1,000,000 rows."""

import numpy as np

import survcpm as sc
from validation.benchmarks.data import survival_data
from validation.benchmarks.harness import Job, Peer, RPeer

ROWS = 1_000_000
TIMES = [0.5, 1.0]


def trial(rows=ROWS):
    """Two arms with one curve, and two causes that share the events."""
    data, rng = survival_data(rows, 0), np.random.default_rng(1)
    return data.assign(arm=rng.integers(0, 2, rows), cause=data.event * rng.integers(1, 3, rows))


def at_times(times, *columns):
    places = np.searchsorted(times, TIMES, side="right") - 1
    return [[column[place] for place in places] for column in columns]


def kaplan_meier(data):
    found = sc.kaplan_meier("Surv(time, event) ~ 1", data).survival(TIMES)
    return [found.estimate, found.lower, found.upper]


def nextstat_curve(data):
    import nextstat

    fit = nextstat.kaplan_meier(data.time.tolist(), (data.event == 1).tolist())
    return at_times(fit["time"], fit["survival"], fit["ci_lower"], fit["ci_upper"])


def rust_curve(data):
    import survival

    fit = survival.survfit("Surv(time, event) ~ 1", data, conf_type="log-log")
    return at_times(fit.time, fit.surv, fit.lower, fit.upper)


def lifelines_curve(data):
    from lifelines import KaplanMeierFitter

    fit = KaplanMeierFitter().fit(data.time, data.event)
    columns = (fit.survival_function_.iloc[:, 0], *fit.confidence_interval_.to_numpy().T)
    return at_times(fit.timeline, *map(np.asarray, columns))


R_CURVE = """
    f <- summary(survfit(Surv(time, event) ~ 1, d, conf.type = "log-log"), times = c(0.5, 1))
    c(f$surv, f$lower, f$upper)
"""


def logrank(data):
    return sc.logrank("Surv(time, event) ~ arm", data).statistic


def nextstat_test(data):
    import nextstat

    columns = data.time.tolist(), (data.event == 1).tolist(), data.arm.tolist()
    return nextstat.log_rank_test(*columns)["chi_squared"]


def rust_test(data):
    import survival

    return survival.survdiff("Surv(time, event) ~ arm", data).chisq


def lifelines_test(data):
    from lifelines.statistics import multivariate_logrank_test

    return multivariate_logrank_test(data.time, data.arm, data.event).test_statistic


def incidence(data):
    found = sc.cumulative_incidence("Surv(time, cause) ~ 1", data)[1].cdf(TIMES)
    return [found.estimate, found.se]


def scikit_survival_incidence(data):
    """It is timed without its errors."""
    from sksurv.nonparametric import cumulative_incidence_competing_risks

    cumulative_incidence_competing_risks(data.cause.to_numpy(), data.time.to_numpy())


R_INCIDENCE = """
    f <- timepoints(cuminc(d$time, d$cause), c(0.5, 1))
    c(f$est[1, ], sqrt(f$var[1, ]))
"""

JOBS = [
    Job(
        "kaplan_meier, 1,000,000 rows, limits at two times",
        trial,
        kaplan_meier,
        [
            Peer("nextstat", "nextstat", nextstat_curve),
            Peer("survival (Rust)", "survival", rust_curve),
            Peer("lifelines", "lifelines", lifelines_curve),
            RPeer("R survfit", "survival", R_CURVE),
        ],
        least=5,
        aim=10,
    ),
    Job(
        "logrank, 1,000,000 rows",
        trial,
        logrank,
        [
            Peer("nextstat", "nextstat", nextstat_test),
            Peer("survival (Rust)", "survival", rust_test),
            Peer("lifelines", "lifelines", lifelines_test),
            RPeer("R survdiff", "survival", "survdiff(Surv(time, event) ~ arm, d)$chisq"),
        ],
        least=3,
    ),
    Job(
        "cumulative_incidence, 1,000,000 rows, errors at two times",
        trial,
        incidence,
        [
            Peer("scikit-survival", "sksurv.nonparametric", scikit_survival_incidence),
            RPeer("R cuminc", "cmprsk", R_INCIDENCE),
        ],
        least=2,
    ),
]

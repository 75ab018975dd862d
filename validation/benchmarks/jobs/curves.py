"""Curves and tests by group, with many groups, text labels, weights, entry and ties."""

import numpy as np
import pandas as pd

import survcpm as sc
from validation.benchmarks.cases import TIMES, cases, cohort
from validation.benchmarks.data import interval_data
from validation.benchmarks.harness import Peer, RPeer
from validation.benchmarks.jobs.classical import scipy_rank_difference, scipy_test
from validation.benchmarks.jobs.methods import rust, timed_only
from validation.benchmarks.jobs.shapes import to_polars

CURVE = "Surv(time, event) ~ 1"


def text_arms(n):
    data = cohort(n)
    return data.assign(arm=np.where(data["arm"], "Drug", "Control"))


def pairs(n):
    return pd.DataFrame({"y": cohort(n)["y"], "g": np.arange(n) % 2, "id": np.arange(n) // 2})


def nextstat_curves(time, group, at):
    def call(data):
        import nextstat

        times, events, found = data[time].to_numpy(), data["event"].to_numpy() == 1, []
        for rows in data.groupby(group).indices.values():
            fit = nextstat.kaplan_meier(times[rows].tolist(), events[rows].tolist())
            found.append([1.0, *fit["survival"]][np.searchsorted(fit["time"], at, "right")])
        return found

    return Peer("nextstat", "nextstat", call)


def nextstat_test(time, group):
    def call(data):
        import nextstat

        codes = pd.factorize(data[group])[0].tolist()
        return nextstat.log_rank_test(data[time].tolist(), (data["event"] == 1).tolist(), codes)[
            "chi_squared"
        ]

    return Peer("nextstat", "nextstat", call)


def curve_cases(name, formula, *peers, at=0.1, weights=None, **options):
    def ours(data):
        return sc.kaplan_meier(formula, data, weights=weights).survival(at).estimate

    def theirs(r, data):
        fit = r.survfit(formula, data, weights=weights and data[weights].to_numpy())
        return r.summary_survfit(fit, [at]).surv

    return cases(f"kaplan_meier, {name}", ours, *peers, rust(theirs), **options)


def logrank_cases(name, formula, *peers, rho=0, **options):
    return cases(
        f"logrank, {name}",
        lambda data: sc.logrank(formula, data, rho=rho).statistic,
        *peers,
        rust(lambda r, data: r.survdiff(formula, data, rho=rho).chisq),
        **options,
    )


def by_group(name, time, group, at=0.1, **options):
    formula = f"Surv({time}, event) ~ {group}"
    return [
        *curve_cases(name, formula, nextstat_curves(time, group, at), at=at, **options),
        *logrank_cases(name, formula, nextstat_test(time, group), **options),
    ]


def read_cases(name, ours, theirs):
    return cases(
        f"kaplan_meier and its {name}",
        lambda data: ours(sc.kaplan_meier(CURVE, data)),
        rust(lambda r, data: theirs(r, r.survfit(CURVE, data))),
    )


def scikit_survival_incidence(data):
    from sksurv.nonparametric import cumulative_incidence_competing_risks

    times, curves = cumulative_incidence_competing_risks(
        data["cause"].to_numpy(), data["time"].to_numpy()
    )
    return curves[1, times.searchsorted(TIMES, "right") - 1]


def rust_incidence(r, data):
    timed_only(r.survfit("Surv(time, factor(cause)) ~ 1", data))


def lifelines_turnbull(data):
    """It stops before the maximum, so it is timed only."""
    from lifelines import KaplanMeierFitter

    KaplanMeierFitter().fit_interval_censoring(data["low"], data["high"])


def visits(n):
    """Visits fall on a calendar, which the peers need to finish at all."""
    data = interval_data(n, 0)
    return data.assign(low=np.floor(12 * data["low"]), high=np.ceil(12 * data["high"]))


R_TURNBULL = """d$low[d$low == 0] <- -Inf
    survfit(Surv(low, high, type = "interval2") ~ 1, d, se.fit = FALSE); NULL"""

JOBS = [
    *by_group("two arms in text", "time", "arm", data=text_arms),
    *by_group("20 groups", "time", "site"),
    *by_group("200 groups", "time", "clinic", at=0.01),
    *by_group("two arms, heavy ties", "day", "arm", at=15.0),
    *curve_cases(
        "two arms, polars",
        "Surv(time, event) ~ arm",
        nextstat_curves("time", "arm", 0.1),
        prepare=to_polars,
    ),
    *curve_cases("weights", CURVE, weights="w"),
    *curve_cases("delayed entry", "Surv(entry, time, event) ~ 1"),
    *logrank_cases("20 strata", "Surv(time, event) ~ arm + strata(site)"),
    *logrank_cases("Peto's weights", "Surv(time, event) ~ arm", rho=1),
    *read_cases("table", lambda curve: curve.table()["estimate"], lambda _, fit: fit.surv),
    *read_cases(
        "cumulative_hazard",
        lambda curve: curve.cumulative_hazard(TIMES).estimate,
        lambda r, fit: r.summary_survfit(fit, TIMES).cumhaz,
    ),
    *read_cases(
        "at_risk",
        lambda curve: curve.at_risk(TIMES).estimate,
        lambda r, fit: r.summary_survfit(fit, TIMES).n_risk,
    ),
    *cases(
        "cumulative_incidence",
        lambda data: sc.cumulative_incidence("Surv(time, cause) ~ 1", data)[1].cdf(TIMES).estimate,
        RPeer("R cuminc", "cmprsk", "timepoints(cuminc(d$time, d$cause), c(0.5, 1))$est[1, ]"),
        Peer("scikit-survival", "sksurv.nonparametric", scikit_survival_incidence),
        rust(rust_incidence),
    ),
    *cases(
        "turnbull, monthly visits",
        lambda data: sc.turnbull("Interval(low, high) ~ 1", data).llf,
        rust(lambda r, d: timed_only(r.survfit("Surv(low, high, type='interval2') ~ 1", d))),
        RPeer("R survfit", "survival", R_TURNBULL),
        Peer("lifelines", "lifelines", lifelines_turnbull),
        data=visits,
        sizes=(2_000,),
    ),
    *cases(
        "wilcoxon",
        lambda data: sc.wilcoxon("y ~ g", data).pvalue,
        *scipy_test("mannwhitneyu", use_continuity=False),
        data=pairs,
    ),
    *cases(
        "kruskal_wallis",
        lambda data: sc.kruskal_wallis("y ~ g", data).pvalue,
        *scipy_test("kruskal"),
        data=pairs,
    ),
    *cases(
        "rank_difference",
        lambda data: sc.rank_difference("y ~ g", data, pair="id").pvalue,
        Peer("SciPy rankdata and wilcoxon", "scipy.stats", scipy_rank_difference),
        data=pairs,
    ),
]

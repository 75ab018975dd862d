"""The drop-in's univariate fitters, tests and utilities: one call, run through both packages.

The drop-in builds its tables when they are read, so a fit is timed with all of its tables.
"""

import contextlib
import io
from functools import cache, partial
from importlib import import_module

import numpy as np
import pandas as pd

from validation.benchmarks.harness import Job, Peer, Scaling

OURS = "survcpm.lifelines"
TIMES = [100.0, 300.0, 700.0]
LEVELS = np.arange(1, 100) / 100


def cohort(n):
    rng = np.random.default_rng(0)
    time = np.round(rng.weibull(1.3, n) * 900 + 1, 1)
    start = pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(0, 999, n), unit="D")
    return pd.DataFrame(
        {
            "id": np.arange(n),
            "time": time,
            "event": rng.integers(0, 10, n) < 7,
            "cause": rng.integers(0, 3, n),
            "untied": time + rng.random(n) / 10,
            "group": rng.integers(0, 3, n),
            "score": np.log(time) + rng.normal(size=n),
            "low": time // 90 * 90 + 1,
            "high": (time // 90 + rng.integers(1, 4, n)) * 90,
            "start_date": start,
            "end_date": start + pd.to_timedelta(time, unit="D"),
        }
    )


@cache
def load(name):
    import_module(f"{name}.statistics")
    import_module(f"{name}.utils")
    return import_module(name)


def with_tables(fitter):
    """Read all that lifelines computes during a fit, and answer with the estimate."""
    curves = ["survival_function", "cumulative_density", "cumulative_hazard", "hazard", "density"]
    for name in ["event_table", "confidence_interval_", *(f"{curve}_" for curve in curves)]:
        getattr(fitter, name, None)
    return fitter.predict(TIMES)


def fitted(name, p, d):
    return getattr(p, name)().fit(d["time"], d["event"])


def quietly(call):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        call()
    return [text.getvalue().count("\n")]


def long_rows(p, d):
    base = p.utils.to_long_format(d[["id", "time", "event"]], "time")
    return base, pd.DataFrame({"id": d["id"], "t": d["low"] / 2, "dose": d["score"]})


def halves(p, d):
    return [fitted("KaplanMeierFitter", p, d[i::2]) for i in (0, 1)]


def unchanged(p, d):
    return d


KM, NA, WEIBULL, LOG_NORMAL = (
    partial(fitted, f"{name}Fitter")
    for name in ("KaplanMeier", "NelsonAalen", "Weibull", "LogNormal")
)
PARAMETRIC = ("Weibull", "Exponential", "LogNormal", "LogLogistic")
# Each entry: the timed call, what it is given, and the large size that lifelines can manage.
CALLS = {
    "KaplanMeierFitter.fit": (lambda p, d: with_tables(KM(p, d)),),
    "KaplanMeierFitter.fit_left_censoring": (
        lambda p, d: with_tables(p.KaplanMeierFitter().fit_left_censoring(d["time"], d["event"])),
    ),
    "KaplanMeierFitter.fit_interval_censoring": (
        lambda p, d: p.KaplanMeierFitter().fit_interval_censoring(d["low"], d["high"]).timeline,
        unchanged,
        1_000,
    ),
    "NelsonAalenFitter.fit": (lambda p, d: with_tables(NA(p, d)),),
    "AalenJohansenFitter.fit": (
        lambda p, d: with_tables(p.AalenJohansenFitter().fit(d["untied"], d["cause"], 1)),
        unchanged,
        1_000,
    ),
    **{
        f"{name}Fitter.fit": (lambda p, d, n=name: with_tables(fitted(f"{n}Fitter", p, d)),)
        for name in PARAMETRIC
    },
    "WeibullFitter.fit_interval_censoring": (
        lambda p, d: p.WeibullFitter().fit_interval_censoring(d["low"], d["high"]).params_,
    ),
    "KaplanMeierFitter.predict": (lambda p, f: f.predict(TIMES), KM),
    "KaplanMeierFitter.survival_function_at_times": (
        lambda p, f: f.survival_function_at_times(TIMES),
        KM,
    ),
    "KaplanMeierFitter.percentile": (lambda p, f: f.percentile(0.431), KM),
    "KaplanMeierFitter.subtract": (lambda p, f: f[0].subtract(f[1]), halves),
    "NelsonAalenFitter.smoothed_hazard_": (lambda p, f: f.smoothed_hazard_(60.0), NA, 3_000),
    "WeibullFitter.predict": (lambda p, f: f.predict(TIMES), WEIBULL),
    "WeibullFitter.hazard_at_times": (lambda p, f: f.hazard_at_times(TIMES), WEIBULL),
    "WeibullFitter.percentile": (lambda p, f: f.percentile(0.4), WEIBULL),
    "WeibullFitter.percentile, 99 levels": (lambda p, f: f.percentile(LEVELS), WEIBULL),
    "LogNormalFitter.percentile": (lambda p, f: f.percentile(0.4), LOG_NORMAL),
    "WeibullFitter.summary": (lambda p, f: f.summary["coef"], WEIBULL),
    "WeibullFitter.fit_left_censoring": (
        lambda p, d: p.WeibullFitter().fit_left_censoring(d["time"], d["event"]).params_,
    ),
    "KaplanMeierFitter.fit, entry and weights": (
        lambda p, d: with_tables(
            p.KaplanMeierFitter().fit(
                d["time"], d["event"], entry=d["group"] * d["time"] / 4, weights=d["cause"] + 1
            )
        ),
    ),
    "KaplanMeierFitter.fit, no ties": (
        lambda p, d: with_tables(p.KaplanMeierFitter().fit(d["untied"], d["event"])),
    ),
    "qth_survival_times": (
        lambda p, f: p.utils.qth_survival_times([0.251, 0.751], f.survival_function_),
        KM,
    ),
    "k_fold_cross_validation": (
        lambda p, d: p.utils.k_fold_cross_validation(p.CoxPHFitter(), d, "time", "event", seed=0),
        lambda p, d: d[["time", "event", "score", "group"]],
        10_000,
    ),
    "WeibullFitter.print_summary": (lambda p, f: quietly(f.print_summary), WEIBULL),
    "logrank_test": (
        lambda p, d: p.statistics.logrank_test(d["time"], d["untied"], d["event"]).p_value,
    ),
    "multivariate_logrank_test": (
        lambda p, d: p.statistics.multivariate_logrank_test(d["time"], d["group"]).summary,
    ),
    "pairwise_logrank_test": (
        lambda p, d: p.statistics.pairwise_logrank_test(d["time"], d["group"]).summary,
    ),
    "survival_difference_at_fixed_point_in_time_test": (
        lambda p, f: (
            p.statistics.survival_difference_at_fixed_point_in_time_test(500, *f).degrees_of_freedom
        ),
        halves,
    ),
    "power_under_cph": (lambda p, d: p.statistics.power_under_cph(99, 99, 0.3, 0.4, 0.7),),
    "sample_size_necessary_under_cph": (
        lambda p, d: p.statistics.sample_size_necessary_under_cph(0.8, 1, 0.3, 0.4, 0.7),
    ),
    "concordance_index": (
        lambda p, d: p.utils.concordance_index(d["time"], d["score"], d["event"]),
    ),
    "median_survival_times": (
        lambda p, f: p.utils.median_survival_times(f.confidence_interval_),
        KM,
    ),
    "restricted_mean_survival_time": (
        lambda p, f: p.utils.restricted_mean_survival_time(f, 900),
        KM,
    ),
    "restricted_mean_survival_time, Weibull": (
        lambda p, f: p.utils.restricted_mean_survival_time(f, 900),
        WEIBULL,
    ),
    "survival_table_from_events": (
        lambda p, d: p.utils.survival_table_from_events(d["time"], d["event"]),
    ),
    "group_survival_table_from_events": (
        lambda p, d: p.utils.group_survival_table_from_events(d["group"], d["time"], d["event"])[1],
    ),
    "survival_events_from_table": (
        lambda p, f: p.utils.survival_events_from_table(f.event_table)[2],
        KM,
    ),
    "datetimes_to_durations": (
        lambda p, d: p.utils.datetimes_to_durations(d["start_date"], d["end_date"], "2019-01-01")[
            0
        ],
    ),
    "to_long_format": (lambda p, d: p.utils.to_long_format(d, "time")["stop"],),
    "to_episodic_format": (
        lambda p, d: p.utils.to_episodic_format(d, "time", "event", "id", 365)["stop"],
        lambda p, d: d[["id", "time", "event", "score"]],
        10_000,
    ),
    "covariates_from_event_matrix": (
        lambda p, d: p.utils.covariates_from_event_matrix(d, "id"),
        lambda p, d: d[["id", "time", "low"]],
    ),
    "add_covariate_to_timeline": (
        lambda p, d: p.utils.add_covariate_to_timeline(*d, "id", "t", "event")["stop"],
        long_rows,
        500,
    ),
}


def jobs(name, call, prepare=unchanged, large=100_000):
    def on(package, step):
        return lambda data: step(load(package), data)

    peer = Peer("lifelines", "lifelines", on("lifelines", call), prepare=on("lifelines", prepare))
    return [
        Job(
            f"drop-in {name}, {n:,} rows",
            partial(cohort, n),
            on(OURS, call),
            [peer],
            prepare=on(OURS, prepare),
            # There lifelines evaluates one formula in microseconds, whatever the rows, unchecked.
            least=None if name.endswith("99 levels") else 2,
            tolerance=1e-3,  # lifelines stops its searches early.
        )
        for n in sorted({100, min(2_000, large), large})
    ]


def smoothed_hazard(d):
    return load(OURS).NelsonAalenFitter().fit(d["untied"]).smoothed_hazard_(60.0)


JOBS = [
    *(job for name, entry in CALLS.items() for job in jobs(name, *entry)),
    Scaling(
        "drop-in NelsonAalenFitter.smoothed_hazard_",
        cohort,
        smoothed_hazard,
        (50_000, 500_000),
    ),
]

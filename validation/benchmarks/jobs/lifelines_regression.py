"""The regression fitters of the drop-in, each call as a lifelines script makes it."""

import contextlib
import importlib
import io
from functools import partial
from types import SimpleNamespace

import numpy as np

from validation.benchmarks.data import interval_data, survival_data
from validation.benchmarks.harness import Job, Peer

DAYS = partial(survival_data, 20_000, 10, days=365)
MEDIUM = partial(survival_data, 2_000, 5, days=365)
LARGE = partial(survival_data, 100_000, 5, days=365)
SMALL = partial(survival_data, 200, 3)
# By default lifelines stops this far short of the maximum; the cross-checks let it go on.
TOLERANCE = 5e-3


def job(name, data, call, *, fitter=None, least=2, used=False):
    """`call` gets the package as .ll, the data as .df and, given a `fitter`, its fit as .model.

    Each run gets a fit that has cached nothing, so that lazy work is counted; or, if `used`, one
    that has answered before.
    """

    def prepare(package, df):
        ll = importlib.import_module(package)
        model = fitter and getattr(ll, fitter)().fit(df, "time", "event")
        return ll, importlib.import_module(f"{package}.statistics"), df, model

    def run(prepared):
        ll, statistics, df, model = prepared
        with contextlib.redirect_stdout(io.StringIO()):
            return call(
                SimpleNamespace(
                    ll=ll, statistics=statistics, df=df, model=model if used else copy(model)
                )
            )

    peer = Peer("lifelines", "lifelines", run, prepare=partial(prepare, "lifelines"))
    ours = partial(prepare, "survcpm.lifelines")
    return Job(name, data, run, [peer], prepare=ours, least=least, tolerance=TOLERANCE, floor=0.1)


def copy(model):
    if model is None:
        return None
    twin = object.__new__(type(model))
    vars(twin).update(vars(model))
    if "_model" in vars(model):  # lifelines' Cox fitter caches in an inner one.
        twin._model = copy(model._model)
    return twin


def table(model):
    return model.summary[["coef", "se(coef)"]]


def cox_summary(s):
    return s.ll.CoxPHFitter().fit(s.df, "time", "event").summary.to_numpy()[:, [0, 2]]


def start_stop():
    df = MEDIUM()
    return df.assign(start=df.time * (np.arange(len(df)) % 3) / 4).rename(columns={"time": "stop"})


def timed_only(_):
    """For calls whose answers differ on purpose; see docs/from-lifelines.md."""


TIMES = [100.0, 365.0, 730.0]
ONE_ROW = "predict_survival_function, 1 row"
SHARED = {
    "summary": lambda s: timed_only(s.model.summary),
    "print_summary": lambda s: s.model.print_summary(),
    "concordance_index_": lambda s: s.model.concordance_index_,
    "score": lambda s: s.model.score(s.df),
    "score, concordance": lambda s: s.model.score(s.df, "concordance_index"),
    "predict_survival_function": lambda s: s.model.predict_survival_function(s.df).iloc[99],
    ONE_ROW: lambda s: s.model.predict_survival_function(s.df[:1], times=TIMES),
    "predict_cumulative_hazard, conditional": lambda s: s.model.predict_cumulative_hazard(
        s.df, times=TIMES, conditional_after=s.df.time.to_numpy()
    ),
    "predict_survival_function, conditional": lambda s: s.model.predict_survival_function(
        s.df, conditional_after=s.df.time.to_numpy()
    ).iloc[99],
    "predict_median": lambda s: timed_only(s.model.predict_median(s.df)),
    "predict_expectation": lambda s: timed_only(s.model.predict_expectation(s.df)),
}
COX = SHARED | {
    "predict_partial_hazard": lambda s: s.model.predict_partial_hazard(s.df),
    "martingale residuals": lambda s: s.model.compute_residuals(s.df, "martingale").martingale,
    "Schoenfeld residuals": lambda s: s.model.compute_residuals(s.df, "schoenfeld").std(),
    "delta_beta": lambda s: timed_only(s.model.compute_residuals(s.df, "delta_beta")),
    "proportional_hazard_test": lambda s: (
        s.statistics.proportional_hazard_test(s.model, s.df, "km").p_value
    ),
    "check_assumptions": lambda s: timed_only(s.model.check_assumptions(s.df)),
    "compute_followup_hazard_ratios": lambda s: s.model.compute_followup_hazard_ratios(s.df, TIMES),
}
AFT = SHARED | {"predict_hazard": lambda s: s.model.predict_hazard(s.df).iloc[99]}
# At 100,000 rows, a curve on every time for every row would fill the memory of a laptop.
WHOLE_CURVES = (
    "predict_survival_function",
    "predict_survival_function, conditional",
    "predict_hazard",
)
# lifelines fills that table for these two as well. The third has jobs of its own.
APART_IN_COX = ("predict_median", "predict_expectation", ONE_ROW)
AFT_FITTERS = ["WeibullAFTFitter", "LogNormalAFTFitter", "LogLogisticAFTFitter"]


def fit(fitter, settings, s, **options):
    return table(getattr(s.ll, fitter)(**settings).fit(s.df, "time", "event", **options))


JOBS = [
    job("CoxPHFitter.fit().summary, 20,000 × 10, days", DAYS, cox_summary, least=20),
    job("CoxPHFitter.fit().summary, 200 × 3", SMALL, cox_summary, least=10),
    job("CoxPHFitter.fit, ridge", MEDIUM, partial(fit, "CoxPHFitter", {"penalizer": 0.1})),
    job("CoxPHFitter.fit, robust", SMALL, partial(fit, "CoxPHFitter", {}, robust=True)),
    job("CoxPHFitter.fit, formula", MEDIUM, partial(fit, "CoxPHFitter", {}, formula="x1*x2 + x3")),
    job(
        "CoxTimeVaryingFitter.fit",
        start_stop,
        lambda s: table(s.ll.CoxTimeVaryingFitter().fit(s.df, "event")),
    ),
    *(
        job(f"CoxPHFitter: {name}", MEDIUM, call, fitter="CoxPHFitter")
        for name, call in COX.items()
    ),
    *(job(f"{fitter}.fit", MEDIUM, partial(fit, fitter, {})) for fitter in AFT_FITTERS),
    job("WeibullAFTFitter.fit, ridge", MEDIUM, partial(fit, AFT_FITTERS[0], {"penalizer": 0.1})),
    job(
        "WeibullAFTFitter.fit_interval_censoring",
        partial(interval_data, 2_000, 5),
        lambda s: table(s.ll.WeibullAFTFitter().fit_interval_censoring(s.df, "low", "high")),
    ),
    *(
        job(f"{fitter}: {name}", MEDIUM, call, fitter=fitter)
        for fitter in AFT_FITTERS
        for name, call in AFT.items()
    ),
    *(
        job(f"{fitter}: {name}, 100,000 rows", LARGE, call, fitter=fitter)
        for fitter, calls, left_out in (
            ("CoxPHFitter", COX, WHOLE_CURVES + APART_IN_COX),
            ("WeibullAFTFitter", AFT, WHOLE_CURVES),
        )
        for name, call in calls.items()
        if name not in left_out
    ),
    # lifelines finds the baseline during its fit, and the drop-in at its first prediction.
    job(
        f"CoxPHFitter: first {ONE_ROW}, 100,000 rows",
        LARGE,
        COX[ONE_ROW],
        fitter="CoxPHFitter",
        least=None,
    ),
    job(
        f"CoxPHFitter: later {ONE_ROW}, 100,000 rows",
        LARGE,
        COX[ONE_ROW],
        fitter="CoxPHFitter",
        used=True,
    ),
]

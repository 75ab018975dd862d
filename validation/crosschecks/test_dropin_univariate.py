"""The univariate fitters beside lifelines', on its data sets and on generated data."""

import inspect
import re

import numpy as np
import pandas as pd
import pytest
from lifelines import datasets

from validation.crosschecks.dropin_pairs import (
    agree,
    assert_same,
    assert_same_members,
    both,
    printed,
)

pytestmark = pytest.mark.filterwarnings("ignore")  # lifelines warns of every interpolation.

# Every data set with right-censored times: its duration, event and a grouping column.
RIGHT = {
    "canadian_senators": ("diff_days", "observed", "reason"),
    "dd": ("duration", "observed", "regime"),
    "g3": ("time", "event", "group"),
    "gbsg2": ("time", "cens", "tgrade"),
    "holly_molly_polly": ("T", "Status", "ID"),
    "kidney_transplant": ("time", "death", "black_male"),
    "larynx": ("time", "death", "Stage_IV"),
    "leukemia": ("t", "status", "Rx"),
    "lung": ("time", "status", "sex"),
    "lymph_node": ("survtime", "censdead", "grade"),
    "lymphoma": ("Time", "Censor", "Stage_group"),
    "multicenter_aids_cohort_study": ("T", "D", "D"),
    "panel_test": ("t", "E", "var1"),
    "psychiatric_patients": ("T", "C", "sex"),
    "recur": ("TIME1", "CENSOR", "TREAT"),
    "regression_dataset": ("T", "E", "E"),
    "rossi": ("week", "arrest", "fin"),
    "stanford_heart_transplants": ("stop", "event", "transplant"),
    "static_test": ("t", "E", "var1"),
    "waltons": ("T", "E", "group"),
}
ENTRY = {"multicenter_aids_cohort_study": "W", "stanford_heart_transplants": "start"}
GENERATED = ["ties", "continuous", "weights", "entry", "timeline", "named"]
CASES = [*RIGHT, *GENERATED]
PARAMETRIC = ["WeibullFitter", "ExponentialFitter", "LogNormalFitter", "LogLogisticFitter"]
CURVES = ["survival_function", "cumulative_density", "cumulative_hazard", "hazard", "density"]


def load(case):
    """Durations, events, groups and other arguments of fit."""
    if case in RIGHT:
        frame = getattr(datasets, f"load_{case}")()
        frame = frame[frame[RIGHT[case][0]] > 0]
        extra = {"entry": frame[ENTRY[case]].astype(float)} if case in ENTRY else {}
        return *(frame[name] for name in RIGHT[case]), extra
    rng = np.random.default_rng(GENERATED.index(case))
    times = rng.weibull(1.3, 151) * 20
    times = times if case == "continuous" else np.ceil(times)
    extra = {
        "weights": {"weights": rng.integers(1, 5, 151)},
        "entry": {"entry": np.floor(times * rng.uniform(-1, 0.9, 151).clip(0))},
        "timeline": {"timeline": np.linspace(0.5, 70, 31)},
        "named": {"label": "arm A", "alpha": 0.1, "ci_labels": ["low", "high"]},
    }
    return times, rng.random(151) < 0.7, rng.choice(list("abc"), 151), extra.get(case, {})


def censored(case):
    """Arguments for a left- or an interval-censored fit."""
    if case == "lcd":
        frame = datasets.load_lcd()
        return "fit_left_censoring", frame["T"], frame["E"]
    if case == "nh4":
        frame = datasets.load_nh4()
        return "fit_left_censoring", frame["NH4.mg.per.L"], ~frame["Censored"]
    columns = {
        "diabetes": ("left", "right"),
        "mice": ("l", "u"),
        "c_botulinum_lag_phase": ("lower_bound_days", "upper_bound_days"),
    }[case]
    frame = getattr(datasets, f"load_{case}")()
    return "fit_interval_censoring", *(frame[name].astype(float) for name in columns)


def probes(times):
    return np.quantile(times, [0.9, 0.1, 0.37, 0.5, 1.0]) * np.linspace(1.013, 1.02, 5)


def compare_readings(pair, times, curves, **tolerances):
    at = probes(times)
    calls = [lambda f: f.predict(at), lambda f: f.predict(at[:1]), lambda f: f.predict(at, True)]
    calls += [lambda f, c=c: getattr(f, f"{c}_at_times")(at, label="x") for c in curves]
    for call in calls:
        assert_same(*map(call, pair), **tolerances)
    assert repr(pair[0]) == repr(pair[1])


@pytest.mark.parametrize("name", ["KaplanMeierFitter", "NelsonAalenFitter", *PARAMETRIC])
def test_arguments_keep_their_names_order_and_defaults(name):
    theirs, ours = both(lambda package: getattr(package, name))
    for method, function in inspect.getmembers(theirs, inspect.isfunction):
        if not method.startswith("_"):
            assert_same_arguments(function, getattr(ours, method))


def assert_same_arguments(theirs, ours):
    named = [
        [p for p in inspect.signature(f).parameters.values() if p.kind == p.POSITIONAL_OR_KEYWORD]
        for f in (theirs, ours)
    ]
    assert [p.name for p in named[0]] == [p.name for p in named[1]], theirs
    for a, b in zip(*named, strict=True):
        if isinstance(a.default, str | float | int | None):
            assert a.default == b.default, (theirs, a.name)


@pytest.mark.parametrize("module", ["utils", "statistics", "plotting"])
def test_functions_keep_their_arguments(module):
    theirs, ours = both(lambda package: getattr(package, module))
    for name in set(theirs.__all__) - {"find_best_parametric_model"}:
        assert_same_arguments(getattr(theirs, name), getattr(ours, name))


@pytest.mark.parametrize("case", CASES)
def test_kaplan_meier(case):
    times, events, _, extra = load(case)
    pair = both(lambda p: p.KaplanMeierFitter().fit(times, events, **extra))
    # Where S meets a level exactly, rounding decides lifelines' answer.
    assert_same_members(*pair, skip=["conditional_time_to_event_", "median_survival_time_"])
    survival = pair[0].survival_function_.to_numpy()
    clear = ~np.isclose(survival / 2, survival.T, rtol=1e-9, atol=0).any(axis=1)
    assert_same(*(f.conditional_time_to_event_[clear] for f in pair))
    for level in (0.5, 0.31, 0.83):
        if not np.isclose(survival, level).any():
            assert_same(*(f.percentile(level) for f in pair))
    compare_readings(pair, times, CURVES[:2])
    others = both(lambda p: p.KaplanMeierFitter().fit(np.asarray(times)[::2] * 1.25))
    for method in ("subtract", "divide"):
        assert_same(*(getattr(f, method)(o) for f, o in zip(pair, others, strict=True)))


@pytest.mark.parametrize("split", [True, False])
@pytest.mark.parametrize("case", CASES)
def test_nelson_aalen(case, split):
    times, events, _, extra = load(case)
    alpha = extra.get("alpha", 0.05)  # lifelines' smoothed limits ignore the alpha of fit.
    pair = both(lambda p: p.NelsonAalenFitter(alpha, split).fit(times, events, **extra))
    assert_same_members(*pair)
    compare_readings(pair, times, ["cumulative_hazard"])
    width = np.ptp(times) / 4.7
    assert_same(*(f.smoothed_hazard_(width) for f in pair))
    theirs, ours = (f.smoothed_hazard_confidence_intervals_(width) for f in pair)
    theirs[:] = theirs.to_numpy()[:, ::-1].copy()  # lifelines has the upper limit under "lower".
    assert_same(theirs.fillna(0.0), ours, rtol=1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_aalen_johansen_without_ties(seed):
    rng = np.random.default_rng(seed)
    times, causes = rng.exponential(size=60), rng.integers(0, 3, 60)
    causes[times.argmax()] = 0  # After a last event, lifelines has no variance.
    extra = {"weights": rng.integers(1, 4, 60)} if seed == 3 else {}
    theirs, ours = both(lambda p: p.AalenJohansenFitter().fit(times, causes, 1 + seed % 2, **extra))
    limits = ["confidence_interval_", "confidence_interval_cumulative_density_"]
    assert_same_members(theirs, ours, skip=limits)
    for name in limits:
        table = getattr(theirs, name)
        assert_same(table.set_axis(table.columns[::-1], axis=1), getattr(ours, name))
    compare_readings((theirs, ours), times, [])


def compare_parametric(pair, times):
    # lifelines stops its search early, so the maximum here must be at least as high.
    assert pair[1].log_likelihood_ >= pair[0].log_likelihood_ - 1e-9
    assert_same_members(*pair, skip=["conditional_time_to_event_", "summary"], rtol=2e-3, atol=2e-4)
    assert_same(*(f.summary.drop(columns="p") for f in pair), rtol=2e-3, atol=2e-3)
    remaining = [f.conditional_time_to_event_.iloc[:, 0] for f in pair]
    assert remaining[0].name == remaining[1].name
    assert np.isclose(*remaining).mean() > 0.95  # It jumps from one grid point to the next.
    compare_readings(pair, times, CURVES, rtol=2e-3, atol=1e-5)
    assert_same(*(f.percentile(0.3) for f in pair), rtol=1e-3)
    texts = [printed(lambda f=f: f.print_summary(1, model="m")) for f in pair]
    assert re.sub(r"\d", "0", texts[0]) == re.sub(r"\d", "0", texts[1])


@pytest.mark.parametrize("name", PARAMETRIC)
@pytest.mark.parametrize("case", CASES)
def test_parametric(case, name):
    times, events, _, extra = load(case)
    compare_parametric(both(lambda p: getattr(p, name)().fit(times, events, **extra)), times)


@pytest.mark.parametrize("name", PARAMETRIC)
@pytest.mark.parametrize("case", ["lcd", "nh4", "diabetes", "mice", "c_botulinum_lag_phase"])
def test_parametric_with_other_censoring(case, name):
    method, first, second = censored(case)
    first = first.clip(1e-20)  # lifelines reads a bound of 0 as this, which a flat shape can feel.
    pair = both(lambda p: getattr(getattr(p, name)(), method)(first, second))
    compare_parametric(pair, first[first > 1e-20])


@pytest.mark.parametrize("case", ["lcd", "nh4"])
def test_kaplan_meier_with_left_censoring(case):
    _, times, events = censored(case)
    theirs, ours = both(lambda p: p.KaplanMeierFitter().fit_left_censoring(times, events))
    limits = [name for name in dir(theirs) if name.startswith("confidence_interval")]
    assert_same_members(theirs, ours, skip=[*limits, "conditional_time_to_event_"])
    for name in limits:
        table = getattr(theirs, name)
        # lifelines has the upper limit under "lower".
        assert_same(table.iloc[:, ::-1].set_axis(table.columns, axis=1), getattr(ours, name))
    compare_readings((theirs, ours), times, CURVES[:2])


def interval_log_likelihood(fitter, low, high):
    at_least = fitter.survival_function_.iloc[:, 0]
    beyond = at_least.shift(-1, fill_value=0.0)
    return np.log(at_least[low].to_numpy() - beyond[high].to_numpy()).sum()


@pytest.mark.parametrize("case", ["diabetes", "mice", "c_botulinum_lag_phase"])
def test_kaplan_meier_with_interval_censoring(case):
    _, low, high = censored(case)
    pair = both(lambda p: p.KaplanMeierFitter().fit_interval_censoring(low, high, tol=1e-8))
    # lifelines' EM stops short of the maximum, as its lower likelihood shows.
    theirs, ours = (interval_log_likelihood(f, low, high) for f in pair)
    assert ours >= theirs - 1e-9
    assert_same_members(*pair, skip=["median_survival_time_"], atol=5e-3)
    for at in (float(low.median()), probes(low)):
        assert_same(*(f.predict(at) for f in pair), atol=5e-3)


@pytest.mark.parametrize(
    "weightings", [None, "wilcoxon", "tarone-ware", "peto", "fleming-harrington"]
)
@pytest.mark.parametrize("case", CASES)
def test_log_rank_tests(case, weightings):
    times, events, groups, extra = load(case)
    times, events, groups = (np.asarray(values) for values in (times, events, groups))
    groups = np.where(pd.isna(groups), groups[0], groups)
    options = {"weightings": weightings, "t_0": np.quantile(times, 0.8) if case == "ties" else -1}
    options |= {"p": 1, "q": 0.5} if weightings == "fleming-harrington" else {"note": "x"}
    # lifelines leaves case weights out of the pooled curve of this weighting.
    weights = None if weightings == "fleming-harrington" else extra.get("weights")
    a, few = groups == groups[0], np.isin(groups, pd.unique(groups)[:3])
    chosen = times[few], groups[few], events[few]
    halves = [None, None] if weights is None else [weights[a], weights[~a]]
    calls = [
        lambda s: s.multivariate_logrank_test(*chosen, weights, **options),
        lambda s: s.pairwise_logrank_test(*chosen, **options),
        lambda s: s.logrank_test(
            times[a], times[~a], events[a], events[~a], weights_A=halves[0], weights_B=halves[1],
            **options,
        ),
    ]  # fmt: skip
    for call in calls:
        pair = both(lambda p, call=call: call(p.statistics))
        assert_same_members(*pair, skip=["name"], rtol=1e-7)
        assert pair[0].name == pair[1].name
        texts = [printed(lambda r=r: r.print_summary(3, extra=1)) for r in pair]
        assert_same(*(text.replace("-0.000", " 0.000") for text in texts))


@pytest.mark.parametrize("case", ["rossi", "waltons", "lung", "ties", "weights"])
def test_areas_and_the_fixed_time_test(case):
    times, events, _, extra = load(case)
    end = float(np.quantile(times, 0.6))
    for name in ["KaplanMeierFitter", *PARAMETRIC]:
        fits = dict(both(lambda p, n=name: (p, getattr(p, n)().fit(times, events, **extra))))
        agree(lambda p, f=fits: p.utils.restricted_mean_survival_time(f[p], end), rtol=5e-4)
        agree(
            lambda p, f=fits: p.utils.restricted_mean_survival_time(f[p].survival_function_, end),
            rtol=5e-4,
        )

    def fixed_time(p):
        a, b = (p.KaplanMeierFitter().fit(times[i::2], events[i::2]) for i in (0, 1))
        shared = np.intersect1d(a.timeline, b.timeline)  # Between times lifelines interpolates.
        at = shared[len(shared) // 2]
        return p.statistics.survival_difference_at_fixed_point_in_time_test(at, a, b).to_ascii(6)

    agree(fixed_time)


def test_power_and_sample_size():
    for ratio, hazard_ratio, alpha in [(1, 0.7, 0.05), (2, 1.6, 0.01), (0.4, 0.5, 0.1)]:
        rest = (0.25, 0.4, hazard_ratio, alpha)
        agree(lambda p, r=ratio, a=rest: p.statistics.power_under_cph(100 * r, 100, *a))
        agree(lambda p, r=ratio, a=rest: p.statistics.sample_size_necessary_under_cph(0.9, r, *a))

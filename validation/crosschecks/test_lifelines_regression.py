"""The same calls through lifelines' regression fitters and ours: values, labels and printed text.

What docs/from-lifelines.md lists as a difference is left out here, and proved in tests/lifelines/.
"""

import inspect
import re
import warnings

import lifelines
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from lifelines import datasets
from lifelines.statistics import proportional_hazard_test as their_test
from numpy.testing import assert_allclose

import survcpm.lifelines as drop_in
from survcpm.lifelines.statistics import proportional_hazard_test as our_test
from validation.crosschecks import dropin_pairs

plt.switch_backend("agg")
# lifelines stops short of the maximum unless it is told to go on.
EXACT = {"precision": 1e-12, "r_precision": 1e-15}
COX_TOLERANCE, AFT_TOLERANCE = 1e-6, 1e-3
AFT_FITTERS = ["WeibullAFTFitter", "LogNormalAFTFitter", "LogLogisticAFTFitter"]


def generated(seed, n=120, tied=False):
    rng = np.random.default_rng(seed)
    df = pd.DataFrame(
        {"z": rng.normal(50, 9, n), "b": rng.integers(2, size=n), "flag": rng.random(n) < 0.3},
        index=pd.Index([f"p{i}" for i in rng.permutation(n)], name="patient"),
    )
    time = 10 * rng.weibull(1.4, n) * np.exp(0.03 * (50 - df.z) + 0.4 * df.b)
    return df.assign(T=np.ceil(time) if tied else time, E=(rng.random(n) < 0.75).astype(int))


def extra(df, **which):
    place = np.arange(len(df))
    columns = {"w": 1 + place % 3, "g": np.array(list("abc"))[place % 7 % 3], "h": place % 2}
    columns |= {"id": place // 3, "start": df["T"].to_numpy() * (place % 4) / 5}
    return df.assign(**{name: columns[name] for name in which})


def loaded(name, duration, event, formula=None, drop=()):
    df = getattr(datasets, f"load_{name}")().drop(columns=list(drop)).dropna()
    return df, {"duration_col": duration, "event_col": event, "formula": formula}


TE = {"duration_col": "T", "event_col": "E"}
DATA = {
    "rossi": loaded("rossi", "week", "arrest"),
    "rossi, formula": loaded(
        "rossi", "week", "arrest", "age*fin + C(mar) + bs(prio, df=3) + log10(age+1):paro"
    ),
    "regression": loaded("regression_dataset", "T", "E"),
    "larynx": loaded("larynx", "time", "death"),
    "kidney": loaded("kidney_transplant", "time", "death"),
    "leukemia": loaded("leukemia", "t", "status"),
    "lung": loaded("lung", "time", "status", drop=["inst"]),
    "gbsg2": loaded("gbsg2", "time", "cens", "horTh*menostat + tgrade + np.sqrt(pnodes) + age"),
    "waltons": loaded("waltons", "T", "E", "group"),
    "dd": loaded("dd", "duration", "observed", "regime + un_continent_name"),
    "lymph node": loaded("lymph_node", "rectime", "censrec", "age + hormone + C(grade) + nodes"),
    "lymphoma": loaded("lymphoma", "Time", "Censor", "C(Stage_group)"),
    "g3": loaded("g3", "time", "event", "age + sex + group"),
    "holly molly polly": loaded("holly_molly_polly", "T", "Status", "tx"),
    "psychiatric": loaded("psychiatric_patients", "T", "C"),
    "static": loaded("static_test", "t", "E", "var1"),
    "recur": loaded("recur", "TIME1", "CENSOR", "AGE + TREAT"),
    "aids": loaded("multicenter_aids_cohort_study", "T", "D", "I(AIDSY - 1990)"),
    "no ties": (generated(0), TE),
    "ties": (generated(1, tied=True), TE),
    "all events": (generated(2).drop(columns="E"), {"duration_col": "T"}),
    "no covariates": (generated(3)[["T", "E"]], TE),
    "weights": (extra(generated(4), w=1), TE | {"weights_col": "w"}),
    "robust": (generated(5), TE | {"robust": True}),
    "entry": (extra(generated(6), start=1), TE | {"entry_col": "start"}),
    "timeline": (generated(7, tied=True), TE | {"timeline": [1.0, 2.5, 7, 12, 90]}),
    "levels and bounds": (
        extra(generated(15), g=1, w=1).astype({"w": float}),
        TE
        | {
            "formula": "C(`w`) + C(g, contr.treatment(base='c')) + "
            "bs(z, df=4, lower_bound=22, upper_bound=78)"
        },
    ),
    "functions": (
        generated(16),
        TE | {"formula": "scale(z) + I(center(z)**2):b + np.clip(z, 45, 55) + standardize(b)"},
    ),
    "spellings": (
        extra(generated(8), g=1),
        TE | {"formula": "z:b + {z/10} + I(z**2/100) + C(g, Treatment('b')) + flag"},
    ),
}
COX_ONLY = {
    "strata": (extra(generated(9, tied=True), g=1), TE | {"strata": ["g"]}),
    "two strata": (extra(generated(10), g=1, h=1), TE | {"strata": ["g", "h"]}),
    "cluster": (extra(generated(11), id=1), TE | {"cluster_col": "id"}),
    "negative times": (generated(12).eval("T = T - 5"), TE),
}
PENALTIES = {
    "ridge": ("rossi", {"penalizer": 0.1, "alpha": 0.1}),
    "weighted ridge": ("weights", {"penalizer": 0.2}),
    "robust ridge": ("robust", {"penalizer": 0.05}),
    "elastic net": ("no ties", {"penalizer": 0.01, "l1_ratio": 0.3}),
}
COX_CASES = {name: (*case, {}) for name, case in (DATA | COX_ONLY).items()}
COX_CASES |= {name: (*DATA[data], options) for name, (data, options) in PENALTIES.items()}
COX_CASES["own penalties"] = (*DATA["rossi, formula"], {"penalizer": np.linspace(0, 0.4, 8)})
AFT_CASES = {name: case for name, case in COX_CASES.items() if name not in COX_ONLY}
AFT_CASES["own penalties"] = (*DATA["no ties"], {"penalizer": np.array([0.3, 0, 0.1, 0.2])})
AFT_CASES["no intercept"] = (*DATA["no ties"], {"fit_intercept": False})


@pytest.fixture(autouse=True)
def _quiet_and_tidy():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", module="survcpm")
        yield
    plt.close("all")


def printed(call):
    return re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "now", dropin_pairs.printed(call))


def assert_same(ours, theirs, tolerance):
    if isinstance(theirs, lifelines.statistics.StatisticalResult):
        assert_same(ours.summary, theirs.summary, tolerance)
        assert_same(ours.p_value, theirs.p_value, tolerance)
        assert ours.to_ascii(0).split("---")[0] == theirs.to_ascii(0).split("---")[0]
    elif getattr(theirs, "empty", False):
        assert ours.shape == theirs.shape
    else:
        dropin_pairs.assert_same(theirs, ours, tolerance, tolerance)


def compare(ours, theirs, calls, tolerance, **names):
    """Evaluate each line of `calls` with m as either fitter, and report all that differ."""
    faults = []
    for call in calls:
        found, expected = (
            eval(call, {"m": model, "test": test, "printed": printed, "np": np} | names)
            for model, test in ((ours, our_test), (theirs, their_test))
        )
        try:
            assert_same(found, expected, tolerance)
        except AssertionError as error:
            faults.append(f"{call}: {str(error).strip()[:2000] or (found, expected)}")
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


def attributes(names):
    return [f"m.{name}" for name in names.split()]


TABLES = attributes(
    "summary params_ standard_errors_ variance_matrix_ confidence_intervals_ "
    "log_likelihood_ event_observed weights event_col weights_col robust penalizer l1_ratio alpha "
    "strata label _n_examples _norm_std"
)
# lifelines leaves % and _ unescaped.
LATEX = r"printed(lambda: m.print_summary(2, 'latex', ['coef lower 95%', 'p'])).replace('\\', '')"
RATIO_TEST = ["m.log_likelihood_ratio_test()", "m.log_likelihood_ratio_test().degrees_freedom"]
PREDICTIONS = [
    "m.predict_survival_function(rows)",
    "m.predict_survival_function(rows, times=times)",
    "m.predict_survival_function(rows[:1], times=times[0])",
    "m.predict_survival_function(rows, times=times, conditional_after=after)",
    "m.predict_cumulative_hazard(rows)",
    "m.predict_cumulative_hazard(rows, times=times, conditional_after=after)",
    "m.predict_median(rows)",
    "m.predict_median(rows[:1])",
    "m.predict_percentile(rows, p=0.8)",
    "m.predict_percentile(rows, p=0.8, conditional_after=after)",
]


def inputs(df, options):
    """Rows of one stratum, as lifelines regroups the others, and times that it reads rightly."""
    rows = df
    for name in options.get("strata", []):
        rows = rows[rows[name] == rows[name].iloc[0]]
    times = df[options.get("duration_col", "right")].quantile([0.7, 0.31, 0.5]).to_numpy()
    times = np.sort(times) if "strata" in options else times
    rows = rows.iloc[:: len(rows) // 3].iloc[:3]
    return {"df": df, "rows": rows, "times": times, "after": np.abs(times)}


@pytest.mark.parametrize("case", COX_CASES)
def test_cox(case):
    df, options, settings = COX_CASES[case]
    ours, theirs = (
        package.CoxPHFitter(**settings).fit(df, **options, fit_options=EXACT)
        for package in (drop_in, lifelines)
    )
    calls = [*TABLES, *RATIO_TEST, "repr(m)", "m.score(df)", "m.score(df[::2])"]
    calls += attributes("AIC_partial_ durations entries timeline formula duration_col entry_col")
    calls += attributes("hazard_ratios_ cluster_col baseline_estimation_method _norm_mean")
    calls += ["m.predict_partial_hazard(df)", "m.predict_log_partial_hazard(rows)"]
    if not options.get("formula"):
        calls += ["m.predict_partial_hazard(rows[m.params_.index].to_numpy(float))"]
        calls += ["m.predict_partial_hazard(rows[m.params_.index].astype(float).iloc[0])"]
    if not {"entry_col", "weights_col"} & options.keys():
        # In lifelines' own fit, rounding breaks a few ties between equal rows.
        compare(ours, theirs, ["m.concordance_index_"], 1e-4)
        calls += ["m.score(df, 'concordance_index')"]
        if case != "no covariates":
            calls += ["printed(m.print_summary)", LATEX]
            calls += ["printed(lambda: m.print_summary(1, columns=['p', 'coef', 'x'], note=1))"]
    if "entry_col" not in options:
        calls += attributes("baseline_hazard_ baseline_cumulative_hazard_ baseline_survival_")
        calls += PREDICTIONS
    if "entry_col" not in options and case != "no covariates":
        kinds = ["schoenfeld", "scaled_schoenfeld"]
        kinds += ["martingale", "deviance"] * (not options.get("formula"))
        calls += [f"m.compute_residuals(df, {kind!r})" for kind in kinds]
        calls += ["test(m, df, 'km')", "test(m, df, ['identity', 'km'])"]
        if df[options["duration_col"]].is_unique and "strata" not in options:
            calls += ["test(m, df)"] + ["test(m, df, 'all')"] * (case != "negative times")
    tolerance = 1e-4 if settings.get("l1_ratio") else COX_TOLERANCE  # lifelines smooths |z|.
    compare(ours, theirs, calls, tolerance, **inputs(df, options))


@pytest.mark.parametrize("fitter", ["CoxPHFitter", "CoxTimeVaryingFitter", *AFT_FITTERS])
def test_every_public_member_and_argument_exists(fitter):
    given = (HEART, "event") if "Varying" in fitter else (generated(0), "T", "E")
    ours, theirs = (getattr(package, fitter)().fit(*given) for package in (drop_in, lifelines))
    # lifelines' own workings, and what it inherits from Cox's model but cannot run.
    skip = {"regressors", "model", "force_no_intercept", "predict_hazard"}
    if fitter != "CoxPHFitter":
        skip |= {"check_assumptions", "compute_residuals", "compute_followup_hazard_ratios"}
    assert [n for n in dir(theirs) if n[0] != "_" and n not in (*dir(ours), *skip)] == []

    def arguments(method):
        listed = inspect.signature(method).parameters.values()
        return [(p.name, p.default, p.kind) for p in listed if "VAR" not in p.kind.name]

    for name in set(dir(theirs)) - skip - {"AIC_"}:
        if (name == "__init__" or name[0] != "_") and inspect.ismethod(getattr(theirs, name, 0)):
            expected = arguments(getattr(theirs, name))
            found = arguments(getattr(ours, name))[: len(expected)]
            for own, other in zip(found, expected, strict=True):
                assert own[:2] == other[:2], name
                assert own[2] <= other[2], name  # Whatever lifelines takes by position, we do.


def test_score_residuals_agree_where_every_sd_is_1():
    df = generated(0)
    df[["z", "b", "flag"]] /= df[["z", "b", "flag"]].std()
    ours, theirs = (
        package.CoxPHFitter().fit(df, "T", "E", fit_options=EXACT)
        for package in (drop_in, lifelines)
    )
    calls = [f"m.compute_residuals(df, {kind!r})" for kind in ("score", "delta_beta")]
    compare(ours, theirs, calls, COX_TOLERANCE, df=df)


def test_followup_hazard_ratios_and_the_verdicts_on_assumptions():
    df = generated(0, n=400).eval("T = T * (1 + 3 * b * (T > 8))")
    ours, theirs = (
        p.CoxPHFitter().fit(df, "T", "E", fit_options=EXACT) for p in (drop_in, lifelines)
    )
    calls = ["m.compute_followup_hazard_ratios(df, [8, 15.5])"]
    calls += ["printed(lambda: m.check_assumptions(df, advice=False))"]
    calls += ["printed(lambda: m.check_assumptions(df, columns=['flag']))"]
    compare(ours, theirs, calls, 1e-4, df=df)


AFT_CALLS = [
    *TABLES,
    *PREDICTIONS,
    *attributes("AIC_ entry entry_col timeline fit_intercept"),
    "repr(m)",
    "m.score(df[::2])",
    "m.predict_hazard(rows, times=times)",
    "m.predict_hazard(rows, times=times, conditional_after=after)",
    "m.median_survival_time_",
]


def fit_aft(fitter, settings, method, df, options):
    ours, theirs = (getattr(package, fitter)(**settings) for package in (drop_in, lifelines))
    theirs._scipy_fit_method = ours._scipy_fit_method = "SLSQP"
    return (
        getattr(model, method)(df, **options, fit_options={"ftol": 1e-15, "maxiter": 1000})
        for model in (ours, theirs)
    )


@pytest.mark.parametrize("case", AFT_CASES)
@pytest.mark.parametrize("fitter", AFT_FITTERS)
def test_aft(fitter, case):
    df, options, settings = AFT_CASES[case]
    df = df[df[options["duration_col"]] > 0]
    ours, theirs = fit_aft(fitter, settings, "fit", df, options)
    calls = [*AFT_CALLS, "m.durations", "m.duration_col"]
    if "event_col" not in options:  # lifelines cannot score these.
        calls.remove("m.score(df[::2])")
    if np.isfinite(ours.mean_survival_time_):
        calls += ["m.predict_expectation(rows)", "m.mean_survival_time_"]
    if case != "no intercept":
        calls += RATIO_TEST
    if not {"entry_col", "weights_col"} & options.keys() and case != "no intercept":
        calls += ["m.concordance_index_", "printed(lambda: m.print_summary(1))"]
        calls += ["m.score(df, 'concordance_index')"] * ("event_col" in options)
    if case == "robust ridge":  # A listed difference moves the errors in their fourth digit.
        calls = [call for call in calls if "summary" not in call]
    compare(ours, theirs, calls, AFT_TOLERANCE, **inputs(df, options))


@pytest.mark.parametrize("fitter", AFT_FITTERS)
def test_aft_with_left_and_interval_censoring(fitter):
    calls = [*AFT_CALLS, *RATIO_TEST, "printed(lambda: m.print_summary(1))"]
    df = generated(0)
    compare(*fit_aft(fitter, {}, "fit_left_censoring", df, TE), calls, 1e-3, **inputs(df, TE))
    df = datasets.load_diabetes()
    options = {"lower_bound_col": "left", "upper_bound_col": "right", "formula": "gender"}
    calls += attributes("lower_bound upper_bound lower_bound_col upper_bound_col")
    df = df[df.left > 0]  # At a bound of 0, this optimiser fails in lifelines.
    ours, theirs = fit_aft(fitter, {}, "fit_interval_censoring", df, options)
    compare(ours, theirs, calls, AFT_TOLERANCE, **inputs(df, options))


HEART = datasets.load_stanford_heart_transplants()
TIME_VARYING = {
    "heart": (HEART, {"id_col": "id"}, {}),
    "no id": (HEART.drop(columns="id"), {}, {"alpha": 0.2}),
    "formula": (HEART, {"id_col": "id", "formula": "age*transplant + C(surgery)"}, {}),
    "ridge": (HEART, {"id_col": "id"}, {"penalizer": 0.1}),
    "weights": (HEART.assign(w=1 + HEART.id % 3), {"id_col": "id", "weights_col": "w"}, {}),
    "strata": (HEART, {"id_col": "id", "strata": "surgery"}, {}),
}


@pytest.mark.parametrize("case", TIME_VARYING)
def test_time_varying(case):
    df, options, settings = TIME_VARYING[case]
    ours, theirs = (
        package.CoxTimeVaryingFitter(**settings).fit(df, "event", **options, fit_options=EXACT)
        for package in (drop_in, lifelines)
    )
    calls = [*TABLES, *RATIO_TEST, "repr(m)", "printed(m.print_summary)"]
    calls += attributes("hazard_ratios_")
    calls += attributes("AIC_partial_ id_col start_col stop_col formula start_stop_and_events")
    calls += ["m.predict_partial_hazard(df[5:9])", "m.predict_log_partial_hazard(df)"]
    if case not in ("strata", "weights"):
        calls += attributes("baseline_survival_ baseline_cumulative_hazard_")
    compare(ours, theirs, calls, COX_TOLERANCE, df=df)


def drawn(ax):
    curves = [line for line in ax.lines if not line.get_label().startswith("_")]
    if curves:
        styles = [(c.get_label(), c.get_drawstyle(), c.get_linestyle()) for c in curves]
        return styles, np.array([curve.get_xydata() for curve in curves])
    labels = [ax.get_xlabel(), *(tick.get_text() for tick in ax.get_yticklabels())]
    return labels, np.array(ax.containers[0][2][0].get_segments())


@pytest.mark.parametrize(
    ("fitter", "call"),
    [
        ("CoxPHFitter", "m.plot()"),
        ("CoxPHFitter", "m.plot(['prio', 'fin', 'age'], hazard_ratios=True, c='r')"),
        ("CoxPHFitter", "m.plot_partial_effects_on_outcome('age', range(20, 50, 10), cmap='gray')"),
        ("CoxPHFitter", "m.plot_partial_effects_on_outcome(['fin', 'mar'], np.eye(2), False)"),
        (
            "CoxPHFitter",
            "m.plot_partial_effects_on_outcome(['age', 'fin'], [[20, 0], [30, 1]], "
            "y='cumulative_hazard')",
        ),
        ("CoxPHFitter", "m.fit(df, 'week', 'arrest', strata='wexp').plot_covariate_groups"),
        ("WeibullAFTFitter", "m.plot()"),
        ("LogNormalAFTFitter", "m.plot(parameter='mu_')"),
        ("LogLogisticAFTFitter", "m.plot(columns=['prio', 'fin', 'age'])"),
        ("WeibullAFTFitter", "m.plot_partial_effects_on_outcome('prio', [0, 5], y='hazard')"),
    ],
)
def test_plots_draw_the_same(fitter, call):
    call = call.replace("plot_covariate_groups", "plot_partial_effects_on_outcome('age', [20])[1]")
    df, found = datasets.load_rossi(), []
    for package in (drop_in, lifelines):
        plt.figure()
        model = getattr(package, fitter)().fit(df, "week", "arrest")
        found.append(drawn(eval(call, {"m": model, "df": df, "np": np})))
    assert found[0][0] == found[1][0]
    assert_allclose(found[0][1], found[1][1], rtol=1e-3, atol=1e-3)

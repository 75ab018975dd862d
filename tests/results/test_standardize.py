"""Standardised curves against the plain average of predictions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc
from survcpm.inference import interpolation
from survcpm.inference.averaged_curves import AveragedCurves


def trial(n):
    rng = np.random.default_rng(5)
    d = pd.DataFrame(
        {"x": rng.normal(size=n), "arm": rng.choice(["a", "b"], n), "site": rng.integers(0, 2, n)}
    )
    t = rng.exponential(size=n) * np.exp(d.x + 0.5 * (d.arm == "b"))
    return d.assign(t=np.minimum(t, 3), e=t < 3, w=rng.integers(1, 4, n), z=rng.integers(0, 2, n))


MODELS = {
    "interaction": lambda d: sc.cox("Surv(t, e) ~ arm * x + z", d, weights="w"),
    "cauchit": lambda d: sc.aft("Surv(t, e) ~ arm + x + offset(z)", d, link="cauchit", weights="w"),
    "strata": lambda d: sc.cox("Surv(t, e) ~ arm + x + strata(site)", d, weights="w"),
    "stratified arm": lambda d: sc.cox("Surv(t, e) ~ x + strata(arm)", d, weights="w"),
    "weibull": lambda d: sc.aft(
        "Surv(t, e) ~ arm + x", d, link="loglog", baseline="log", weights="w"
    ),
}


@pytest.mark.parametrize("model", MODELS)
def test_interpolation_gives_the_average_of_all_rows_and_its_error(model, monkeypatch):
    d = trial(900)
    fit = MODELS[model](d)
    quick = fit.standardize("arm")
    assert all(len(mixture.shares) < len(d) / 2 for mixture in quick._curves._mixtures)
    for name in ("survival", "rmst"):
        each = [getattr(fit.predict(d.assign(arm=arm)), name)(2, intervals=False) for arm in "ab"]
        expected = [np.average(frame.estimate, weights=d.w) for frame in each]
        assert_allclose(getattr(quick, name)(2).estimate, expected, rtol=1e-9)
    monkeypatch.setattr(interpolation, "_ORDER", len(d))
    slow = fit.standardize("arm")
    for read in (lambda c: c.survival([0.1, 2]), lambda c: c.rmst(2, versus="a")):
        pd.testing.assert_frame_equal(read(quick), read(slow), rtol=1e-7)


def test_the_error_includes_the_sampling_of_the_covariates():
    # Risks under treatment are 1/4 (8 treated, of 20 with z = 0) and 4/5 (10, of 30 with z = 1).
    d = {
        "y": [1, 0] * 4,
        "arm": [1, 1, 0, 0] * 2,
        "z": [0] * 4 + [1] * 4,
        "n": [2, 6, 6, 6, 8, 2, 5, 15],
    }
    risk = sc.cpm("y ~ arm * z", d, weights="n").standardize("arm").probability(1).iloc[1]
    within = 0.4**2 * (3 / 16) / 8 + 0.6**2 * 0.16 / 10
    between = 0.4 * 0.6 * (0.8 - 0.25) ** 2 / 50
    assert risk.group == 1
    assert_allclose([risk.estimate, risk.se**2], [0.58, within + between], rtol=1e-6)


def test_an_arm_without_events_is_averaged_at_its_limit():
    d = trial(60).assign(e=lambda r: r.e & (r.arm == "a"))
    with pytest.warns(sc.InfiniteEstimateWarning):
        fit = sc.cox("Surv(t, e) ~ arm + x", d)
    alone = sc.cox("Surv(t, e) ~ x", d[d.arm == "a"]).predict(d).survival(1).estimate.mean()
    assert_allclose(fit.standardize("arm").survival(1).estimate, [alone, 1], rtol=1e-7)


def test_a_numeric_column_takes_its_few_values_or_chosen_ones():
    d = trial(100)
    fit = sc.cox("Surv(t, e) ~ z + x", d)
    assert fit.standardize("z").groups.tolist() == [0, 1]
    expected = fit.predict(d.assign(x=0.5)).survival(1).estimate.mean()
    assert_allclose(fit.standardize("x", [0.5]).survival(1).estimate, expected)
    with pytest.raises(sc.DataError, match="values="):
        fit.standardize("x")
    with pytest.raises(sc.FormulaError, match="'z', 'x'"):
        fit.standardize("arm")


@pytest.mark.parametrize("baseline", ["free", "log"])
def test_an_average_is_exactly_one_until_the_time_given(baseline):
    data = sc.datasets.veteran()
    curves = sc.aft("Surv(time, event) ~ karno + trt", data, baseline=baseline).standardize("trt")

    for given in range(5, 200, 13):
        found = curves.survival([1, given, 300, 400], given=given).query("at < 300")
        assert (found[["estimate", "lower", "upper"]] == 1).all(axis=None)


@pytest.mark.parametrize(
    ("model", "right", "options"),
    [
        (sc.aft, "karno * trt", {}),
        (sc.aft, "karno * trt", {"cluster": "site"}),
        (sc.aft, "karno * trt", {"baseline": "log"}),
        (sc.aft, "karno * trt", {"baseline": "log", "robust": True}),
        (sc.aft, "karno * trt + strata(old)", {}),
        (sc.aft, "karno * trt + strata(old)", {"baseline": "log"}),
        (sc.aft, "karno + strata(old, trt)", {"baseline": sc.Spline(2)}),
        (sc.cox, "karno * trt + strata(old)", {"cluster": "site"}),
        (sc.cox, "karno + strata(old, trt)", {}),
        (sc.cox, "strata(old, trt)", {}),
    ],
)
def test_errors_in_linear_time_equal_those_from_whole_gradients(model, right, options, monkeypatch):
    data = sc.datasets.veteran()
    data["old"] = data["age"] > 60
    curves = model(f"Surv(time, event) ~ {right}", data, **options).standardize("trt")

    def errors():
        against = curves.survival([5, 50, 200], versus=1, given=20)
        return [*curves.table()["se"], *against["se"]]

    with monkeypatch.context() as patch:
        patch.setattr(AveragedCurves, "gradient", None)
        linear = errors()
    monkeypatch.delattr(AveragedCurves, "covariance")

    assert_allclose(linear, errors(), rtol=1e-8, atol=1e-12)


def test_an_averages_pseudomedian_takes_few_inversions_of_its_curve(monkeypatch):
    # Normal curves, half of them 2 further on: the mixture is symmetric about its mean.
    noise = np.tile(np.linspace(-1, 1, 10), 4)
    data = {"a": np.repeat([0, 1, 0, 1], 10), "b": np.repeat([0, 1], 20)}
    data["y"] = data["a"] + 2 * data["b"] + noise
    curves = sc.cpm("y ~ a + b", data, link="probit", baseline="linear").standardize("a")
    calls, crossing = [], AveragedCurves.crossing
    monkeypatch.setattr(AveragedCurves, "crossing", lambda *a: calls.append(1) or crossing(*a))

    assert_allclose(curves.pseudomedian(intervals=False)["estimate"], [1, 2], rtol=1e-7)
    assert len(calls) < 30

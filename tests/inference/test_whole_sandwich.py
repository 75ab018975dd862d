import numpy as np
import pytest
from numpy.testing import assert_allclose

import survcpm as sc
from survcpm.inference.variance import SandwichCovariance
from survcpm.likelihoods import implicit, linked

RNG, N = np.random.default_rng(0), 300
TIME = RNG.exponential(size=N)
DATA = {
    "x": RNG.normal(size=N) - np.log(TIME),
    "time": TIME,
    "tied": np.ceil(20 * TIME),
    "event": RNG.random(N) < 0.7,
    "entry": TIME * RNG.random(N) * (RNG.random(N) < 0.4),
    "id": RNG.integers(0, 30, N),
    "site": RNG.integers(0, 3, N),
    "w": RNG.uniform(0.5, 3, N),
    "cause": RNG.choice(3, N, p=[0.3, 0.45, 0.25]),
    "copies": RNG.integers(1, 4, N),
    "low": np.where(np.arange(N) % 4, TIME, np.floor(2 * TIME) / 2),
    "high": np.where(np.arange(N) % 4, TIME, np.ceil(2 * TIME) / 2),
}


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("Surv(time, event) ~ x", {"robust": True}),
        ("Surv(entry, time, event) ~ x + strata(site)", {"cluster": "id", "weights": "w"}),
        ("tied ~ 1", {"cluster": "id", "link": "loglog"}),
        ("time ~ x", {"cluster": "id", "link": "cauchit"}),
    ],
)
def test_a_whole_curve_has_each_times_own_error_without_a_pass_for_each(
    formula, options, monkeypatch
):
    curves = sc.cpm(formula, DATA, **options).predict({"x": [0.3], "site": [1]})
    times = curves.table(intervals=False)["at"]
    singly = [curves.survival(time)["se"].item() for time in times]
    monkeypatch.setattr(SandwichCovariance, "influence", None)

    assert_allclose(curves.table()["se"], singly, rtol=1e-9)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("Surv(time, cause) ~ x", {}),
        ("Surv(tied, cause) ~ x", {"weights": "copies"}),
        ("Surv(tied, cause) ~ x + offset(w) + strata(site)", {"cluster": "id", "weights": "w"}),
    ],
)
def test_so_has_a_whole_fine_gray_curve(formula, options, monkeypatch):
    fit = sc.fine_gray(formula, DATA, cause=1, **options)
    curves = fit.predict({"x": [0.3], "site": [1], "w": [1.0]})
    times = np.quantile(DATA["tied" if "tied" in formula else "time"], np.linspace(0, 0.95, 60))
    singly = [curves.cdf(time)["se"].item() for time in times]
    monkeypatch.setattr(SandwichCovariance, "influence", None)

    assert_allclose(curves.cdf(times)["se"], singly, rtol=1e-9)


def test_so_has_a_curve_from_intervals(monkeypatch):
    fit = sc.cpm("Interval(low, high) ~ x + strata(site)", DATA, cluster="id")
    covariance = fit._fitted.estimate.covariance
    every = np.arange(covariance.n_baseline)
    influence = covariance.influence(np.eye(len(every), covariance.size))
    expected = influence @ np.vstack([influence, covariance.slope_influence]).T
    monkeypatch.setattr(SandwichCovariance, "_unit_influence", None)

    assert_allclose(covariance.baseline_pairs(every, every), expected.diagonal(), rtol=1e-8)
    assert_allclose(covariance.with_slopes(every)[:, 0], expected[:, -1], atol=1e-9)


@pytest.mark.parametrize(("most_anchors", "error"), [(1_000, 2e-3), (0, 1e-6)])
def test_very_many_errors_from_intervals_have_three_digits(most_anchors, error, monkeypatch):
    rng = np.random.default_rng(1)
    time, width = rng.exponential(size=2_000), 0.3 * (rng.random(2_000) < 0.5)
    data = {"low": time - width * rng.random(2_000), "high": time + width * rng.random(2_000)}

    def errors():
        fit = sc.cpm("Interval(low, high) ~ 1", data, link="loglog", robust=True)
        covariance = fit._fitted.estimate.covariance
        return np.sqrt(covariance.baseline_pairs(*[np.arange(covariance.n_baseline)] * 2))

    exact = errors()
    monkeypatch.setattr(implicit, "_LARGEST_INVERSE", 0)
    monkeypatch.setattr(linked, "_MOST_ANCHORS", most_anchors)

    assert_allclose(errors(), exact, rtol=error)

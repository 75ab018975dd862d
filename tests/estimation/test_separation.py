"""Infinite estimates, against a linear programme over all pairs and against a vanishing ridge."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog

import survcpm as sc

LINKS = ["logit", "probit", "loglog", "cloglog", "cauchit"]
COLUMNS = ["a", "b", "c"]
LEFT_SIDES = {
    "exact": "time",
    "censored": "Surv(time, event)",
    "entry": "Surv(entry, time, event)",
    "interval": "Interval(low, high)",
}
# The kind of outcome, the kind of likelihood, and the call.
MODELS = {
    **{
        f"{link}-{outcome}": (outcome, "free", partial(sc.cpm, link=link))
        for link in LINKS
        for outcome in ("exact", "censored", "interval")
    },
    "loglog-entry": ("entry", "free", partial(sc.cpm, link="loglog")),
    **{
        f"{method}-{outcome}": (outcome, "partial", partial(sc.cox, method=method))
        for method in ("efron", "breslow")
        for outcome in ("censored", "entry")
    },
    **{
        f"{link}-log": ("censored", "parametric", partial(sc.aft, link=link, baseline="log"))
        for link in LINKS
    },
}


def small_table(rng, outcome, kind):
    """Few rows, coarse covariates and strong effects, so that separation is common."""
    n = rng.integers(12, 18) if kind == "parametric" else rng.integers(7, 13)
    x = np.array([rng.random(n) < 0.25, rng.random(n) < 0.35, rng.integers(0, 3, n)], dtype=float)
    latent = rng.choice([-3, 0, 3], 3) @ x + rng.logistic(size=n)
    time = 1.0 + (latent.argsort().argsort() * rng.integers(2, 5)) // n
    event = (rng.random(n) < 0.7) | (outcome == "exact")
    if kind == "parametric":
        # Noise keeps the scale away from 0, which is another matter than infinite slopes.
        time, event = time + rng.random(n), latent < np.quantile(latent, 0.6)
    table = pd.DataFrame({**dict(zip(COLUMNS, x, strict=True)), "time": time, "event": event})
    table["entry"] = np.where(rng.random(n) < 0.3, time - 1.5, 0).clip(0) * (outcome == "entry")
    table["low"] = time - rng.integers(1, 3, n)
    table["high"] = np.where(event, time, np.inf)
    return table


def ordered_differences(table, outcome, kind):
    """x[j] - x[i] for every pair in which the likelihood wants row j to score at least as i."""
    time, event, entry = (table[name].to_numpy() for name in ("time", "event", "entry"))
    ended, other = time[:, None], time[None, :]
    if kind == "parametric":
        pairs = event[:, None] & (other > 0)
    elif outcome == "interval":
        pairs = table["high"].to_numpy()[:, None] <= table["low"].to_numpy()
    else:
        outlasts = (other > ended) | ((other == ended) & (~event | (kind == "partial")))
        pairs = event[:, None] & outlasts & (entry < ended)
    i, j = np.nonzero(pairs)
    x = table[COLUMNS].to_numpy()
    return x[j] - x[i]


def limits_by_brute_force(differences):
    """0, ±inf or NaN for each slope, by how far it can go each way without breaking a pair."""
    limits = []
    for aim in np.eye(differences.shape[1]):
        rises, falls = (
            linprog(-sign * aim, -differences, np.zeros(len(differences)), bounds=(-1, 1)).fun
            < -1e-7
            for sign in (1, -1)
        )
        limits.append(np.nan if rises and falls else np.inf if rises else -np.inf if falls else 0)
    return np.array(limits, dtype=float)


def predictions(fit, table, outcome):
    curves = fit.predict(table)
    if outcome != "interval":
        return curves.survival([1.5, 2.5], intervals=False)["estimate"].to_numpy()
    # Where in an interval its mass lies is not identified, but each row's own chance is.
    grid = np.arange(-1, 5)
    alive = curves.survival(grid, intervals=False)["estimate"].to_numpy().reshape(len(table), -1)
    alive = np.column_stack([alive, np.zeros(len(table))])
    low, high = (alive[table.index, grid.searchsorted(table[end])] for end in ("low", "high"))
    return low - high


def check_one(name, seed):
    """Whether this data set was separated; None if it has a constant or redundant column."""
    outcome, kind, call = MODELS[name]
    table = small_table(np.random.default_rng(seed), outcome, kind)
    differences = ordered_differences(table, outcome, kind)
    x = table[COLUMNS].to_numpy()
    if np.linalg.matrix_rank(x - x[0]) < len(COLUMNS) or not len(differences):
        return None
    formula = f"{LEFT_SIDES[outcome]} ~ a + b + c"
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = call(formula, table)
    expected = limits_by_brute_force(differences) * (-1 if kind == "partial" else 1)
    finite, params = expected == 0, fit.params.to_numpy()
    assert_array_equal(np.where(np.isfinite(params), 0, params), expected)
    assert_array_equal(np.isfinite(fit.bse), finite)
    assert [w.category for w in caught] == [sc.InfiniteEstimateWarning] * (not finite.all())
    if finite.all():
        return False
    if name.startswith("cauchit"):
        return True  # Not concave, and with tails so heavy that no ridge comes near the limit.

    near = call(formula, table, penalty=sc.Ridge(1e-9))
    infinite = np.isinf(params)
    assert_array_equal(np.sign(near.params[infinite]), np.sign(params[infinite]))
    assert_allclose(near.params[finite], params[finite], atol=1e-3)
    assert_allclose(near.bse[finite], fit.bse[finite], rtol=1e-2)
    assert near.llf == pytest.approx(fit.llf, abs=1e-4)
    limit, close, far = (
        predictions(each, table, outcome)
        for each in (fit, near, call(formula, table, penalty=sc.Ridge(1e-4)))
    )
    # A row in a link's heavier tail nears its limit only as a power of log(lam).
    arrived = abs(close - limit) <= np.maximum(2e-3, 0.7 * abs(far - limit))
    assert (arrived | np.isnan(limit)).all()
    return True


@pytest.mark.parametrize("name", MODELS)
def test_limits_are_those_of_all_pairs_and_of_a_vanishing_ridge(name):
    # Under seeds 49 and 52, a prediction depends on what happens at the last time.
    separated = [check_one(name, seed) for seed in (*range(8), 49, 52)]
    assert separated.count(True) >= 2


def fit_with_warning(call, formula, table, **options):
    with pytest.warns(sc.InfiniteEstimateWarning):
        return call(formula, table, **options)


def test_other_slopes_are_those_of_the_rows_that_still_tie():
    # Everyone with rare = 1 has y = 1. The rest are the table 3, 1 / 2, 4: an odds ratio of 6.
    table = {"y": [1, 0, 1, 0, 1], "x": [1, 1, 0, 0, 1], "rare": [0, 0, 0, 0, 1]}
    fit = fit_with_warning(sc.cpm, "y ~ x + rare", table | {"w": [3, 1, 2, 4, 5]}, weights="w")

    assert_allclose(fit.params, [np.log(6), np.inf])
    assert_allclose(fit.bse, [np.sqrt(1 / 3 + 1 + 1 / 2 + 1 / 4), np.nan])
    assert_allclose(fit.predict(table).exceedance(1)["estimate"], [3 / 4, 3 / 4, 1 / 3, 1 / 3, 1])


def test_sign_is_open_when_another_column_separates_alone():
    table = {"y": [0, 0, 1, 1], "x": [0, 0, 1, 1], "z": [0, 1, 0, 1]}
    fit = fit_with_warning(sc.cpm, "y ~ x + z", table)

    assert_array_equal(fit.params, [np.inf, np.nan])
    assert fit.llf == 0


def test_contrast_of_two_infinite_slopes_can_be_finite():
    # The reference has no successes; b has the odds 1/2 and c has 3.
    table = {"y": [0, 1, 0, 1, 0], "g": list("abbcc"), "w": [4, 1, 2, 3, 1]}
    fit = fit_with_warning(sc.cpm, "y ~ g", table, weights="w")

    values, errors = fit._fitted.combine(np.array([[-1.0, 1.0], [1.0, 0.0]]))
    assert_allclose(values, [np.log(6), np.inf])
    assert_allclose(errors, [np.sqrt(1 + 1 / 2 + 1 / 3 + 1), np.nan])


def test_large_finite_slope_is_not_taken_for_infinite():
    table = {"y": [1, 0, 1, 0], "x": [1, 1, 0, 0], "w": [1e9, 1, 1, 1e9]}

    assert_allclose(sc.cpm("y ~ x", table, weights="w").params, 2 * np.log(1e9), rtol=1e-6)


def test_scale_that_shrinks_to_zero_gives_no_large_finite_slope():
    # Every interval holds x, so the likelihood nears 1 as the scale falls; no row is open-ended.
    table = {"low": [0, 0.5, 2, 2.5], "high": [2, 2.5, 4, 5], "x": [1, 2, 3, 4]}
    with pytest.raises(sc.ConvergenceError, match="maximum"):
        sc.cpm("Interval(low, high) ~ x", table, baseline="linear")


@pytest.mark.parametrize(
    "call",
    [sc.cox, partial(sc.cox, method="efron"), partial(sc.aft, baseline="log")],
    ids=["free", "partial", "parametric"],
)
def test_rare_level_without_events_is_found_among_300_000_rows(call):
    rng, n = np.random.default_rng(0), 300_000
    x, rare = rng.standard_normal(n), np.arange(n) < 3
    table = pd.DataFrame({"x": x, "rare": rare, "time": rng.exponential(np.exp(0.3 * x))})
    table["event"] = ~rare & (rng.random(n) < 0.7)
    fit = fit_with_warning(call, "Surv(time, event) ~ x + rare", table)
    without = call("Surv(time, event) ~ x", table[~rare])

    assert fit.params["rare"] == np.inf * np.sign(without.params["x"])
    assert fit.params["x"] == pytest.approx(without.params["x"], rel=1e-7)
    assert fit.bse["x"] == pytest.approx(without.bse["x"], rel=1e-6)
    assert fit.llf == pytest.approx(without.llf, rel=1e-11)


@pytest.mark.parametrize("link", ["logit", "probit", "loglog", "cloglog"])
def test_a_lone_row_at_an_end_is_infinite_among_millions_too(link):
    # A long first step can land where the steps have stopped, but the information is not yet 0.
    rng = np.random.default_rng(0)
    for end in [0, 2] * 30:
        weights = [*np.ceil(10 ** rng.uniform(4, 7) * rng.dirichlet([0.5] * 3)), 1]
        table = {"y": [0, 1, 2, end], "x": [0, 0, 0, 1], "w": weights}
        with pytest.warns(sc.InfiniteEstimateWarning):
            fit = sc.cpm("y ~ x", table, weights="w", link=link)
        assert fit.params["x"] == (np.inf if end else -np.inf)

"""Random small tables meet the optimality conditions, checked without the package's cells."""

import warnings

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import survcpm as sc
from survcpm.likelihoods.links import LINKS


def visit_table(seed, *, late=False):
    """Ties, shared end points, one visit or several, open ends, exact rows and weights."""
    rng = np.random.default_rng(seed)
    n, visits = rng.choice([4, 12, 25, 60]), rng.integers(1, 5)
    x, entry = rng.normal(size=n), rng.uniform(0, 1, n) * (rng.random(n) < 0.6) * late
    times = rng.exponential(3, n) * np.exp(-0.5 * x)
    seen = rng.uniform(0, 6 / visits, (n, visits)).cumsum(axis=1)
    if rng.random() < 0.5:
        entry, times, seen = np.rint(entry), np.ceil(times), np.ceil(seen)
    times, seen = times + entry, seen + entry[:, None]
    before, exact = seen < times[:, None], rng.random(n) < rng.choice([0, 0, 0.3])
    low = np.where(before, seen, entry[:, None] if late else -np.inf).max(axis=1)
    high = np.where(before, np.inf, seen).min(axis=1)
    return {
        "low": np.where(exact, times, low),
        "high": np.where(exact, times, high),
        "entry": entry if late else np.full(n, -np.inf),
        "x": x,
        "shift": rng.normal(0, 0.3, n),
        "w": rng.integers(1, 4, n) if rng.random() < 0.3 else np.ones(n),
    }


def log_likelihood(table, link, places, curve, eta):
    """`curve` is S at η = 0 just after each of `places`, which hold all the mass."""
    alpha = np.append(np.inf, link.quantile(curve, 1 - curve))

    def survival(at, side="right"):
        return link.cdf(alpha[places.searchsorted(at, side)] + eta)

    low, high = table["low"], table["high"]
    reached = np.where(low == high, survival(low, "left"), survival(low))
    return table["w"] @ np.log((reached - survival(high)) / survival(table["entry"]))


def cell_ends(table):
    """Where Frydman's cells end, among those in which some row may have had its event."""
    low, high = table["low"], table["high"]
    begins = np.where(low == high, low - 1e-9, low)
    ends = np.unique([*high, *table["entry"]])
    first_after = np.unique(ends[ends.searchsorted(begins, "right").clip(max=len(ends) - 1)])
    latest = begins.max()
    return [end for end in first_after if ((begins < end) & (end <= high) & (high <= latest)).any()]


def assert_optimal(table, link, curves, llf, eta, slope_column):
    """No mass moved to any place raises the likelihood, nor does any change of the slope."""
    values = np.unique(np.concatenate([table["low"], table["high"], table["entry"]]))
    values = values[np.isfinite(values)]
    places = np.unique([*values, *(values[1:] + values[:-1]) / 2, values[0] - 1, np.inf])
    found = curves.survival(places[:-1], extend=True, intervals=False)["estimate"]
    curve = np.append(found, 0.0)
    top = log_likelihood(table, link, places, curve, eta)
    assert top == pytest.approx(llf, abs=1e-7)
    open_places = places
    if link.name != "loglog" and np.isfinite(table["entry"]).all():
        open_places = cell_ends(table)
    for place in open_places:
        mixed = curve + 1e-6 * ((places < place) - curve)
        assert log_likelihood(table, link, places, mixed, eta) - top < 1e-10
    for change in (-1e-6, 1e-6):
        assert log_likelihood(table, link, places, curve, eta + change * slope_column) - top < 1e-10


def outcome(late):
    return "Interval(low, high, entry=entry)" if late else "Interval(low, high)"


def check_turnbull(seed, late):
    table = visit_table(seed, late=late)
    curves = sc.turnbull(f"{outcome(late)} ~ 1", table, weights="w")
    if "risk set empties" in repr(curves):
        return False
    assert_optimal(table, LINKS["loglog"], curves, curves.llf, 0.0, 0.0)
    return True


def check_regression(seed, link, late):
    table = visit_table(seed, late=late)
    if np.isinf(table["high"]).all() or np.isinf(table["low"]).all():
        return False
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sc.InfiniteEstimateWarning)
        fit = sc.cpm(f"{outcome(late)} ~ x + offset(shift)", table, link=link, weights="w")
    slope, curves = fit.params["x"], fit.predict({"x": [0.0], "shift": [0.0]})
    # Far out, probabilities round to 0 or 1 and the check above has no digits left.
    if not abs(slope) < 2.5 or "risk set empties" in repr(curves):
        return False
    if (LINKS[link].cdf(fit.intercepts.to_numpy()) < 1e-9).any():
        return False
    eta = slope * table["x"] + table["shift"]
    assert_optimal(table, LINKS[link], curves, fit.llf, eta, table["x"])
    return True


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 10**6), st.booleans())
def test_turnbull_meets_the_optimality_conditions(seed, late):
    assume(check_turnbull(seed, late))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from(list(LINKS)))
def test_a_regression_meets_the_optimality_conditions(seed, link):
    assume(check_regression(seed, link, late=False))


@pytest.mark.parametrize("link", LINKS)
def test_a_regression_with_delayed_entry_meets_the_optimality_conditions(link):
    # Smaller tables with delayed entry may have no maximum, and no separation to show for it.
    seeds = [seed for seed in range(30) if len(visit_table(seed)["x"]) > 12]
    assert sum(check_regression(seed, link, late=True) for seed in seeds) >= 10

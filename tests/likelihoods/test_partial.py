"""The partial likelihood by hand, against a plain twin, and at the edges of floating point."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import survcpm as sc
from survcpm.inputs.outcome import Outcome
from survcpm.inputs.rows import Rows
from survcpm.inputs.timeline import make_timeline
from survcpm.kernels import threads
from survcpm.likelihoods.partial import Partial


def random_rows(seed, n, p, *, strata=1, late=False, weighted=False, days=10**6):
    rng = np.random.default_rng(seed)
    time = rng.integers(1, days + 1, n).astype(float)
    entry = np.floor(time * rng.random(n)) if late else None
    exact = rng.random(n) < rng.choice([0.1, 0.7, 1.0])
    exact[0] = True
    outcome = Outcome("survival", "", "", time, exact, entry=entry)
    timeline = make_timeline(outcome, rng.integers(strata, size=n))
    weights = rng.uniform(0.2, 3, n) if weighted else None
    return Rows(
        timeline, rng.normal(size=(p, n)), weights, rng.normal(size=n) if weighted else None
    )


def twin(rows, slopes, efron):
    """The value, the information and each row's score, one step of one risk set at a time."""
    timeline, x = rows.timeline, rows.x
    weights = np.ones(rows.n_rows) if rows.weights is None else rows.weights
    log_risk = -(slopes @ x + (0 if rows.offset is None else rows.offset))
    first = timeline.starts[timeline.row_strata()] if timeline.entry is None else timeline.entry + 1
    value, information, scores = 0.0, np.zeros((len(x), len(x))), np.zeros(x.shape)
    for position in np.unique(timeline.low[timeline.exact]):
        at_risk = (first <= position) & (position <= timeline.low)
        failing = timeline.exact & (timeline.low == position)
        relative = np.where(at_risk, log_risk - log_risk[at_risk].max(), -np.inf)
        d, step_weight = failing.sum(), weights[failing].mean()
        value += weights[failing] @ relative[failing]
        for step in range(d):
            risk = weights * np.exp(relative) * (1 - efron * failing * step / d)
            shares = risk / risk.sum()
            centred = x - (x @ shares)[:, None]
            value -= step_weight * np.log(risk.sum())
            information += step_weight * (centred * shares) @ centred.T
            scores += centred * (step_weight * shares - weights * failing / d)
    return value, information, scores


def assert_like_twin(rows, slopes, efron):
    evaluation = Partial(efron)(rows).evaluate(slopes)
    value, information, scores = twin(rows, slopes, efron)
    close = {"rtol": 1e-10, "atol": 1e-9}
    assert_allclose(evaluation.value, value, **close)
    assert_allclose(evaluation.gradient, scores.sum(axis=1), **close)
    assert_allclose(evaluation.information.schur, information, **close)
    assert_allclose(evaluation.scores.along(np.eye(len(slopes))), scores, **close)
    assert_allclose(rows.x @ evaluation.scores.by_predictor(), scores.sum(axis=1), **close)


@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    seed=st.integers(0, 10**6),
    n=st.sampled_from([1, 2, 7, 40, 300]),
    p=st.integers(0, 6),
    strata=st.sampled_from([1, 3, 150]),
    days=st.sampled_from([1, 4, 200, 10**6]),
    size=st.sampled_from([0.3, 8.0, 60.0, 3000.0]),
    flags=st.tuples(st.booleans(), st.booleans(), st.booleans()),
)
def test_every_layout_and_size_of_predictor_equals_the_twin(seed, n, p, strata, days, size, flags):
    late, weighted, efron = flags
    rows = random_rows(seed, n, p, strata=strata, late=late, weighted=weighted, days=days)

    assert_like_twin(rows, size * np.cos(np.arange(p)), efron)


@pytest.mark.parametrize("days", [2, 300, 10**6])
@pytest.mark.parametrize("strata", [1, 3, 400])
def test_pieces_carry_their_sums_across_ties_and_strata(monkeypatch, days, strata):
    monkeypatch.setattr(threads, "_PIECE_COST", 1000 if strata == 3 else 3000)
    rows = random_rows(days + strata, 900, 5, strata=strata, weighted=True, days=days)

    assert_like_twin(rows, np.linspace(-0.5, 0.5, 5), True)


@pytest.mark.parametrize("late", [False, True])
def test_results_do_not_depend_on_the_number_of_threads(monkeypatch, late):
    monkeypatch.setattr(threads, "_PIECE_COST", 2000)
    rows, found = random_rows(1, 3000, 3, strata=2, late=late, days=900), []
    for count in "14":
        monkeypatch.setenv("SURVCPM_THREADS", count)
        own = Partial(True)(rows).evaluate(np.ones(3))
        found.append([own.value, *own.gradient, *own.information.schur.flat])

    assert_array_equal(*found)


@pytest.mark.parametrize("late", [False, True])
def test_derivatives_equal_finite_differences(late):
    likelihood = Partial(True)(random_rows(3, 60, 3, strata=2, late=late, weighted=True, days=9))
    slopes = np.array([0.4, -0.7, 0.1])
    at = likelihood.evaluate(slopes)
    for j, step in enumerate(1e-5 * np.eye(3)):
        up, down = likelihood.evaluate(slopes + step), likelihood.evaluate(slopes - step)
        assert_allclose((up.value - down.value) / 2e-5, at.gradient[j], rtol=1e-7)
        assert_allclose((down.gradient - up.gradient) / 2e-5, at.information.schur[j], rtol=1e-6)


@pytest.mark.parametrize("height", [25.0, 40.0, 80.0, 5000.0])
def test_a_huge_risk_that_has_left_costs_the_others_no_digits(height):
    rows = random_rows(4, 200, 2, late=True)
    brief = np.argsort(rows.timeline.low - rows.timeline.entry)[10:14]
    offset = np.zeros(200)
    offset[brief] = -height

    assert_like_twin(replace(rows, offset=offset), np.array([0.3, -0.2]), True)


def test_efron_takes_tied_events_out_of_the_risk_set_by_halves():
    # Rows with x = 1 and 0 fail together; one more of each is at risk. With r = exp(β):
    # Efron: r / ((2r + 2)(3r/2 + 3/2)) = r / (3(r + 1)²); Breslow: r / (4(r + 1)²).
    # Both peak at r = 1, with the information 2r / (r + 1)² = 1/2.
    data = {"time": [1, 1, 2, 2], "event": [1, 1, 0, 0], "x": [1, 0, 1, 0]}
    for method, top in [("efron", 1 / 12), ("breslow", 1 / 16)]:
        fit = sc.cox("Surv(time, event) ~ x", data, method=method)

        assert_allclose([*fit.params, *fit.bse, fit.llf], [0, 2**0.5, np.log(top)], atol=1e-12)


def test_tied_events_take_their_mean_weight():
    # Events of weight 1 and 3 among a weight of 6: each of the two steps has the weight 2, and
    # the denominators are 6 and 6 - 4/2. So H = 2/6 + 2/4 and Var H = 2/36 + 2/16.
    data = {"time": [1, 1, 2], "event": [1, 1, 0], "w": [1, 3, 2]}
    fit = sc.cox("Surv(time, event) ~ 1", data, method="efron", weights="w")
    hazard = fit.predict({"w": [1]}).cumulative_hazard(1)

    assert_allclose(fit.llf, -2 * np.log(6 * 4), rtol=1e-14)
    assert_allclose(hazard[["estimate", "se"]], [[5 / 6, (13 / 72) ** 0.5]], rtol=1e-13)


def test_a_row_is_not_at_risk_at_its_entry_time():
    # At time 2, x = 1 fails among {1, 0}; at 4, x = 0 among {0, 1, 1}, the last two having entered
    # at 2 and 3. r / ((r + 1)(2r + 1)) peaks where 2r² = 1.
    data = {"start": [0, 0, 2, 3], "stop": [2, 4, 5, 4], "event": [1, 1, 0, 0], "x": [1, 0, 1, 1]}
    fit, r = sc.cox("Surv(start, stop, event) ~ x", data, method="efron"), 0.5**0.5

    information = r / (r + 1) ** 2 + 2 * r / (2 * r + 1) ** 2
    assert_allclose([*fit.params, *fit.bse], [np.log(r), information**-0.5], rtol=1e-7)
    hazard = fit.predict({"x": [0]}).cumulative_hazard([2, 4])["estimate"]
    assert_allclose(hazard, np.cumsum([1 / (r + 1), 1 / (2 * r + 1)]), rtol=1e-10)


def test_matched_pairs_give_the_ratio_of_the_pairs_won():
    # The treated member fails first in 6 pairs and second in 2: β = log 3, with variance 1/6 + 1/2.
    time = [1, 2] * 6 + [2, 1] * 2
    data = {"time": time, "event": [1] * 16, "x": [1, 0] * 8, "pair": np.arange(16) // 2}
    fit = sc.cox("Surv(time, event) ~ x + strata(pair)", data)

    assert_allclose([*fit.params, *fit.bse], [np.log(3), (2 / 3) ** 0.5], rtol=1e-7)


def test_the_curve_runs_across_a_gap_and_stays_above_zero_after_a_last_event():
    data = {"start": [0, 0, 0, 5, 5], "stop": [1, 2, 3, 6, 7], "event": [1, 0, 1, 1, 1]}
    curve = sc.cox("Surv(start, stop, event) ~ 1", data, method="efron").predict({"start": [0]})

    expected = np.exp(-np.cumsum([1 / 3, 1, 1 / 2, 1, 0]))
    assert_allclose(curve.survival([1, 4, 6, 7, 99])["estimate"], expected, rtol=1e-13)


def test_the_curve_is_unknown_past_a_last_censoring():
    fit = sc.cox("Surv(time, event) ~ 1", {"time": [1, 2], "event": [1, 0]}, method="efron")

    found = fit.predict({"time": [0]}).survival([2, 3])["estimate"]
    assert_allclose(found, [np.exp(-1 / 2), np.nan])


def test_an_offset_of_thousands_for_a_stratum_changes_no_fit_or_curve():
    data = sc.datasets.veteran().eval("shift = 3000.0 * trt")
    plain, shifted = (
        sc.cox(f"Surv(time, event) ~ karno + strata(trt){extra}", data, cluster="age")
        for extra in ("", " + offset(shift)")
    )

    assert_allclose([*shifted.params, *shifted.bse], [*plain.params, *plain.bse], rtol=1e-9)
    curves = [fit.predict(data.iloc[[0, -1]]).rmst(200) for fit in (plain, shifted)]
    assert_allclose(*curves, rtol=1e-8)


def test_the_baselines_block_agrees_with_its_own_inverse():
    rows = random_rows(5, 40, 2, strata=2, late=True, weighted=True, days=12)
    likelihood, slopes = Partial(True)(rows), np.array([0.3, -0.4])
    baseline = likelihood.baseline(slopes, likelihood.evaluate(slopes))
    block, every = baseline.information.block, np.arange(len(baseline.intercepts))

    inverse = block.inverse_entries(every[:, None], every)
    assert_allclose(block.solve(np.eye(block.size)), inverse, rtol=1e-12)
    assert_allclose(inverse @ block.border, block.solved_border, atol=1e-12)
    assert_allclose(block.damped(1.0).solve(np.eye(block.size)), inverse / 2, rtol=1e-12)
    moved = [slopes + step for step in ([1e-6, 0], [-1e-6, 0])]
    up, down = (likelihood.baseline(at, likelihood.evaluate(at)).intercepts for at in moved)
    assert_allclose((down - up) / 2e-6, block.solved_border[:, 0], atol=1e-8)


def test_a_fit_survives_pickling():
    data = sc.datasets.veteran()
    fit = sc.cox("Surv(time, event) ~ karno", data, method="efron")
    before = fit.predict(data.head(1)).survival(100)

    assert_allclose(pickle.loads(pickle.dumps(fit)).predict(data.head(1)).survival(100), before)

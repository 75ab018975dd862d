import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import survcpm as sc
from survcpm.inference.concordance import concordance, concordance_of_scores, score_ranks
from survcpm.inputs.outcome import Outcome
from survcpm.inputs.timeline import make_timeline


def by_pairs(entry, time, event, strata, score, weights, clusters):
    """The plain twin of the kernel: [i, j] is the pair in which j outlives the event i."""
    outlives = (time > time[:, None]) | ((time == time[:, None]) & ~event)
    comparable = event[:, None] & outlives & (entry < time[:, None]) & (strata == strata[:, None])
    pairs = comparable * np.outer(weights, weights)
    if not pairs.any():
        return np.nan, np.nan
    wins = (1 + np.sign(score - score[:, None])) / 2
    share = (pairs * wins).sum() / pairs.sum()
    excess = pairs * (wins - share) / pairs.sum()
    return share, np.linalg.norm(np.bincount(clusters, excess.sum(axis=0) + excess.sum(axis=1)))


def test_a_censoring_tied_with_an_event_outlives_it():
    # row  time  event  score   pairs in which it is the earlier
    #  a    1     1      1      b right, c tied, d right
    #  b    2     1      3      c wrong (censored at 2), d wrong
    #  c    2     0      1
    #  d    3     1      2
    # C = 2.5 / 5. Wins less C × pairs: a 2.5 - 1.5, b 1 - 1.5, c 0.5 - 1, d 1 - 1.
    found = concordance_of_scores([3, 2, 1, 2], [2, 1, 1, 3], [1, 0, 1, 1], error=True)

    assert (found.concordant, found.discordant, found.tied) == (2, 2, 1)
    assert_allclose([found.estimate, found.se], [0.5, np.sqrt(1 + 0.25 + 0.25) / 5], rtol=1e-14)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.integers(0, 10**6), st.sampled_from([1, 2, 5, 15, 16, 17, 40, 255, 256, 600]))
def test_the_sweeps_count_every_pair(seed, n):
    rng = np.random.default_rng(seed)
    time = rng.integers(1, rng.choice([4, 1000]), n).astype(float)
    entry = np.floor(time * rng.random(n)) * (delayed := rng.integers(2))
    event, strata = rng.random(n) < 0.7, rng.integers(0, rng.choice([1, 1, 3, n]), n)
    score = rng.integers(0, rng.choice([3, 10**9]), n).astype(float)
    weights, clusters = rng.uniform(0.1, 3, n), rng.integers(0, n, n)
    outcome = Outcome("survival", "", "", time, event, entry=entry if delayed else None)
    timeline = make_timeline(outcome, strata)
    order = timeline.order

    ranks = score_ranks(timeline, score[order])
    found = concordance(timeline, ranks, weights[order], clusters[order])
    expected = by_pairs(entry, time, event, strata, score, weights, clusters)
    assert_allclose([found.estimate, found.se], expected, atol=1e-12)


def test_scores_are_tied_only_when_equal():
    assert concordance_of_scores([1, 2, 3], [1 - 2e-13, 1 - 1e-13, 1 - 1e-13]).estimate == 2.5 / 3


@pytest.mark.parametrize("arrays", [([], []), ([1, 1], [1, 2]), ([1, 2], [1, 2], [0, 0])])
def test_no_comparable_pair_gives_nan(arrays):
    found = concordance_of_scores(*arrays, error=True)
    assert np.isnan([found.estimate, found.se]).all()


@pytest.mark.parametrize(
    "arrays",
    [([1, 2], [1]), ([1, np.nan], [1, 2]), ([1, 2], [np.nan, 2]), ([1, 2], [1, 2], [1, 2])],
)
def test_bad_arrays_are_refused(arrays):
    with pytest.raises(sc.DataError):
        concordance_of_scores(*arrays)


def test_fits_agree_with_r():
    fit = sc.cox("Surv(time, event) ~ karno + age + trt", sc.datasets.veteran(), method="efron")
    found = fit.concordance()
    assert_allclose([found.estimate, found.se], [0.711949114039, 0.0223549612526], rtol=1e-9)

    tied = {
        "days": [4, 11, 7, 3, 8, 9, 10, 8, 9, 9, 9, 5, 3, 6, 5, 9],
        "dead": [1, 1, 1, 1, 0, 1, 0, 0, 1, 0, 1, 1, 1, 1, 1, 0],
        "age": [73, 65, 61, 52, 74, 71, 49, 68, 59, 59, 66, 79, 68, 40, 42, 50],
    }
    fit = sc.cox("Surv(days, dead) ~ age", tied, method="efron")
    assert_allclose(fit.concordance().estimate, 0.542553191489)


def test_a_binary_outcome_gives_the_area_under_the_curve():
    # Of the 3 × 3 pairs, the cases at 2, 4 and 6 beat 1, 2 and 3 of the controls.
    data = {"y": [0, 1, 0, 1, 0, 1], "x": [1, 2, 3, 4, 5, 6]}
    assert_allclose(sc.cpm("y ~ x", data).concordance().estimate, 6 / 9)


def test_whole_weights_equal_copies_unless_errors_are_robust():
    data = sc.datasets.wine().assign(w=2)
    once = sc.cpm("y ~ x1 + x2", data).concordance()
    copied = sc.cpm("y ~ x1 + x2", pd.concat([data, data])).concordance()

    assert_allclose(sc.cpm("y ~ x1 + x2", data, weights="w").concordance().se, copied.se)
    assert_allclose(sc.cpm("y ~ x1 + x2", data, weights="w", robust=True).concordance().se, once.se)


def test_infinite_estimates_rank_rows_as_their_limit_does():
    data = sc.datasets.veteran()
    data["spared"] = (data["event"] == 0) & (data["time"] > 100)
    with pytest.warns(sc.InfiniteEstimateWarning):
        fit = sc.cox("Surv(time, event) ~ karno + spared", data)
    score = 1000 * data["spared"] - fit.params["karno"] * data["karno"]
    assert fit.concordance() == concordance_of_scores(data.time, score, data.event, error=True)


def test_interval_data_are_refused_by_name():
    fit = sc.aft("Interval(low, high) ~ male", sc.datasets.diabetes(), baseline="log")
    with pytest.raises(sc.DataError, match=r"concordance\(\).*Interval\(low, high\)"):
        fit.concordance()

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from survcpm.inputs.rows import arrange_rows
from survcpm.inputs.sample import regression_sample
from survcpm.likelihoods.free import Free
from survcpm.likelihoods.links import LINKS

# The formula and the weights of each kind of row.
KINDS = {
    "exact": ("time ~ a + b", None),
    "tied": ("day ~ a + b", None),
    "binary": ("event ~ a + b", None),
    "censored": ("Surv(time, event) ~ a + b", None),
    "tied and censored": ("Surv(day, event) ~ a + b", None),
    "weights and offset": ("Surv(day, event) ~ a + offset(b)", "w"),
    "strata": ("Surv(day, event) ~ a + b + strata(site)", "w"),
    "no covariates": ("Surv(day, event) ~ 1", None),
}
every_link = pytest.mark.parametrize("link", LINKS)
every_kind = pytest.mark.parametrize("kind", KINDS)


def likelihood_of(formula, data, link="logit", weights=None):
    rows, _ = arrange_rows(regression_sample(formula, data, weights=weights))
    return Free(LINKS[link])(rows)


def off_the_maximum(link, kind, n=30):
    rng = np.random.default_rng(5)
    data = pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"]).assign(
        time=rng.exponential(size=n),
        day=rng.integers(1, 7, n),
        event=rng.random(n) < 0.7,
        w=rng.uniform(0.2, 3, n),
        site=rng.integers(0, 3, n),
    )
    likelihood = likelihood_of(KINDS[kind][0], data, link, KINDS[kind][1])
    theta = likelihood.start() + 0.1
    theta[likelihood.n_baseline :] *= -2
    return likelihood, theta


def slopes_of(function, theta, step=1e-4):
    """Central differences of the fourth order."""

    def across(shift):
        return function(theta + shift) - function(theta - shift)

    return np.array([8 * across(s) - across(2 * s) for s in step * np.eye(len(theta))]) / (
        12 * step
    )


def row_logs(likelihood, theta):
    rows, k = likelihood.rows, likelihood.n_baseline
    eta = rows.linear_predictor(theta[k:])
    top = likelihood.link.cdf(np.append(theta[:k], np.inf)[likelihood.upper] + eta)
    bottom = likelihood.link.cdf(np.append(theta[:k], -np.inf)[likelihood.lower] + eta)
    return np.log(top - bottom) * (1 if rows.weights is None else rows.weights)


def test_a_cut_follows_each_event_time_that_some_row_outlasts():
    # 1+ precedes every event. Cuts follow 2 and 4; 2+ has passed the first. Nobody outlasts 6.
    data = {"time": [1, 2, 2, 3, 4, 5, 6], "event": [0, 1, 0, 0, 1, 0, 1]}
    likelihood = likelihood_of("Surv(time, event) ~ 1", data)

    assert_array_equal(likelihood.upper, [-1, -1, 0, 0, 0, 1, 1])
    assert_array_equal(likelihood.lower, [-1, 0, -1, -1, 1, -1, -1])
    # S(2) = 5/6 and S(4) = 5/6 × 2/3 = 5/9.
    assert_allclose(likelihood.start(), np.log([5, 5 / 4]))


@every_link
@every_kind
def test_the_value_and_each_rows_score_follow_the_definition(link, kind):
    likelihood, theta = off_the_maximum(link, kind)
    evaluation = likelihood.evaluate(theta)

    assert_allclose(evaluation.value, row_logs(likelihood, theta).sum(), rtol=1e-12)
    expected = slopes_of(lambda at: row_logs(likelihood, at), theta)
    assert_allclose(evaluation.scores.along(np.eye(len(theta))), expected, atol=1e-7)


@every_link
@every_kind
def test_gradient_and_information_match_finite_differences(link, kind):
    likelihood, theta = off_the_maximum(link, kind)
    evaluation, k = likelihood.evaluate(theta), likelihood.n_baseline
    information = evaluation.information
    gradient = slopes_of(lambda at: likelihood.evaluate(at).value, theta)
    expected = -slopes_of(lambda at: likelihood.evaluate(at).gradient, theta)

    assert_allclose(evaluation.gradient, gradient, atol=1e-7)
    assert_allclose(information.corner, expected[k:, k:], atol=1e-7)
    assert_allclose(information.block.border, expected[:k, k:], atol=1e-7)
    assert_allclose(information.block.solve(expected[:k, :k]), np.eye(k), atol=1e-7)
    entries = information.block.inverse_entries(np.arange(k)[:, None], np.arange(k))
    assert_allclose(entries, np.linalg.inv(expected[:k, :k]), rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("kind", ["exact", "censored"])
def test_a_step_eliminated_in_pieces_equals_one_from_the_stored_border(kind):
    likelihood, theta = off_the_maximum("logit", kind, n=280_000)
    streamed, stored = likelihood.evaluate(theta), likelihood.evaluate(theta)

    step = streamed.information.solve(streamed.gradient)
    expected = stored.information.solve(stored.gradient[:, None])[:, 0]

    assert "border" not in vars(streamed.information.block)
    assert_allclose(step, expected, atol=1e-9)
    assert_allclose(streamed.information.schur, stored.information.schur, rtol=1e-9)


def test_a_used_workspace_leaves_no_trace():
    likelihood, theta = off_the_maximum("probit", "strata")
    fresh = likelihood.evaluate(theta)
    again = likelihood.evaluate(theta, np.full_like(fresh.workspace, np.nan))

    assert again.value == fresh.value
    assert_array_equal(again.gradient, fresh.gradient)
    assert_array_equal(again.information.schur, fresh.information.schur)

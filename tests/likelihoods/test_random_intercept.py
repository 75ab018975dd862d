"""The integrated likelihood against a plain sum over a fine grid, and against its differences."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import survcpm as sc
from survcpm.inputs.sample import regression_sample
from survcpm.likelihoods import implicit
from survcpm.likelihoods.links import LINKS
from survcpm.likelihoods.mixed_link import mixed_link
from survcpm.models.problems import pose_problem
from survcpm.results.fitted import Model

CASES = [
    ("grade", "free"),
    ("Surv(time, event)", "free"),
    ("Surv(entry, time, event)", "free"),
    ("Interval(low, high)", "free"),
    ("time", "linear"),
    ("Surv(entry, time, event)", sc.Spline(2)),
    ("Interval(low, high, entry=early)", "log"),
]


def table(n=36, size=4):
    rng = np.random.default_rng(3)
    cluster, x = rng.permutation(n) // size, rng.normal(size=n)
    time = np.exp((0.5 * x + rng.normal(size=n)[cluster] + rng.normal(size=n)) / 2)
    low, seen = np.floor(2 * time) / 2, rng.random(n) < 0.3
    return pd.DataFrame(
        {
            "id": cluster,
            "x": x,
            "shift": rng.normal(size=n) / 4,
            "w": rng.integers(1, 3, n),
            "site": np.arange(n) % 2,
            "grade": pd.qcut(time, 4, labels=False),
            "time": time,
            "event": rng.random(n) < 0.8,
            "entry": time * rng.choice([0, 0.4], n),
            "early": low * rng.choice([0, 0.4], n),
            "low": np.where(seen, time, low),
            "high": np.where(seen, time, np.where(time > 2, np.inf, low + 1)),
        }
    )


def posed(left, baseline, link, data=None, right="x + offset(shift)"):
    data = table() if data is None else data
    sample = regression_sample(f"{left} ~ {right} + (1 | id)", data, weights="w")
    problem = pose_problem(sample, Model("cpm", LINKS[link], baseline))[0]
    likelihood = problem.family(problem.rows)
    theta = likelihood.stretched(likelihood.start(), 0.9)
    theta[-1] = 0.4
    return likelihood, theta


def along_support(likelihood, theta, step, size):
    """A straight line: `advance` bends, so take its slope."""
    ahead, behind = (likelihood.advance(theta, step, length) for length in (1e-7, -1e-7))
    return theta + size * (ahead - behind) / 2e-7


@pytest.mark.parametrize("link", LINKS)
def test_value_and_posterior_equal_sums_over_a_fine_grid(link):
    likelihood, theta = posed("Surv(entry, time, event)", "free", link)
    fixed, rows, z = likelihood.fixed, likelihood.rows, np.linspace(-9, 9, 1801)
    alpha, cdf = theta[: fixed.n_baseline], LINKS[link].cdf
    eta = (theta[-1] * fixed.x[0] + fixed.offset)[:, None] + 0.9 * z
    upper = np.append(alpha, np.inf)[fixed.upper, None] + eta
    lower = np.append(alpha, -np.inf)[fixed.lower, None] + eta
    rest = LINKS[link].complement
    masses = np.where(lower > 0, rest(lower) - rest(upper), cdf(upper) - cdf(lower))
    logs = np.zeros((9, len(z))) - z**2 / 2
    terms = fixed.weights[:, None] * np.log(np.maximum(masses, 1e-300))
    np.add.at(logs, likelihood.clusters[likelihood.term_rows], terms)
    evaluation = likelihood.evaluate(theta)

    expected = special.logsumexp(logs, axis=1) + np.log(0.01 / np.sqrt(2 * np.pi))
    shares = special.softmax(logs, axis=1)
    value, _, mean, variance, _ = evaluation.posterior.summaries.T
    assert rows.n_rows < len(terms)
    assert_allclose(value, expected, atol=1e-5)
    assert_allclose(mean, shares @ z, atol=1e-5)
    assert_allclose(variance, shares @ z**2 - (shares @ z) ** 2, atol=5e-5)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize(("left", "baseline"), CASES)
def test_gradient_and_information_are_the_values_differences(left, baseline, link):
    likelihood, theta = posed(left, baseline, link)
    likelihood = replace(likelihood.family, nodes=200)(likelihood.rows)
    evaluation, h = likelihood.evaluate(theta), 1e-6
    step = np.random.default_rng(0).normal(size=len(evaluation.gradient))
    ahead, behind = (
        likelihood.evaluate(along_support(likelihood, theta, step, size)) for size in (h, -h)
    )
    block, k = evaluation.information.block, evaluation.information.block.size
    if baseline == "free":
        own = block.times(step[:k])
    else:
        inner = block.inner
        own = np.block([[inner._matrix, inner.border[:, :1]], [inner.border[:, 0], block.edge[0]]])
        own = own @ step[:k]
    product = np.append(
        own + block.border @ step[k:],
        step[:k] @ block.border + evaluation.information.corner @ step[k:],
    )

    assert_allclose((ahead.value - behind.value) / (2 * h), evaluation.gradient @ step, rtol=1e-5)
    assert_allclose((behind.gradient - ahead.gradient) / (2 * h), product, rtol=1e-5, atol=1e-4)
    assert_allclose(evaluation.scores.along(step[None]).sum(), evaluation.gradient @ step)


@pytest.mark.parametrize(("left", "baseline"), CASES)
def test_with_no_variance_it_is_the_fixed_likelihood(left, baseline):
    likelihood, theta = posed(left, baseline, "loglog", right="x + offset(shift)")
    theta = likelihood.without_sd(theta)
    ours, fixed = (
        likelihood.evaluate(likelihood.with_sd(theta, 0.0)),
        likelihood.fixed.evaluate(theta),
    )

    assert_allclose(ours.value, fixed.value, rtol=1e-12)
    assert_allclose(likelihood.without_sd(ours.gradient), fixed.gradient, atol=1e-9)


def fitted_block(n):
    fit = sc.cpm("time ~ x + strata(site) + (1 | id)", table(n, 6), link="loglog")
    return fit._fitted.estimate.information.block.inner


def test_conjugate_gradients_agree_with_the_dense_inverse():
    block = fitted_block(300)
    assert not block.factoring_pays
    assert_allclose(block.solved_border, block.inverse @ block.border, atol=1e-6)


def test_variances_of_very_many_intercepts_are_within_one_percent(monkeypatch):
    block = fitted_block(600)
    monkeypatch.setattr(implicit, "_LARGEST_INVERSE", 10)
    i, exact = np.arange(block.size - 1), block.inverse
    entries = [block.inverse_entries(a, b) for a, b in ((i, i), (i, i + 1), (i + 1, i + 1))]

    assert_allclose(entries[0], exact[i, i], rtol=0.01)
    gaps = exact[i, i] - 2 * exact[i, i + 1] + exact[i + 1, i + 1]
    assert_allclose(entries[0] - 2 * entries[1] + entries[2], gaps, rtol=0.01)


@pytest.mark.parametrize("sd", [0.1, 1.0, 7.0])
def test_the_probit_mixed_over_a_normal_is_a_wider_probit(sd):
    link, spread = mixed_link(LINKS["probit"], sd), np.hypot(1, sd)
    u = spread * np.array([-np.inf, -5, -1, 0, 0.3, 5, np.inf])
    finite = u[1:-1]

    assert_allclose(link.cdf(u), special.ndtr(u / spread), rtol=1e-9)
    assert_allclose(link.complement(u), special.ndtr(-u / spread), rtol=1e-9)
    assert_allclose(link.quantile(link.cdf(u), link.complement(u)), u, atol=1e-9)
    assert_allclose(link.by_sd(finite), -link.density(finite) * finite * sd / spread**2, atol=1e-12)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("sd", [0.2, 4.0])
def test_many_values_from_the_table_equal_few_from_the_sum(link, sd):
    mixed = mixed_link(LINKS[link], sd)
    u = np.append(np.sinh(np.linspace(-15, 15, 5000)), [np.inf, -np.inf, np.nan])
    for function in (mixed.cdf, mixed.complement, mixed.density, mixed.by_sd):
        few = np.concatenate([function(half) for half in np.array_split(u, 2)])
        assert_allclose(function(u), few, rtol=0, atol=1e-10)


def test_rounding_in_a_huge_hazard_before_entry_is_not_taken_for_likelihood():
    # The last row dies in its first cell at risk, so however frail it is, its probability is near
    # 1: the difference of two terms that reach exp(40).
    data = {"entry": [0, 0, 0, 1], "time": [1, 2, 4, 2], "dead": [1, 1, 0, 1], "id": [0, 0, 0, 1]}
    sample = regression_sample("Surv(entry, time, dead) ~ (1 | id)", data)
    problem = pose_problem(sample, Model("cpm", LINKS["loglog"]))[0]
    z = np.linspace(-9, 9, 4001)
    risk, weights = np.exp(6 * z), special.softmax(-(z**2) / 2)
    dies = -np.expm1(-risk)  # The cumulative hazard is 1 and then 2.
    expected = np.log(weights @ (dies**2 * np.exp(-3 * risk))) + np.log(weights @ dies)

    value = problem.family(problem.rows).evaluate(np.array([0.0, -np.log(2), 6.0])).value

    assert_allclose(value, expected, atol=1e-4)


def test_a_pilot_fit_takes_whole_clusters_when_there_are_many():
    likelihood = posed("time", "free", "logit", table(800))[0]
    sizes = np.bincount(likelihood.clusters[likelihood.pilot_rows(3)])

    assert set(sizes) == {0, 4}
    assert len(likelihood.pilot_rows(16)) == 50

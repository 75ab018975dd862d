"""The compiled log-posterior, against finite differences and a plain NumPy twin."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc
from survcpm.likelihoods.intervals import IntervalLikelihood
from survcpm.likelihoods.links import LINKS
from survcpm.likelihoods.posterior import PosteriorDensity

LEFT_SIDES = ["y", "Surv(y, event)", "Surv(entry, y, event)", "Interval(low, high, entry=entry)"]
PRECISION, PULL = np.array([[2.0, 0.5], [0.5, 1.0]]), np.array([0.3, -0.2])


def rows_of(formula, data, **options):
    return sc.cpm(formula, data, **options)._fitted.estimate.solution.problem.rows


def posed(left, link):
    rng, n = np.random.default_rng(0), 300
    y = rng.integers(4, 16, n) / 1.0
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "shift"]).assign(
        y=y,
        event=rng.random(n) < 0.7,
        entry=np.maximum(y - rng.integers(4, 12, n), 0),
        low=y - rng.integers(1, 4, n),
        high=y + rng.integers(0, 3, n),
        site=np.arange(n) % 2,
        w=rng.integers(1, 4, n),
    )
    rows = rows_of(f"{left} ~ a + b + offset(shift) + strata(site)", data, weights="w")
    density = PosteriorDensity(rows, LINKS[link], 3.0, PRECISION, PULL)
    # Hazards that follow the slopes bring the adapted coordinates into play.
    slopes = rng.normal(size=(40, 2))
    hazards = np.exp(0.2 * slopes[:, :1] - 2 + 0.05 * rng.normal(size=(40, density.n_cuts)))
    density.adapt(np.hstack([hazards, slopes]))
    return rows, density


def slopes_of(function, position, step=1e-5):
    moves = step * np.eye(len(position))
    return np.array([function(position + m) - function(position - m) for m in moves]) / (2 * step)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("left", LEFT_SIDES)
def test_the_gradient_is_that_of_finite_differences(left, link):
    density = posed(left, link)[1]
    kernel, position = density.kernel(), density.start(1)
    position[1] = -0.5

    expected = slopes_of(lambda z: kernel(z)[0], position)

    assert_allclose(kernel(position)[1], expected, rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("left", LEFT_SIDES)
def test_the_density_is_likelihood_times_dirichlet_times_normal_times_jacobian(left, link):
    rows, density = posed(left, link)
    kernel, k, cdf = density.kernel(), density.n_cuts, LINKS[link].cdf
    likelihood, ends = IntervalLikelihood(rows, LINKS[link]), density.starts[1:] - 1

    def parts(position):
        alpha = np.empty(k)
        kernel.fill_cells(position, alpha, False)
        curves = np.split(cdf(alpha), density.starts[1:-1])
        return alpha, np.concatenate([-np.diff(curve, prepend=1.0) for curve in curves])

    def twin(position):
        (alpha, cells), slopes = parts(position), density.to_slopes @ position[k:]
        prior = (density.own - 1) @ np.log(cells)
        prior += (density.later[ends] - 1) @ np.log(cdf(alpha[ends]))
        prior += slopes @ PULL - slopes @ PRECISION @ slopes / 2
        jacobian = np.linalg.slogdet(slopes_of(lambda z: parts(z)[1], position)[:k])[1]
        return likelihood.evaluate(np.r_[alpha, slopes]).value + prior + jacobian

    first, second = density.start(1), density.start(2)

    assert kernel(first)[0] - kernel(second)[0] == pytest.approx(
        twin(first) - twin(second), abs=1e-5
    )


def test_the_unseen_tail_takes_its_share_of_the_concentration():
    # Two events among ten rows leave 0.8 beyond the last time; the two cells share the rest.
    rows = rows_of("Surv(t, e) ~ 1", {"t": [1, 2, *[3] * 8], "e": [1, 1, *[0] * 8]})

    density = PosteriorDensity(rows, LINKS["logit"], 3.0, np.empty((0, 0)), np.empty(0))

    assert_allclose(density.own, [0.3, 0.3])
    assert_allclose(density.later, [2.7, 2.4])

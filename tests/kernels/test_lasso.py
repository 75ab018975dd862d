"""The active-set search, against coordinate descent and the conditions for a maximum."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from survcpm.kernels.lasso import Quadratic


def best_slopes(information, gradient, slopes, lasso, ridge):
    change, one = np.empty((1, len(slopes))), np.ones(1)
    quadratic = Quadratic(information, lasso, ridge, 1.0)
    found = quadratic.fill_best_changes(gradient[None], slopes[None], one, change, np.empty(1))
    return slopes + change[0] if found else None


def coordinate_descent(information, gradient, slopes, lasso, ridge):
    moved = slopes.copy()
    for _ in range(300):
        for j, own in enumerate(information.diagonal()):
            pull = gradient[j] - information[j] @ (moved - slopes) + own * moved[j]
            moved[j] = np.sign(pull) * max(abs(pull) - lasso[j], 0) / (own + ridge[j])
    return moved


def least_squares(rng, x):
    n, p = x.shape
    slopes = rng.standard_normal(p) * (rng.random(p) < 0.6)
    return x.T @ x, x.T @ (3 * rng.standard_normal(n) - x @ slopes), slopes


def test_unrelated_columns_are_soft_thresholded():
    # (5 - 1) / 2, 0 as |0.5| < 1, and (-3 + 1) / (2 + 2).
    found = best_slopes(
        2 * np.eye(3), np.array([5, 0.5, -3]), np.zeros(3), np.ones(3), np.array([0.0, 0, 2])
    )
    assert_allclose(found, [2, 0, -0.5], rtol=1e-15)


@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_coordinate_descent(seed):
    rng = np.random.default_rng(seed)
    strengths = rng.choice([0.0, 5, 20], (2, 8))
    problem = *least_squares(rng, rng.standard_normal((40, 8))), *strengths

    assert_allclose(best_slopes(*problem), coordinate_descent(*problem), atol=1e-12)
    assert_array_equal(best_slopes(*problem) == 0, coordinate_descent(*problem) == 0)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(1, 25), st.floats(-4, 1))
def test_maximum_is_found_with_equal_columns_and_more_columns_than_rows(seed, n, p, log_strength):
    rng = np.random.default_rng(seed)
    x = rng.integers(-1, 2, (n, p)).astype(float)[:, rng.integers(0, p, p)]
    information, gradient, slopes = least_squares(rng, x)
    lasso = np.full(p, 10**log_strength)

    found = best_slopes(information, gradient, slopes, lasso, np.zeros(p))

    pull = gradient - information @ (found - slopes)
    assert_allclose(pull[found != 0], (lasso * np.sign(found))[found != 0], atol=1e-9)
    assert (np.abs(pull) <= lasso + 1e-9).all()
    assert np.count_nonzero(found) <= np.linalg.matrix_rank(x)


@pytest.mark.parametrize("curvature", [0.0, -1.0, np.nan])
def test_objective_without_a_maximum_is_reported(curvature):
    one = np.ones(1)
    assert best_slopes(np.array([[curvature]]), 2 * one, 0 * one, one, 0 * one) is None


@pytest.mark.parametrize("shared", [True, False])
def test_kept_factor_gives_what_fresh_ones_do(shared):
    rng = np.random.default_rng(0)
    x, strengths = rng.standard_normal((40, 12)), np.array([30.0, 3, 10, 1, 60])
    problems = [least_squares(rng, x) for _ in strengths]
    problems = problems[:1] * 5 if shared else problems
    gradients, slopes = (np.array([each[i] for each in problems]) for i in (1, 2))
    lasso, ridge, given = np.arange(12) % 3 / 2, np.zeros(12), slice(1 if shared else 5)
    changes, squares = np.empty((5, 12)), np.empty(5)

    quadratic = Quadratic(x.T @ x, lasso, ridge, 1.0)
    assert quadratic.fill_best_changes(gradients[given], slopes[given], strengths, changes, squares)

    fresh = [
        best_slopes(*own, t * lasso, ridge) for own, t in zip(problems, strengths, strict=True)
    ]
    assert_allclose(slopes + changes, fresh, atol=1e-12)
    assert_allclose(squares, ((changes @ x.T) ** 2).sum(axis=1))

"""Priors, and their form on the standardised slopes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc
from survcpm.inputs.rows import gram

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {"y": RNG.random(90), "arm": np.tile(list("ABC"), 30), "age": RNG.normal(60, 10, 90)}
)


def mean_and_covariance(prior, model=sc.cpm):
    fitted = model("y ~ arm + age", DATA)._fitted
    moments = gram(fitted.estimate.solution.problem.rows.x) / len(DATA)
    precision, pull = prior.on_slopes(fitted.encoder, fitted.units, moments, 2.0)
    covariance = np.linalg.inv(precision)
    return covariance @ pull * fitted.units, covariance * np.outer(fitted.units, fitted.units)


def test_the_default_is_scaled_to_the_columns_covariance():
    columns = np.array([DATA["arm"] == "B", DATA["arm"] == "C", DATA["age"]], dtype=float)

    mean, covariance = mean_and_covariance(sc.Prior(scale=1.5))

    assert_allclose(mean, 0)
    assert_allclose(covariance, (1.5 * 2.0) ** 2 * np.linalg.inv(np.cov(columns, ddof=0)))


@pytest.mark.parametrize("model", [sc.cpm, sc.cox])
def test_what_is_stated_has_exactly_its_stated_prior(model):
    prior = sc.Prior({"age": (0.1, 0.02)}, [({"arm": "C"}, {"arm": "B"}, -0.4, 30.0)])
    stated = np.array([[0, 0, 1], [-1, 1, 0]])

    mean, covariance = mean_and_covariance(prior, model)

    assert_allclose(stated @ mean, [0.1, -0.4])
    assert_allclose(stated @ covariance @ stated.T, np.diag([0.02**2, 30.0**2]), atol=1e-9)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"scale": 0}, ValueError, "positive"),
        ({"concentration": np.nan}, ValueError, "positive"),
        ({"coefficients": {"age": 0.5}}, ValueError, r"\(mean, sd\)"),
        ({"coefficients": {"age": (0, -1)}}, ValueError, r"\(mean, sd\)"),
        ({"coefficients": [0, 1]}, TypeError, "dict"),
        ({"contrasts": [({"age": 1}, {"age": 2})]}, TypeError, "a, b, mean, sd"),
        ({"coefficients": {"Age": (0, 1)}}, sc.FormulaError, "'age'"),
        ({"contrasts": [({"age": 1}, {"age": 1}, 0, 1)]}, sc.DataError, "nothing left"),
        (
            {"coefficients": {"age": (0, 1)}, "contrasts": [({"age": 1}, {"age": 2}, 0, 1)]},
            sc.DataError,
            "nothing left",
        ),
    ],
)
def test_a_prior_that_cannot_mean_one_thing_is_refused(arguments, error, words):
    with pytest.raises(error, match=words):
        mean_and_covariance(sc.Prior(**arguments))

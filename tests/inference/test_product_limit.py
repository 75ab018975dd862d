"""The errors of product-limit curves, against differences in the weights."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from survcpm.inference.incidence import AalenJohansen
from survcpm.inference.product_limit import NelsonAalen, ProductLimit
from survcpm.inputs.outcome import Outcome
from survcpm.inputs.timeline import make_timeline
from survcpm.likelihoods.risk_table import RiskTable

AT = np.arange(0.0, 10.0)[None, :]
SECOND = np.array([[1]])


def curves_of(kind, late, weights, robust=True):
    rng = np.random.default_rng(3)
    time, cause = rng.integers(1, 9, 40).astype(float), rng.integers(0, 3, 40)
    entry = rng.integers(0, time) * rng.integers(0, 2, 40) * 1.0 if late else None
    outcome = Outcome("survival", "", "", time, cause > 0, entry=entry)
    timeline = make_timeline(outcome, np.arange(40) % 2)
    table = RiskTable.of(timeline, weights[timeline.order])
    if kind is AalenJohansen:
        return kind(table, cause[timeline.order] == 1, robust=robust)
    return kind(table, robust=robust)


def covariance_by_differences(kind, late, weights, power):
    def heights(changed):
        return curves_of(kind, late, changed).survival(SECOND, AT)[0]

    steps = 1e-5 * np.eye(len(weights))
    slopes = np.array([heights(weights + step) - heights(weights - step) for step in steps]) / 2e-5
    return slopes.T * weights**power @ slopes


CASES = [
    *product([ProductLimit, NelsonAalen, AalenJohansen], [False, True], [True]),
    (ProductLimit, False, False),  # Greenwood's formula is the jackknife over copies.
    (AalenJohansen, True, False),
]


@pytest.mark.parametrize(("kind", "late", "robust"), CASES)
def test_covariances_are_those_of_the_infinitesimal_jackknife(kind, late, robust):
    weights = np.random.default_rng(4).uniform(0.2, 3, 40)
    wanted = covariance_by_differences(kind, late, weights, 1 + robust)
    curves = curves_of(kind, late, weights, robust)
    assert_allclose(curves.covariance(SECOND, AT.T, SECOND, AT), wanted, atol=1e-10)

    a, b = np.random.default_rng(5).normal(size=(2, 1, AT.size))
    first, second = curves.gradient(SECOND, AT, a), curves.gradient(SECOND, AT, b)
    assert_allclose(curves.gradient_covariance(first, second), (a @ wanted @ b.T)[0], rtol=1e-7)


@pytest.mark.parametrize("robust", [False, True])
def test_two_groups_are_independent(robust):
    curves, first = curves_of(ProductLimit, True, np.ones(40), robust), SECOND - 1
    gradients = [curves.gradient(group, AT, np.ones(AT.shape)) for group in (first, SECOND)]
    assert not curves.covariance(first, AT, SECOND, AT).any()
    assert not curves.gradient_covariance(*gradients).any()

"""The gradient of Σ v' I v, against differences of the information itself."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import survcpm as sc
from survcpm.likelihoods.third_derivatives import trace_gradient
from tests.models.penalty_cases import make_table

TABLE = make_table(4, 50, 3).assign(
    days=lambda table: np.ceil(3 * table["time"]),
    late=lambda table: table["time"] * (table["id"] % 3) / 4,
    w=lambda table: 0.5 + table["id"] % 4,
    site=lambda table: table["id"] % 2,
    known=lambda table: np.sin(table["id"]) / 2,
)
RIGHT = "x0 + x1 + offset(known)"
CASES = [
    (sc.cox, f"Surv(time, event) ~ {RIGHT}", {"method": "efron"}),
    (sc.cox, f"Surv(days, event) ~ {RIGHT}", {"method": "breslow"}),
    (sc.cox, f"Surv(late, days, event) ~ {RIGHT} + strata(site)", {"method": "efron"}),
    (sc.cpm, f"event ~ {RIGHT}", {"link": "logit"}),
    (sc.cpm, f"event ~ {RIGHT} + strata(site)", {"link": "probit"}),
    (sc.cpm, f"Surv(time, event) ~ {RIGHT}", {"link": "loglog"}),
    (sc.cpm, f"days ~ {RIGHT} + strata(site)", {"link": "logit"}),
    (sc.aft, f"Surv(time, event) ~ {RIGHT}", {"baseline": "log"}),
]


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(("model", "formula", "options"), CASES)
def test_gradient_is_that_of_the_information(model, formula, options, weights):
    solution = model(formula, TABLE, weights=weights, **options)._fitted.estimate.solution
    likelihood, theta, at = solution.likelihood, solution.theta, solution.evaluation
    root = np.linalg.cholesky(at.information.solve(np.eye(len(theta))))
    directions = np.random.default_rng(0).standard_normal((5, len(theta))) @ root.T

    def trace(place):
        inverse = likelihood.evaluate(place).information.solve(np.eye(len(theta)))
        return np.trace(directions @ np.linalg.solve(inverse, directions.T))

    found = trace_gradient(likelihood, theta, at, directions, lambda each: each.gradient)

    expected = [(trace(theta + step) - trace(theta - step)) / 2e-4 for step in 1e-4 * root.T]
    # A parametric baseline's log of the slope in time bends sharply within the stencil's reach.
    tolerance = 1e-5 if model is sc.aft else 1e-6
    assert_allclose(found @ root, expected, atol=tolerance * np.abs(expected).max())

"""Several sets of slopes at once, against one evaluation for each."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import survcpm as sc
from survcpm.likelihoods.many_slopes import ManySlopes, column_sums
from tests.models.penalty_cases import make_table


@pytest.mark.parametrize("outcome", ["Surv(days, event)", "Surv(late, days, event)"])
@pytest.mark.parametrize("method", ["efron", "breslow"])
@pytest.mark.parametrize(("n", "p", "m"), [(40, 1, 1), (300, 4, 4), (2100, 7, 10)])
def test_values_and_gradients_are_those_of_single_evaluations(outcome, method, n, p, m):
    table = make_table(1, n, 8)
    table = table.assign(days=np.ceil(9 * table["time"]), w=1.5 + table["id"] % 3)
    table = table.assign(late=table["time"] * (table["id"] % 3), site=table["id"] % 2)
    right = " + ".join(f"x{j}" for j in range(p))
    formula = f"{outcome} ~ {right} + offset(x7) + strata(site)"
    fit = sc.cox(formula, table, method=method, weights="w")
    likelihood = fit._fitted.estimate.solution.likelihood
    x, slopes = likelihood.rows.x, np.random.default_rng(0).standard_normal((m, p))
    slopes[-1] *= 400  # Too large for plain sums of risks.

    values, scores = ManySlopes(likelihood).score(x, slopes)

    singles = [likelihood.evaluate(own) for own in slopes]
    assert_allclose(values, [single.value for single in singles], rtol=1e-12)
    assert_allclose(column_sums(x, scores), [single.gradient for single in singles], atol=1e-8)
    assert_allclose(column_sums(x, scores), scores @ x.T, atol=1e-9)

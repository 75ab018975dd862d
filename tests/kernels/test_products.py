import numpy as np
import pytest
from numpy.testing import assert_allclose

from survcpm.kernels import products


@pytest.mark.parametrize("p", [1, 2, 3, 4, 5, 7, 10, 17, 33, 70])
@pytest.mark.parametrize(("start", "stop"), [(0, 1), (3, 259), (100, 2500)])
def test_products_over_a_run_of_rows_are_numpys(p, start, stop):
    rng = np.random.default_rng(p)
    x, weights, slopes = rng.normal(size=(p, 2600)), rng.normal(size=2600), rng.normal(size=p)
    part, gram, combination = x[:, start:stop], np.full((p, p), np.nan), np.full(2600, np.nan)

    products.fill_gram(x, None, start, stop, gram)
    assert_allclose(gram, part @ part.T, atol=1e-10)
    products.fill_gram(x, weights, start, stop, gram)
    assert_allclose(gram, part * weights[start:stop] @ part.T, atol=1e-10)
    products.fill_combination(x, slopes, start, stop, combination)
    assert_allclose(combination[start:stop], slopes @ part, atol=1e-12)
    assert np.isnan(np.delete(combination, np.s_[start:stop])).all()


@pytest.mark.parametrize(("centre", "unit"), [(0, 1), (2e9, 1), (0, 1e-100), (1e102, 1e100)])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_column_is_gathered_and_standardised_in_any_unit(centre, unit, weighted):
    rng = np.random.default_rng(1)
    steps, order = rng.integers(0, 50, 1001), rng.permutation(1001).astype(np.int32)
    weights = rng.uniform(0.1, 3, 1001) if weighted else None
    mean = np.average(steps, weights=weights)
    spread = np.average((steps - mean) ** 2, weights=weights) ** 0.5
    gathered, total = np.empty(1001), weights.sum() if weighted else 1001

    moments = products.fill_standardised(
        centre + unit * steps * 1.0, order, weights, total, gathered
    )

    assert_allclose(moments, [centre + unit * mean, unit * spread], rtol=1e-12)
    # The mean itself is rounded at the size of the centre.
    assert_allclose(gathered, (steps[order] - mean) / spread, atol=1e-12 + 1e-16 * centre / unit)

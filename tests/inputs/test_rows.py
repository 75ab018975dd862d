import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from survcpm.errors import DataError
from survcpm.inputs.rows import arrange_rows, gram, refuse_redundant
from survcpm.inputs.sample import regression_sample

SMALL = {"y": [3.0, 1, 2], "x": [10.0, 30, 20], "o": [0.0, 3, 6], "w": [1.0, 1, 2]}


def arranged(formula, data, **options):
    sample = regression_sample(formula, data, **options)
    rows, scaling = arrange_rows(sample)
    refuse_redundant(rows, sample.design.encoder.names)
    return rows, scaling


def normal_columns(n):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n, 4)), columns=list("yabc"))


def test_rows_are_sorted_by_outcome_and_standardised_with_their_weights():
    # The weighted mean of x is 20, and its variance (100 + 100 + 0) / 4 = 50.
    rows, scaling = arranged("y ~ x + offset(o)", SMALL, weights="w")

    assert_allclose(rows.x, [[2**0.5, 0, -(2**0.5)]], atol=1e-15)
    assert_array_equal(rows.weights, [1, 2, 1])
    assert_allclose(rows.linear_predictor(np.array([2**0.5])), [2, 3, -5])
    assert_allclose(scaling.columns([np.array([25.0])], 1), [[5 / 50**0.5]])


def test_a_new_weight_of_zero_leaves_its_row_out():
    rows = arranged("y ~ x + offset(o)", SMALL)[0].with_weights(np.array([2.0, 0, 5]))

    assert rows.timeline.order.tolist() == [1, 0]
    assert (rows.offset.tolist(), rows.total_weight) == ([0, -3], 7)


def test_regrouped_rows_still_know_their_place_in_the_sample():
    rows = arranged("y ~ x", SMALL)[0]
    regrouped = rows.regrouped(np.array([1, 0, 0]))

    assert regrouped.timeline.order.tolist() == [2, 0, 1]
    assert_array_equal(regrouped.x, rows.x[:, [1, 2, 0]])


def test_the_pieces_of_a_large_gram_matrix_add_up():
    x = np.random.default_rng(0).normal(size=(12, 120_000))

    assert_allclose(gram(x, x[0]), x * x[0] @ x.T, atol=1e-8)


@pytest.mark.parametrize("n", [20, 30_000])
def test_a_redundant_column_is_refused_with_the_columns_that_it_follows_from(n):
    data = normal_columns(n).eval("total = 3 * a - c + 100")

    with pytest.raises(DataError, match=r"'total' is redundant.* from 'a', 'c', so"):
        arranged("y ~ a + b + c + total", data)


def test_a_column_that_differs_from_another_in_one_of_many_rows_is_kept():
    data = normal_columns(30_000).eval("twin = a")
    data.loc[data["y"].nsmallest(2).index[-1], "twin"] += 1

    assert arranged("y ~ a + twin", data)[0].n_columns == 2


def test_a_column_that_the_strata_determine_is_refused():
    data = normal_columns(20).assign(site=[0, 1] * 10, beds=[40, 90] * 10)

    with pytest.raises(DataError, match=r"'beds' is redundant.*the strata"):
        arranged("y ~ a + beds + strata(site)", data)


def test_a_column_that_is_constant_but_for_rounding_is_refused():
    with pytest.raises(DataError, match=r"'x' is 0\.3 in every row"):
        arranged("y ~ x", SMALL | {"x": [0.3, 0.1 + 0.2, 0.3]})

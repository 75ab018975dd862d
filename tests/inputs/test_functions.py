"""The functions that a formula may call."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc
from survcpm.inputs.sample import regression_sample

DATA = pd.DataFrame({"y": [3, 1, 2, 4], "x": [0.0, 1.0, 4.0, 7.0], "z": [np.nan, 2, 5, 6]})


def design(right, data=DATA):
    return regression_sample(f"y ~ {right}", data).design


@pytest.mark.parametrize(
    ("term", "values"),
    [
        ("np.power(x, 2)", [0, 1, 16, 49]),
        ("np.minimum(x, 3)", [0, 1, 3, 3]),
        ("pmax(x, 3)", [3, 3, 4, 7]),
        ("np.clip(x, 1, 5)", [1, 1, 4, 5]),
        ("floor(x / 3)", [0, 0, 1, 2]),
        ("np.where(x > 0, log2(x * x) / log2(x + (x == 1)), -1)", [-1, 0, 2, 2]),
        ("ifelse(x > 0, z, 9)", [9, 2, 5, 6]),
        ("center(x)", [-3, -2, 1, 4]),
        ("I(center(x)^2)", [9, 4, 1, 16]),
        ("scale(x)", np.array([-3, -2, 1, 4]) / np.sqrt(30 / 3)),
        ("standardize(x)", np.array([-3, -2, 1, 4]) / np.sqrt(30 / 4)),
    ],
)
def test_values_and_that_new_rows_get_the_fitted_ones(term, values):
    built = design(term)
    assert_allclose(built.columns[0], values)
    assert_allclose(built.encoder.encode(DATA[2:]).columns[0], values[2:])


def test_the_branch_that_a_row_takes_must_have_a_value():
    with pytest.raises(sc.DataError, match=r"log\(x\) has no finite value in 1 row \(0\)"):
        design("where(x < 5, log(x), 0)")
    with pytest.warns(sc.DroppedRowsWarning):
        assert design("where(x < 5, z, 0)").columns[0].tolist() == [2, 5, 0]


def test_centring_passes_over_missing_values():
    with pytest.warns(sc.DroppedRowsWarning):
        assert_allclose(design("center(z)").columns[0], np.array([2, 5, 6]) - 13 / 3)


def test_a_saved_fit_keeps_its_centres(tmp_path):
    trial = sc.datasets.veteran()
    sc.cox("Surv(time, event) ~ scale(karno)", trial).save(tmp_path / "fit")
    plain, loaded = sc.cox("Surv(time, event) ~ karno", trial), sc.load(tmp_path / "fit")
    found, expected = (
        fit.predict(trial[:2]).survival(100, intervals=False)["estimate"] for fit in (loaded, plain)
    )
    assert_allclose(found, expected)


def test_listed_knots_give_the_spline_that_df_would_place_there():
    assert_allclose(design("bs(x, knots=[2.5])").columns, design("bs(x, df=4)").columns)
    with pytest.raises(sc.DataError, match="runs from 0 to 7, and the knots"):
        design("bs(x, knots=[7])")


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("power(x)", "takes two arguments"),
        ("scale(x, center=False)", "takes one argument"),
        ("poly(x, 2)", r"Write x \+ I\(x\^2\)"),
        ("I(x - np.mean(x))", r"Write center\(x\)"),
        ("bs(x, df=4, knots=[2])", "Cannot read"),
    ],
)
def test_a_misused_function_is_refused(term, message):
    with pytest.raises(sc.FormulaError, match=message):
        design(term)

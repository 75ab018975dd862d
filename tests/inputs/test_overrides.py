import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc

PATIENTS = pd.DataFrame(
    {
        "egfr": [50, np.nan, 12, 80, np.nan, 30, 40, 20],
        "dialysis": [0, 1, 1, 0, 0, 0, np.nan, np.nan],
        "status": ["Alive", "Alive", "Dead", "Alive", "Alive", None, "Dead", "Alive"],
    },
    index=list("abcdefgh"),
)
OVERRIDES = {"dialysis": "dialysis == 1", "death": "status == 'Dead'"}


def test_the_worst_event_counts_and_an_unknown_one_makes_the_outcome_missing():
    outcome = sc.with_overrides(PATIENTS, "egfr", OVERRIDES, worse="low")
    assert outcome.cat.categories.tolist() == ["death", "dialysis", 50, 80]
    assert outcome.dropna().to_dict() == {
        "a": 50,
        "b": "dialysis",
        "c": "death",
        "d": 80,
        "g": "death",
    }
    other_way = sc.with_overrides(PATIENTS, "egfr", OVERRIDES, worse="high")
    assert other_way.cat.categories.tolist() == [50, 80, "dialysis", "death"]
    assert other_way.dropna().tolist() == outcome.dropna().tolist()


def test_readouts_take_an_event_or_any_number():
    outcome = sc.with_overrides(PATIENTS, "egfr", OVERRIDES, worse="low").dropna()
    curve = sc.ecdf("egfr ~ 1", outcome.to_frame())
    frame = curve.cdf([60, "dialysis", 1, 50, 100])
    assert frame["at"].tolist() == ["dialysis", 1, 50, 60, 100]
    assert_allclose(frame.estimate, [0.6, 0.6, 0.8, 0.8, 1])
    assert_allclose(curve.exceedance([50, 60]).estimate, [0.4, 0.2])
    assert curve.quantile([0.5, 0.7]).estimate.tolist() == ["dialysis", 50]


@pytest.mark.parametrize("condition", ["foo(dead) == 1", "log(dead + 1, 2) == 1"])
def test_a_condition_takes_only_the_functions_of_a_formula(condition):
    with pytest.raises(sc.FormulaError, match=r"foo|log"):
        sc.with_overrides({"y": [1, 2], "dead": [0, 1]}, "y", {"death": condition}, worse="low")

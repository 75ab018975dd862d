"""Every kind of table and column gives the same sample."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from survcpm.errors import DataError, DroppedRowsWarning, FormulaError
from survcpm.inputs.sample import grouped_sample, regression_sample

COLUMNS = {
    "time": [5.0, 3.0, float("nan"), 2.0, 7.0, 1.0, 4.0, 6.0, 8.0],
    "dead": [True, False, True, None, True, True, False, True, True],
    "dose": [1, 2, 3, 4, None, 2, 1, 5, 6],
    "arm": ["b", "a", "a", "b", "a", None, "a", " ", "b"],
}
KINDS = {
    "dict": lambda: COLUMNS,
    "records": lambda: pd.DataFrame(COLUMNS).to_dict("records"),
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "objects": lambda: pd.DataFrame(COLUMNS, dtype=object),
    "nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "categorical": lambda: pd.DataFrame(COLUMNS).astype({"arm": "category"}),
    "polars": lambda: pytest.importorskip("polars").DataFrame(COLUMNS),
    "pyarrow": lambda: pytest.importorskip("pyarrow").table(COLUMNS),
    "arrow in pandas": lambda: KINDS["pyarrow"]().to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_table_gives_the_same_sample(kind):
    data = KINDS[kind]()
    with pytest.warns(
        DroppedRowsWarning, match="'time' in 1, 'dead' in 1, 'dose' in 1, 'arm' in 2"
    ):
        sample = regression_sample("Surv(time, dead) ~ dose + arm", data)
    assert list(sample.labels) == [0, 1, 6, 8]
    assert list(sample.dropped) == [2, 3, 4, 5, 7]
    assert sample.design.encoder.names == ("dose", "arm[T.b]")
    assert_array_equal(sample.outcome.low, [5, 3, 4, 8])
    assert_array_equal(sample.outcome.exact, [True, False, False, True])
    assert_array_equal(sample.design.columns, [[1, 2, 1, 6], [1, 0, 0, 1]])


@pytest.mark.parametrize(
    "values",
    [
        [Decimal("1.5"), Decimal(2), Decimal(3)],
        ["1.5", " 2", 3],
        np.array([1.5, 2, 3], dtype=np.float32),
        np.array([1.5, 2, 3], dtype=">f8"),
        np.array([[1.5, 0], [2, 0], [3, 0]])[:, 0],
        pd.to_timedelta([36, 48, 72], unit="h"),
        pd.to_timedelta([36, 48, 72], unit="h").to_pytimedelta(),
    ],
)
def test_times_of_any_type_become_contiguous_floats(values):
    low = grouped_sample("Surv(t, 1) ~ 1", {"t": values}).outcome.low
    assert_array_equal(low, [1.5, 2, 3])
    assert low.dtype == np.float64
    assert low.flags.c_contiguous


def test_masked_entries_are_missing():
    with pytest.warns(DroppedRowsWarning):
        sample = grouped_sample("y ~ 1", {"y": np.ma.array([1.0, -99, 3], mask=[0, 1, 0])})
    assert_array_equal(sample.outcome.low, [1, 3])


def test_a_polars_enum_keeps_its_order_and_a_categorical_is_sorted():
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame({"y": [1, 2, 3], "g": ["mid", "low", "high"]})
    enum = frame.cast({"g": pl.Enum(["low", "mid", "high", "unused"])})
    assert grouped_sample("y ~ g", enum).groups.labels == ("low", "mid", "high")
    assert grouped_sample("g ~ 1", enum).outcome.levels == ("low", "mid", "high")
    loose = frame.cast({"g": pl.Categorical})
    assert grouped_sample("y ~ g", loose).groups.labels == ("high", "low", "mid")


def test_arrow_chunks_with_different_dictionaries_are_one_factor():
    pa = pytest.importorskip("pyarrow")
    chunks = [pa.array(part).dictionary_encode() for part in (["a", "b"], ["c", "a"])]
    groups = grouped_sample(
        "y ~ g", pa.table({"y": range(4), "g": pa.chunked_array(chunks)})
    ).groups
    assert [groups.labels[code] for code in groups.codes] == ["a", "b", "c", "a"]


def test_large_identifiers_stay_apart_beside_a_missing_one():
    data = {"y": [1, 2, 3], "id": pd.array([2**60, 2**60 + 1, None], dtype="Int64")}
    with pytest.warns(DroppedRowsWarning):
        assert regression_sample("y ~ 1", data, cluster="id").clusters.labels == (2**60, 2**60 + 1)


def test_float_columns_are_not_copied_and_the_data_are_not_changed():
    frame = pd.DataFrame({"y": [1.0, 2, 3], "x": [4.0, 6, 5], "arm": ["b", "a", "b"]})
    before = frame.copy(deep=True)
    design = regression_sample("y ~ x + arm + log(x)", frame).design
    assert np.shares_memory(design.columns[0], frame["x"].to_numpy())
    assert not np.shares_memory(design.sources["x"], frame["x"].to_numpy())
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame([[1, 2, 3], [2, 3, 5]], columns=["y", "x", "x"]), "Several columns .* 'x'"),
        ({"y": [1, 2, 3], "x": [1, 2]}, "'x' has 2 values, but 'y' has 3"),
        ({"y": pd.Series([1, 2]), "x": pd.Series([1, 2], index=[1, 0])}, "different row labels"),
        ({"y": [1, 2], "x": np.eye(2)}, "one flat column"),
        ({"y": [1, 2], "x": [[1], [2]]}, "containers"),
        ({"y": [1, 2], "x": [1j, 2j]}, "complex"),
        ({"y": [1, 2], "x": [1, 10**400]}, "infinite"),
        ({"y": [1, 2], "x": np.array([1, 2], dtype="m8[M]")}, "months or years"),
        ({"y": [], "x": []}, "no rows"),
        (pd.DataFrame({"y": [], "x": []}), "no rows"),
        ("trial.csv", "must be a pandas, polars or pyarrow table"),
    ],
)
def test_a_malformed_table_is_refused(data, message):
    with pytest.raises(DataError, match=message):
        regression_sample("y ~ x", data)


def test_the_index_is_not_a_column():
    with pytest.raises(FormulaError, match="reset_index"):
        regression_sample("y ~ x", pd.DataFrame({"y": [1, 2], "x": [3, 4]}).set_index("x"))


@pytest.mark.parametrize(
    "levels",
    [
        pd.cut([1, 5, 2], 2),
        pd.Categorical([b"a", b"b", b"a"]),
        pd.to_datetime(["2020", "2021"] * 2),
    ],
)
def test_levels_that_are_no_plain_values_match_in_new_data(levels):
    data = {"y": range(len(levels)), "g": levels}
    design = regression_sample("y ~ C(g)", data).design
    for new in (data, design.sources):
        assert_array_equal(design.encoder.encode(new).columns, design.columns)

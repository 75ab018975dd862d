"""Factors, interactions, and the encoding of new rows."""

import dataclasses
import itertools
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from survcpm.errors import DataError, DroppedRowsWarning, FormulaError
from survcpm.inputs.sample import grouped_sample, regression_sample

GRID = pd.DataFrame(list(itertools.product("pq", "rst", "uv")) * 6, columns=["a", "b", "c"])
GRID[["y", "x", "z"]] = np.random.default_rng(1).uniform(1, 2, size=(len(GRID), 3))


def design(right, data=GRID):
    return regression_sample(f"y ~ {right}", data).design


def factor(values, right="g"):
    return design(right, {"y": np.arange(len(values)), "g": values})


@pytest.mark.parametrize(
    ("right", "names"),
    [
        ("b", "b[T.s] b[T.t]"),
        ("C(b, reference='s')", "b[T.r] b[T.t]"),
        ("C(b, levels=['t', 's', 'r'])", "b[T.s] b[T.r]"),
        ("a*x", "a[T.q] x a[T.q]:x"),
        ("a:x", "a[p]:x a[q]:x"),
        ("a + a:x", "a[T.q] a[p]:x a[q]:x"),
        ("a:x + x", "a[T.q]:x x"),
        ("a*c", "a[T.q] c[T.v] a[T.q]:c[T.v]"),
        ("a + a:c", "a[T.q] a[p]:c[T.v] a[q]:c[T.v]"),
        ("a:c", "a[q]:c[u] a[p]:c[v] a[q]:c[v]"),
        ("C(a, reference='q') + x + a:x", "a[T.p] x a[T.p]:x"),
        ("a + a:c + strata(c)", "a[T.q] a[T.q]:c[T.v]"),
    ],
)
def test_coefficient_names(right, names):
    assert design(right).encoder.names == tuple(names.split())


TERMS = st.lists(st.sampled_from("abcxz"), min_size=1, max_size=4, unique=True)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(TERMS, min_size=1, max_size=5))
def test_columns_are_independent_and_span_every_cell_of_every_term(terms):
    ones = np.ones(len(GRID))
    ours = [ones, *design(" + ".join(map(":".join, terms))).columns]
    cells = [ones]
    for term in terms:
        parts = [[GRID[v]] if v in "xz" else [GRID[v] == k for k in set(GRID[v])] for v in term]
        cells += [np.prod(np.array(cell, float), axis=0) for cell in itertools.product(*parts)]
    rank = np.linalg.matrix_rank
    assert (
        len(ours) == rank(np.array(ours)) == rank(np.array(cells)) == rank(np.array(ours + cells))
    )


def test_terms_describe_their_columns():
    encoder = design("C(a, reference='q') * rcs(x, 3) + log(z)").encoder
    assert [(t.name, t.kind, t.columns, t.nonlinear, t.variables) for t in encoder.terms] == [
        ("a", "factor", (0,), (), ("a",)),
        ("rcs(x, 3)", "spline", (1, 2), (2,), ("x",)),
        ("a:rcs(x, 3)", "interaction", (3, 4), (4,), ("a", "x")),
        ("log(z)", "numeric", (5,), (), ("z",)),
    ]
    assert encoder.terms[2].factors == ("a", "rcs(x, 3)")
    assert (encoder.references, encoder.levels) == ({"a": "q"}, {"a": ("p", "q")})


def test_a_categorical_keeps_its_order_and_loses_unused_levels():
    arm = pd.Categorical(["Control", "Drug"], ["Surgery", "Drug", "Other", "Control"])
    assert factor(arm).encoder.names == ("g[T.Control]",)


def test_booleans_are_numbers_unless_wrapped():
    assert factor([True, False]).encoder.names == ("g",)
    assert factor([True, False], "C(g)").encoder.names == ("g[T.True]",)
    assert factor([1, 0], "C(g)").encoder.names == ("g[T.1]",)


def test_a_missing_value_does_not_rename_whole_number_levels():
    with pytest.warns(DroppedRowsWarning):
        assert factor([0, 1, np.nan, 2.5], "C(g)").encoder.names == ("g[T.1]", "g[T.2.5]")


def test_a_level_does_not_collide_with_a_column_name():
    data = {"y": [1, 2], "x1": [0, 1], "x11": [5, 3]}
    assert design("C(x1) + x11", data).encoder.names == ("x1[T.1]", "x11")


@pytest.mark.parametrize(
    ("values", "right", "message"),
    [
        (["A", "A"], "g", "'g' is 'A' in every row"),
        (["A", "B"], "C(g, reference='b')", "Did you mean 'B'"),
        (["A", "B", "C"], "C(g, levels=['A', 'B'])", r"'C' in 1 row \(2\)"),
        (["Drug", "Drug", "drug", "Control"], "g", r"'drug' in 1 row \(2\), which differ only"),
        (pd.Categorical(["Drug", "Drug ", "Control"]), "C(g)", "letter case or spaces"),
        (["Drug", "Drug\xa0", "Control"], "strata(g)", "letter case or spaces"),
        ([61, 70, "unknown", 55], "g", r"looks like numbers, but holds 'unknown' in 1 row \(2\)"),
        (["0", "1", "."], "g", "holds '.'"),
        (["1,5", "2,25", "3,5"], "g", "looks like numbers"),
        (["1.5", "2.25", "3.5"], "g", "numbers as text"),
        ([*map(str, range(2000)), "?"], "g", r"not a number in 1 row \(2000\)"),
        ([f"P{k}" for k in range(50)], "g", "nearly one for each of the 50 rows"),
        (np.arange(5000) // 2, "C(g)", "2,500 levels, past the limit"),
        ([f"2020-01-{day}" for day in range(10, 30)] * 2, "g", "dates as text"),
        ([f"{day}JAN2020" for day in range(10, 30)] * 2, "g", "dates as text"),
        ([1, np.inf], "g", r"'g' is infinite in 1 row \(1\)"),
        ([1, 1e200], "g:I(g + 1)", "overflows"),
    ],
)
def test_a_doubtful_covariate_is_refused(values, right, message):
    with pytest.raises(DataError, match=message):
        factor(values, right)


def test_a_stray_entry_among_numbers_is_no_group_either():
    with pytest.raises(DataError, match="looks like numbers"):
        grouped_sample("y ~ g", {"y": [1, 2, 3], "g": [0, 1, "."]})


def test_labels_that_only_resemble_a_fault_can_be_used():
    assert len(factor(["1", "2", "3"]).columns) == 2
    assert len(factor(["0", "1", "2", "3+"], "C(g)").columns) == 3
    assert len(factor(["AA", "Aa", "aa"], "C(g, levels=['aa', 'Aa', 'AA'])").columns) == 2


def test_too_many_columns_or_values_are_refused_before_they_are_built():
    rows = np.arange(1_100_000)
    data = {"y": rows, "a": rows % 1000, "b": rows % 999}
    with pytest.raises(DataError, match="past the limit of 5,000"):
        design("C(a) * C(b)", data)
    with pytest.raises(DataError, match="past the limit of 1,000,000,000"):
        design("C(a)", data)


RICH = "z + a * rcs(x, 4) + bs(sqrt(x), 4) + I(b == 's') + offset(x) + offset(z) + strata(b, c)"


def test_new_rows_are_encoded_with_what_the_fit_learnt():
    sample = regression_sample(f"y ~ {RICH}", GRID)
    encoder = pickle.loads(pickle.dumps(sample.design.encoder))
    new = encoder.encode(GRID.drop(columns="y").iloc[[9, 7]])
    assert_array_equal(new.columns, np.array(sample.design.columns)[:, [9, 7]])
    assert_array_equal(new.offset, (GRID.x + GRID.z)[[9, 7]])
    assert_array_equal(new.strata, sample.strata.codes[[9, 7]])
    assert json.loads(json.dumps(dataclasses.asdict(encoder)))["names"] == list(encoder.names)


def test_sources_rebuild_the_columns_with_one_variable_set():
    fitted = design("z + a * x")
    assert set(fitted.sources) == {"a", "x"}
    new = fitted.encoder.encode(fitted.sources | {"z": fitted.columns[0], "a": "q"})
    assert_array_equal(new.columns, [GRID.z, np.ones(len(GRID)), GRID.x, GRID.x])


def test_chosen_terms_need_only_their_own_variables():
    encoder = design("z + a * x + strata(b)").encoder
    chosen = [term for term in encoder.terms if "a" in term.variables]
    columns = encoder.encode_terms({"a": "q", "x": 2.5}, chosen)
    assert {place: list(column) for place, column in columns.items()} == {1: [1], 3: [2.5]}


def test_a_model_without_covariates_counts_the_new_rows():
    assert design("1").encoder.encode(GRID.head(3)).n_rows == 3


def test_a_level_matches_whatever_its_type():
    encoder = factor([1, 2, 3], "C(g)").encoder
    for value in (2, 2.0, "2", np.int8(2), 2 + 1e-15):
        assert_array_equal(encoder.encode({"g": value}).columns, [[1], [0]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"a": "Surgery"}, r"'a' holds 'Surgery' in 1 row \(0\) of the new data.*'p', 'q'"),
        ({"b": "S"}, "'b' holds 'S'"),
        ({"c": "w"}, "'c' holds 'w'"),
        ({"b": "t", "c": "v"}, "no stratum 'b=t, c=v'"),
        ({"a": None}, "'a' is missing"),
        ({"z": np.nan}, "'z' is missing"),
        ({"z": np.inf}, "'z' is infinite"),
        ({"z": "old"}, "'z' is not a number"),
        ({"x": -1}, "square root"),
    ],
)
def test_bad_new_rows_are_refused(change, message):
    encoder = design(RICH, GRID[(GRID.b != "t") | (GRID.c != "v")]).encoder
    with pytest.raises(DataError, match=message):
        encoder.encode({"a": "p", "b": "r", "c": "u", "x": 1.5, "z": 1} | change)


def test_new_rows_need_every_variable():
    with pytest.raises(FormulaError, match=r"lack 'x'.*Did you mean 'X'"):
        design("a + x").encoder.encode({"a": "p", "X": 1})

"""What a formula's text means, and which texts are refused."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from survcpm.errors import DataError, FormulaError
from survcpm.inputs.sample import formula_columns, regression_sample

DATA = {name: np.arange(1.0, 9) ** power for power, name in enumerate("yabcd", 1)}


def names(right, data=DATA):
    return regression_sample(f"y ~ {right}", data).design.encoder.names


@given(st.lists(st.sampled_from(["1", "a", " `b` ", "log(c)", "C(d, reference=1)"]), min_size=1))
@settings(derandomize=True, deadline=None, max_examples=30)
def test_a_plain_sum_means_what_the_full_parser_makes_of_it_in_brackets(terms):
    assert names("+".join(terms)) == names(f"({'+'.join(terms)})")


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("1", ()),
        ("1 + b + a", ("b", "a")),
        ("a*b + c", ("a", "b", "a:b", "c")),
        ("a:b + c", ("a:b", "c")),
        ("a*b - a:b", ("a", "b")),
        ("a*b - b:a", ("a", "b")),
        ("a:b + b:a + a + a", ("a:b", "a")),
        ("(a + b):c", ("a:c", "b:c")),
        ("(a + b + c)^2", ("a", "b", "c", "a:b", "a:c", "b:c")),
        ("log (a) +\n np.log(b)", ("log (a)", "np.log(b)")),
        ("I(a^2) + I(a ** 2)", ("I(a^2)",)),
        ("rcs(a,3)", ("rcs(a, 3)[1]", "rcs(a, 3)[2]")),
    ],
)
def test_terms_expand_in_the_order_written(right, expected):
    assert names(right) == expected


@pytest.mark.parametrize(
    "name", ["follow up", "a ~ b", "it's (mg/dL)", "1", "in", "x + y | z", "_0_", "a\\b", "µg"]
)
def test_any_name_works_in_backticks_on_both_sides(name):
    data = {name: DATA["a"], "e": np.ones(8)}
    sample = regression_sample(f"Surv(`{name}`, e) ~ `{name}` + log(`{name}`)", data)
    assert sample.outcome.name == name
    assert sample.design.encoder.names == (name, f"log(`{name}`)")


@pytest.mark.parametrize("name", ["ph.ecog", "class", "lambda", "âge", "µg", "C", "log", "None"])
def test_dotted_names_and_python_keywords_need_no_backticks(name):
    assert names(f"{name} + sqrt({name})", DATA | {name: DATA["a"]}) == (name, f"sqrt({name})")


def test_signs_inside_quoted_text_are_not_syntax():
    data = DATA | {"arm": ["A) + ~B", "it's"] * 4}
    assert names("C(arm, reference='A) + ~B')", data) == ("arm[T.it's]",)
    assert names("C(arm, Treatment(reference='it\\'s'))", data) == ("arm[T.A) + ~B]",)


def test_formula_columns_lists_each_column_once():
    formula = "Surv(end - start, s == 'x') ~ C(arm, reference='a') * rcs(age, 4) + strata(s, `t u`)"
    assert formula_columns(formula) == ("end", "start", "s", "arm", "age", "t u")


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ a + (a | b)", "only random effect offered is one intercept"),
        ("y ~ a - 1", "intercepts"),
        ("y ~ 0 + a", "intercepts"),
        ("y ~ -1 + a", "intercepts"),
        ("y ~ a^2", r"I\(x\^2\)"),
        ("y ~ a*a", r"I\(x\^2\)"),
        ("y ~ a - b", r"I\(a - b\)"),
        ("y ~ a / b", r"inside I\(\)"),
        ("y ~ a > 3", r"inside I\(\)"),
        ("y ~ 2*a", "names no column"),
        ("y ~ 'a'", "names no column"),
        ("y ~ .", "name each term"),
        ("y ~ a b", "backticks"),
        ("y ~ a +", "Join terms"),
        ("y ~ (a]", "round brackets"),
        ("y ~ log(a", "brackets do not match"),
        ("y ~ `a", "not closed"),
        ("y", "needs one ~"),
        ("~ a", "needs one ~"),
        ("y ~ lgo(a)", "Did you mean 'log'"),
        ("surv(y, a) ~ b", "Did you mean 'Surv'"),
        ("y ~ A", "no column 'A'. Did you mean 'a'"),
        ("Surv(y) ~ a", r"Write Surv\(time, event\)"),
        ("Surv(y, a, type='left') ~ b", r"Write Surv\(time, event\)"),
        ("Surv(y, a = 1) ~ b", r"Write Surv\(time, event\)"),
        ("y ~ log(a, 2)", "one argument"),
        ("y ~ log(rcs(a, 3))", "cannot stand there"),
        ("y ~ rcs(a, 2)", "3 to 50 knots"),
        ("y ~ rcs(a, 3.5)", "3 to 50 knots"),
        ("y ~ bs(a, 2)", "degree <= df"),
        ("y ~ C(a, reference=b)", "reference='Placebo'"),
        ("y ~ a*strata(b)", "cannot be part of an interaction"),
        ("y ~ a + cluster(b)", "cluster='id'"),
    ],
)
def test_a_slip_is_refused_with_its_fix(formula, message):
    with pytest.raises(FormulaError, match=message):
        regression_sample(formula, DATA)


@pytest.mark.parametrize(
    "code",
    [
        "open('{path}', 'w')",
        "__import__('pathlib').Path('{path}').touch()",
        "a.tofile('{path}')",
        "np.save('{path}', a)",
        "(lambda: open('{path}', 'w'))()",
        "[open('{path}', 'w') for k in a]",
        "a[0]",
        "a if b else c",
    ],
)
def test_a_formula_runs_no_python(code, tmp_path):
    code = code.format(path=tmp_path / "made")
    for formula in (f"y ~ {code}", f"y ~ I({code})", f"y ~ {{{code}}}", f"{code} ~ a"):
        with pytest.raises(FormulaError):
            regression_sample(formula, DATA)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "right",
    [
        pytest.param("a + " * 30_000 + "a", id="length"),
        pytest.param("(" * 101 + "a" + ")" * 101, id="brackets"),
        pytest.param("I(" + "a + " * 5_000 + "a)", id="long sum"),
        pytest.param("I(" + "-" * 5_000 + "a)", id="signs"),
        pytest.param("*".join(f"x{k}" for k in range(40)), id="product"),
        pytest.param("(" + "+".join(f"x{k}" for k in range(60)) + ")^30", id="power"),
    ],
)
def test_a_formula_past_a_limit_is_refused(right):
    with pytest.raises(FormulaError, match="limit"):
        names(right)


def test_thousands_of_terms_are_within_the_limits():
    data = {f"x{k}": DATA["a"] for k in range(3_000)}
    assert names(" + ".join(data), data | DATA) == tuple(data)


def test_swapped_arguments_are_named():
    with pytest.raises(FormulaError, match="comes before the data"):
        regression_sample(DATA, "y ~ a")


PIECES = [*"ab10 +-*:^/()[],.=<|&!'`~", "I(", "C(", "log(", "rcs(", "strata(", "==", " in "]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_any_text_gives_finite_columns_or_one_of_our_errors(text):
    for formula in (f"y ~ {text}", f"y ~ I({text})", f"{text} ~ a"):
        with contextlib.suppress(FormulaError, DataError):
            assert np.isfinite(regression_sample(formula, DATA).design.columns).all()

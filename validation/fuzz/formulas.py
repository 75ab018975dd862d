"""Formulas and conditions from a grammar that knows types, so that most of them are valid."""

import re

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

import survcpm as sc
from survcpm.inputs.filters import select_rows
from survcpm.inputs.sample import regression_sample

ROWS = np.arange(96)
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "t": 1.0 + RNG.integers(30, size=96),
        "e": RNG.random(96) < 0.7,
        "x": RNG.normal(size=96),
        "z": RNG.normal(size=96),
        "u": RNG.uniform(0.5, 4, size=96),
        "k": RNG.integers(4, size=96),
        "huge": 1e308 * np.cos(ROWS),
        "gap": pd.array(np.where(ROWS % 9, RNG.integers(50, size=96), None), "Int64"),
        "arm": RNG.choice(["a", "b", "c"], 96),
        "sex": RNG.choice(["F", "M"], 96),
        "grade": pd.Categorical(RNG.choice(["I", "II", "III"] * 4 + [None], 96), ordered=True),
        "id": ROWS // 6,
        "day": pd.to_datetime(RNG.integers(900, size=96), unit="D"),
        "span": pd.to_timedelta(1 + RNG.integers(900, size=96), unit="D"),
        "assay": RNG.choice(np.array([1, "<2", None, 2.5, 4, ">9"], object), 96),
        "odd name": RNG.random(96),
    }
)

# Each kind's forms, the plainest first. A {kind} within a form is filled in turn.
GRAMMAR = {
    "formula": ["{left} ~ {right}"] * 3 + ["{left} ~ {right} + {extra}", "{left} ~ 1"],
    "left": [
        *["Surv(t, e)", "t", "grade", "{number}", "{test}", "Surv({positive}, {test})"],
        *["Surv(span, e)", "Surv(t / 3, t, e)", "Interval(t, t + {positive})", "Assay(assay)"],
        *["Interval(gap, gap + k)", "Interval(t, t + k, entry=u / 5)", "Surv(t, k %in% c(1, 2))"],
    ],
    "right": [
        *["{term}", "{term} + {term}", "{term} + {right}", "{term} * {factor}", "{term}:{term}"],
        *["{factor} + {term}:{factor}", "({factor} + x + z)^2", "{factor} * u - u + {term}"],
    ],
    "term": [
        *["{column}", "{factor}", "I({number})", "I({test})", "log({positive})", "scale({number})"],
        *["center({number})", "rcs({column}, {knots})", "rcs({number})", "bs({number}, {knots})"],
        *["rcs(u, [1, 2, 3])", "bs(u, knots=[2], degree=2)", "bs({column}, df=4, degree=1)"],
    ],
    "factor": [
        *["arm", "sex", "grade", "e", "C(k)", "C({test})", "C(arm, reference='b')"],
        *["C(k, reference=2)", "C(sex, levels=['M', 'F'])"],
    ],
    "extra": ["offset(tanh({number}))", "strata({factor})", "strata(sex, e)", "(1 | id)"],
    "test": [
        *["{column} {compare} 0.7", "{number} {compare} {number}", "arm == 'a'", "grade >= 'II'"],
        *["k in [0, 2]", "arm not in ['b']", "0 < {number} <= 2", "day > '1971-01-05'"],
        *["{test} & {test}", "{test} | {test}", "!({test})", "not {test}", "({test}) or e"],
    ],
    "number": [
        *["{column}", "{arithmetic}", "{arithmetic}", "where({test}, {number}, {number})"],
        *["({test}) * {column}", "span / 365.25", "pmin({number}, 1)", "standardize({number})"],
    ],
    "column": ["x", "z", "u", "gap", "`odd name`"],
    # These three mean the same in Python, which is their oracle.
    "arithmetic": [
        *["{plain}", "{arithmetic} + {arithmetic}", "{arithmetic} - {arithmetic}", "-{arithmetic}"],
        *["{arithmetic} * {arithmetic}", "{arithmetic} / {positive}", "({arithmetic})^3"],
        *["{positive} ** -{plain}", "{arithmetic} // 0.3", "{arithmetic} % 3", "2 * {arithmetic}"],
        *["np.log({positive})", "sin({arithmetic})", "maximum({arithmetic}, {arithmetic})"],
    ],
    "positive": ["u", "t", "exp({plain})", "(abs({arithmetic}) + 1e-1)", "sqrt({positive})"],
    "plain": ["x", "z", "u", "k"],
    "compare": ["<", "<=", ">", ">="],
    "knots": ["3", "4", "5"],
}
WORDS = """0 -1 1e308 1e999 1j 'a' '' '1970-01-05' True None NA [] [1,2] ['a',1] huge day
    assay id arm C I rcs Surv strata offset df= knots= reference= == %in% ^ é ²"""
STRAYS = [*WORDS.split(), *"()[]{}`'\"\\~+-*:|,.=#$\0\n", "", "9" * 400]
TOKEN = re.compile(r"`.*?`|'.*?'|[\w.]+|\S")


def grow(kind, rng, depth=5):
    forms = GRAMMAR[kind]
    if depth <= 0:
        forms = [forms[0], *(form for form in forms if "{" not in form)]
    return re.sub(
        r"{(\w+)}", lambda m: grow(m[1], rng, depth - rng.randint(1, 2)), rng.choice(forms)
    )


def mistyped(kind, rng):
    """A valid text, a third of the time with one token replaced or added."""
    text = grow(kind, rng)
    if rng.random() < 1 / 3:
        start, stop = rng.choice(list(TOKEN.finditer(text))).span()
        text = text[:start] + rng.choice(STRAYS) + text[rng.choice([start, stop, stop]) :]
    return text


def fit_formula(text):
    """What a formula makes of new rows must not depend on which others come with them."""
    fit = sc.cpm(text, TABLE)
    str(fit.summary())
    rows = TABLE.drop(fit.dropped)
    for at in fit.thresholds.index.get_level_values(-1)[:1]:
        whole, few = (
            fit.predict(new).cdf(at, intervals=False, extend=True) for new in (rows, rows[:3])
        )
        assert_allclose(few["estimate"], whole["estimate"][:3], rtol=1e-7, atol=1e-12)


def read_condition(text):
    """No row is chosen both by a condition and by its opposite."""
    chosen = select_rows(text, TABLE)
    assert_array_equal(chosen & select_rows(f"!({text})", TABLE), False)


def compute(text):
    names = vars(np) | {"np": np} | {name: TABLE[name].to_numpy(float) for name in "xzukt"}
    found = regression_sample(f"t ~ I({text})", TABLE).design.columns[0]
    assert_allclose(found, eval(text.replace("^", "**"), names), rtol=1e-12, atol=1e-12)


TARGETS = {
    "formulas": (lambda rng: mistyped("formula", rng), fit_formula),
    "conditions": (lambda rng: mistyped("test", rng), read_condition),
    "arithmetic": (lambda rng: grow("arithmetic", rng, 7), compute),
}

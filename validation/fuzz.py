"""Random formulas and files. Each must be read, or refused with one of our own errors.

Run as ``python -m validation.fuzz [SECONDS [FIRST]]``: each target gets that much processor time.
A fault is printed with its seed and its input. Keep it as a test once it is fixed.
"""

import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

import survcpm as sc
from survcpm.inputs.evaluation import select_rows
from survcpm.inputs.files import read_table
from survcpm.inputs.sample import regression_sample

ROWS = np.arange(24)
TABLE = pd.DataFrame(
    {
        "t": 1.0 + ROWS * 7 % 11,
        "e": ROWS % 3 > 0,
        "x": np.sin(ROWS),
        "k": ROWS % 4,
        "huge": 1e308 * np.cos(ROWS),
        "gap": pd.array(np.where(ROWS % 5, ROWS, None), "Int64"),
        "arm": ["a", "b", "c"] * 8,
        "grade": pd.Categorical(["I", "II", None, "III"] * 6, ordered=True),
        "day": pd.to_datetime(ROWS**2, unit="D"),
        "span": pd.to_timedelta(ROWS, unit="D"),
        "mixed": [1, "<2", None, 2.5] * 6,
        "odd name": ROWS % 2,
    }
)
CONSTANTS = "0 1 2 4 -1 0.5 1e308 1e999 1j 'a' 'II' '' '1970-01-05' True None NA [] [1,2] ['a',1]"
OPERATORS = "+ - * / ** ^ % : == != < >= & | %in% in and"
FUNCTIONS = "I C log log1p exp sqrt abs offset strata rcs bs c Surv Interval Assay"
KEYWORDS = "reference= df= knots= degree= entry= lower_bound="


def one_of(words):
    return st.sampled_from(words.split())


NAMES = st.sampled_from([f"`{name}`" if " " in name else name for name in TABLE])
EXPRESSIONS = st.recursive(
    st.one_of(NAMES, NAMES, one_of(CONSTANTS), st.just("9" * 400)),
    lambda part: st.one_of(
        st.builds("{} {} {}".format, part, one_of(OPERATORS), part),
        st.builds("{}({})".format, one_of(FUNCTIONS + " - ! ~"), part),
        st.builds("{}({}, {})".format, one_of(FUNCTIONS), part, part),
        st.builds("{}({}, {}{})".format, one_of(FUNCTIONS), part, one_of(KEYWORDS), part),
    ),
    max_leaves=4,
)
SHAPES = (
    "Surv(t, e) ~ {}",
    "Surv(t, e) ~ I({}) + {}",
    "t ~ x + I({})",
    "t ~ C({}):x",
    "t ~ rcs(x, {})",
    "t ~ bs({}, 4)",
    "t ~ x + strata({})",
    "t ~ x + (1 | {})",
    "{} ~ x",
    "Surv({}, e) ~ x",
    "Surv(t, {}) ~ arm",
    "Surv({}, t, e) ~ 1",
    "Interval({}, {}) ~ x",
    "Assay({}) ~ x",
)


@st.composite
def mistyped(draw, clean, noise):
    """The text or bytes, half of the time with a stretch replaced."""
    value = draw(clean)
    if draw(st.booleans()):
        start = draw(st.integers(0, len(value)))
        value = value[:start] + draw(noise) + value[start + draw(st.integers(0, 3)) :]
    return value


TYPOS = st.text("()[]{}`'\"\\~+-*:|,.=#$ \n\0é²1", max_size=2) | st.text(max_size=2)
FORMULAS = mistyped(st.builds(str.format, st.sampled_from(SHAPES), EXPRESSIONS, EXPRESSIONS), TYPOS)
COMPARED = st.builds("{} {} {}".format, NAMES, one_of("== != < >= %in%"), EXPRESSIONS)
CONDITIONS = mistyped(COMPARED | st.builds("({}) | {}".format, COMPARED, EXPRESSIONS), TYPOS)

CELLS = st.one_of(
    st.integers(-5, 2000).map(str),
    one_of('1.5 1,5 1,234 1.234,5 1\'000 1e999 inf NA . - #N/A <5 5% TRUE yes é ١٢ ² = " "" a'),
    one_of("2020-01-31 31/01/2020 01/02/03 0001-01-01 9999-12-31 31JAN2020 12:30 2020-02-30"),
    st.sampled_from(["", " ", "9" * 30, '"a\nb"', '"1,5"', "2020-01-31T10:00:00+02:00", "time"]),
    st.text(max_size=3),
)


@st.composite
def text_files(draw):
    header = draw(st.sampled_from([("time", "arm"), ("id", " Arm", '"TIME"'), ("time", "arm", "")]))
    rows = draw(st.lists(st.tuples(*[CELLS] * len(header)), max_size=5))
    above = draw(st.sampled_from([[], [], [("sep=;",)], [("A title",), ()]]))
    separator, end = draw(st.sampled_from(",;\t| ")), draw(st.sampled_from(["\n", "\r\n", "\r"]))
    text = end.join(separator.join(row) for row in [*above, header, *rows])
    return text.encode(draw(one_of("utf-8 utf-8 utf-8-sig utf-16 cp1252")), "replace")


FILES = mistyped(text_files(), st.binary(max_size=3))


def read_formula(text):
    regression_sample(text, TABLE)


def read_condition(text):
    select_rows(text, TABLE)


def read_file(content):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data")
        path.write_bytes(content)
        read_table(path, ["time", "arm"], optional=["id"])


TARGETS = {read_formula: FORMULAS, read_condition: CONDITIONS, read_file: FILES}


def try_batch(target, batch, size=500):
    """Count how the inputs ended, and give the shortest input for each kind of fault."""
    endings, faults = Counter(), {}

    @seed(batch)
    @settings(
        max_examples=size,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(TARGETS[target])
    def attempt(value):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", sc.DroppedRowsWarning)
            try:
                target(value)
                endings["read"] += 1
            except (sc.DataError, sc.FormulaError):
                endings["refused"] += 1
            except Exception as error:
                endings["FAULT"] += 1
                frames = traceback.extract_tb(error.__traceback__)
                ours = [frame for frame in frames if "survcpm" in frame.filename] or frames
                kind = f"{type(error).__name__} in {ours[-1].name}:{ours[-1].lineno}"
                faults[kind] = min(faults.get(kind, value), value, key=len)

    attempt()
    return endings, faults


def main(seconds=40, first=0):
    seen = set()
    for target in TARGETS:
        total, stop = Counter(), time.process_time() + seconds
        for batch in count(first):
            endings, faults = try_batch(target, batch)
            total += endings
            for kind in sorted(faults.keys() - seen):
                print(f"{target.__name__}, seed {batch}: {kind} for {faults[kind]!r}")
            seen.update(faults)
            if time.process_time() > stop:
                break
        print(f"{target.__name__}:", ", ".join(f"{n:,} {end}" for end, n in total.most_common()))
    return int(bool(seen))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

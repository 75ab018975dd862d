"""Every line in the table of docs/one-model.md gives the value printed beside it."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[1] / "docs" / "one-model.md").read_text("utf-8")
CASES = re.findall(r"^\| ([^|]+) \| `(.+?)` \| ([-\d.]+) \| `(.+?)` \| ([-\d.]+) \|$", PAGE, re.M)


@pytest.fixture(scope="module")
def names():
    found = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.S)[1], found)
    return found


def test_the_table_was_found():
    assert len(CASES) == PAGE.split("| Case |")[1].split("\n\n")[0].count("\n") - 1


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_the_classical_and_the_models_value(case, names):
    _, classical, classical_value, model, model_value = case
    assert [f"{eval(line, names):.4g}" for line in (classical, model)] == [
        classical_value,
        model_value,
    ]

"""Whole lifelines scripts print the same with only their imports changed.

Imports from ``lifelines.datasets`` stay as they are. Numbers may differ by one unit in the last
printed place, or by 1 in 10,000: lifelines stops its searches sooner.
"""

import re
import warnings
from pathlib import Path

import pytest
from matplotlib import pyplot

from validation.crosschecks.dropin_pairs import printed

SCRIPTS = sorted((Path(__file__).parent / "scripts").glob("[!_]*.py"))
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")


def switched(source):
    source = re.sub(r"from lifelines(?!\.datasets)\b", "from survcpm.lifelines", source)
    return re.sub(r"(?m)^import lifelines$", "import survcpm.lifelines as lifelines", source)


def run(source, path):
    pyplot.switch_backend("agg")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        text = printed(lambda: exec(compile(source, path, "exec"), {"__name__": "__main__"}))
    text += f"\n{len(pyplot.get_fignums())} figures"
    pyplot.close("all")
    return [line for line in text.splitlines() if "time fit was run" not in line]


def same_line(theirs, ours):
    a, b = NUMBER.split(theirs), NUMBER.split(ours)
    if [text.split() for text in a[::2]] != [text.split() for text in b[::2]]:
        return False
    for x, y in zip(a[1::2], b[1::2], strict=True):
        digits, _, exponent = x.partition("e")
        places = len(digits.partition(".")[2])
        unit = 1.001 * 10.0 ** (int(exponent or 0) - places) if places else 0.0
        if abs(float(x) - float(y)) > max(unit, 1e-4 * abs(float(x)) * bool(places)):
            return False
    return True


@pytest.mark.parametrize("path", SCRIPTS, ids=lambda path: path.stem)
def test_script_prints_the_same(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = path.read_text(encoding="utf-8")
    assert switched(source) != source
    theirs, ours = run(source, path), run(switched(source), path)
    assert len(theirs) > 5
    assert [(a, b) for a, b in zip(theirs, ours, strict=False) if not same_line(a, b)] == []
    assert len(ours) == len(theirs)

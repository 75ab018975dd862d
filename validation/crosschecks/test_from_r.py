"""Each pair of calls in docs/from-r.md gives the same numbers, and its other claims on R hold."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import survcpm as sc

pytestmark = pytest.mark.skipif(shutil.which("Rscript") is None, reason="R is not installed")

PAGE = (Path(__file__).parents[2] / "docs" / "from-r.md").read_text("utf-8")
PAIRS = dict(re.findall(r"^\| `([^`]+)` \| `([^`]+)` \|$", PAGE, re.MULTILINE))
PAIRS |= {
    f'coef(survreg(Surv(time, event) ~ age, veteran, dist = "{dist}"))': (
        f'sc.aft("Surv(time, event) ~ age", veteran, link={link}, baseline={baseline})'
        ".location_scale().estimate[:2]"
    )
    for dist, link, baseline in re.findall(r"^\| (\w+) \| `(\S+)` \| `(\S+)` \|$", PAGE, re.M)
}
CLAIMS = [
    "all(Surv(1:2, 1:2)[, 2] == 0:1)",
    "names(coef(coxph(Surv(time, event) ~ arm, veteran))) == 'armtest'",
    "abs(sum(anova(cox)$Chisq[-1]) - 2 * diff(cox$loglik)) < 1e-8",
    "is.na(coef(coxph(Surv(time, event) ~ age + I(2 * age), veteran))[2])",
    "is.finite(coef(suppressWarnings(coxph(Surv(time, event) ~ I(event == 0), veteran))))",
    "tryCatch(coxph(Surv(time, event) ~ I(event == 0), veteran)$n < 0, warning = \\(w) TRUE)",
    "tryCatch(coxph(Surv(time, event) ~ replace(age, 1, NA), veteran)$n == 136, warning = \\(w) 0)",
]


def block(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture(scope="module")
def here():
    names = {"sc": sc}
    exec(block("python"), names)
    return names


@pytest.fixture(scope="module")
def in_r(here, tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("r"), ["library(survival); library(rms)"]
    for name in ("veteran", "heart", "diabetes", "ozone"):
        here[name].to_csv(folder / f"{name}.csv", index=False)
        lines.append(f'{name} <- read.csv("{name}.csv")')
    calls = [*PAIRS, *CLAIMS]
    # Transposed, a matrix is listed by rows, as NumPy lists it.
    values = ", ".join(f"as.numeric(t({call}))" for call in calls)
    lines += [f"new <- as.data.frame(jsonlite::fromJSON('{json.dumps(here['new'])}'))", block("r")]
    lines.append(f"cat(jsonlite::toJSON(list({values}), digits = NA))")
    (folder / "page.R").write_text("\n".join(lines), "utf-8")
    run = subprocess.run(["Rscript", "page.R"], cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return dict(zip(calls, json.loads(run.stdout), strict=True))


@pytest.mark.parametrize("call", PAIRS)
def test_the_pair_agrees(call, here, in_r):
    assert_allclose(np.ravel(eval(PAIRS[call], here)), in_r[call], rtol=1e-5, atol=1e-8)


@pytest.mark.parametrize("claim", CLAIMS)
def test_r_behaves_as_the_page_says(claim, in_r):
    assert in_r[claim] == [1]

"""Starting up, reading a file, and `survcpm fit`. A whole process is timed where one is started."""

import json
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import pandas as pd

from survcpm.inputs.files import read_table
from validation.benchmarks.data import covariates, right_side, survival_data
from validation.benchmarks.harness import Job, Peer

COLUMNS = 10
NAMES = [*covariates(COLUMNS), "time", "event"]
FORMULA = f"Surv(time, event) ~ {right_side(COLUMNS)}"
LIBRARIES = "import pandas, scipy.linalg"
SCRIPT = f"""
import sys, pandas, survival
print(list(survival.coef(survival.coxph({FORMULA!r}, pandas.read_csv(sys.argv[1])))))
"""


def python(*arguments):
    """Bytecode is cached, as it is for an installed package, but not in the source tree."""
    command = [sys.executable, "-E", "-X", f"pycache_prefix={folder().name}", *arguments]
    return subprocess.run(command, check=True, capture_output=True).stdout


@cache
def folder():
    return tempfile.TemporaryDirectory()


def saved(rows):
    path = Path(folder().name) / f"{rows}.csv"
    if not path.exists():
        survival_data(rows, COLUMNS).round(6).to_csv(path, index=False)
    return path


def run_only(code, _):
    python("-c", code)


def fit(path):
    printed = python("-m", "survcpm", "fit", path, FORMULA, "--method", "efron", "--json")
    return list(json.loads(printed)["params"].values())


def script(path):
    return json.loads(python("-c", SCRIPT, path))


def warmed(call):
    """A `prepare` that fills the cache of bytecode."""
    return lambda data: (call(data), data)[1]


def process_job(name, data, ours, peer_name, module, theirs, **options):
    peer = Peer(peer_name, module, theirs, prepare=warmed(theirs))
    return Job(name, data, ours, [peer], prepare=warmed(ours), **options)


JOBS = [
    process_job(
        "import survcpm",
        tuple,
        partial(run_only, f"{LIBRARIES}, survcpm"),
        "importing pandas and scipy.linalg",
        "pandas",
        partial(run_only, LIBRARIES),
        least=0.77,
        yardstick=True,
    ),
    *(
        process_job(
            f"survcpm fit, a CSV file of {rows:,} × 10",
            partial(saved, rows),
            fit,
            "a script with pandas and survival (Rust)",
            "survival",
            script,
            least=2,
        )
        for rows in (2_000, 100_000)
    ),
    *(
        Job(
            f"reading a CSV file of {rows:,} × 12, with its checks",
            partial(saved, rows),
            lambda path: read_table(path, NAMES).iloc[-1],
            [Peer("pandas.read_csv", "pandas", lambda path: pd.read_csv(path).iloc[-1])],
            yardstick=True,
        )
        for rows in (2_000, 100_000)
    ),
]

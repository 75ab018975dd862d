"""Starting up, reading a file, and `survcpm fit`. A whole process is timed where one is started."""

import json
import shutil
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import pandas as pd

from survcpm.inputs.files import read_table
from validation.benchmarks.data import covariates, right_side, survival_data
from validation.benchmarks.harness import Job, MissingPeer, Peer

COLUMNS = 10
NAMES = [*covariates(COLUMNS), "time", "event"]
FORMULA = f"Surv(time, event) ~ {right_side(COLUMNS)}"
LIBRARIES = "import pandas, scipy.linalg"
RUST_SCRIPT = f"""
import sys, pandas, survival
print(list(survival.coef(survival.coxph({FORMULA!r}, pandas.read_csv(sys.argv[1])))))
"""
LIFELINES_SCRIPT = """
import sys, pandas, lifelines
print(lifelines.CoxPHFitter().fit(pandas.read_csv(sys.argv[1]), "time", "event").params_.tolist())
"""
R_SCRIPT = f"""
library(survival)
cat(sprintf("%.17g", coef(coxph({FORMULA}, read.csv(commandArgs(TRUE))))))
"""
# The least that a program which reads a file with pandas can do, with the command's own settings.
FLOOR_SCRIPT = """
import gc, os, sys
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
gc.disable()
import pandas
pandas.read_csv(sys.argv[1])
os._exit(0)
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


def run_only(code, path=""):
    python("-c", code, path)


def fit(path):
    printed = python("-m", "survcpm", "fit", path, FORMULA, "--method", "efron", "--json")
    return list(json.loads(printed)["params"].values())


def script(code, path):
    return json.loads(python("-c", code, path))


def r_script(path):
    if shutil.which("Rscript") is None:
        raise MissingPeer("Rscript")
    command = ["Rscript", "-e", R_SCRIPT.strip().replace("\n", "; "), path]
    return list(map(float, subprocess.run(command, check=True, capture_output=True).stdout.split()))


def show_help(_):
    python("-m", "survcpm", "--help")


def demo(_):
    with tempfile.TemporaryDirectory() as name:
        python("-m", "survcpm", "demo", "--out", name)


def warmed(call):
    """A `prepare` that fills the cache of bytecode."""
    return lambda data: (call(data), data)[1]


def process_peer(name, module, call, **options):
    return Peer(name, module, call, prepare=warmed(call), **options)


def process_job(name, data, ours, peer_name, module, theirs, others=(), **options):
    peers = [process_peer(peer_name, module, theirs), *others]
    return Job(name, data, ours, peers, prepare=warmed(ours), **options)


JOBS = [
    process_job(
        "import survcpm, with its regressions",
        str,
        partial(run_only, f"{LIBRARIES}; from survcpm import cox"),
        "importing pandas and scipy.linalg",
        "pandas",
        partial(run_only, LIBRARIES),
        least=0.77,
        yardstick=True,
    ),
    process_job(
        "survcpm --help",
        str,
        show_help,
        "importing click",
        "click",
        partial(run_only, "import click"),
        yardstick=True,
    ),
    process_job(
        "survcpm demo",
        str,
        demo,
        "importing pandas and pyplot",
        "matplotlib",
        partial(run_only, "import pandas, matplotlib.pyplot"),
        yardstick=True,
    ),
    *(
        process_job(
            f"survcpm fit, a CSV file of {rows:,} × 10",
            partial(saved, rows),
            fit,
            "a script with pandas and survival (Rust)",
            "survival",
            partial(script, RUST_SCRIPT),
            others=[
                process_peer("a script with R's survival", "subprocess", r_script),
                process_peer(
                    "a script with lifelines",
                    "lifelines",
                    partial(script, LIFELINES_SCRIPT),
                    tolerance=1e-3,  # It stops at a looser criterion.
                ),
            ],
            least=2,
        )
        for rows in (2_000, 100_000)
    ),
    *(
        process_job(
            f"survcpm fit against its floor, {rows:,} × 10",
            partial(saved, rows),
            fit,
            "importing pandas and reading the file",
            "pandas",
            partial(run_only, FLOOR_SCRIPT),
            yardstick=True,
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

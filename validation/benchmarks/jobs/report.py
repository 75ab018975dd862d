"""The whole report command, against a process that only imports pandas and Matplotlib."""

import tempfile
from pathlib import Path

import numpy as np

from validation.benchmarks.data import survival_data
from validation.benchmarks.jobs.commands import process_job, python

OPTIONS = "--arm arm --reference Control --strata site --covariates x4,sex --subgroups sex,site"


def trial():
    data = survival_data(1000, 4)
    return data.assign(
        arm=np.where(data["x1"] > 0, "Drug", "Control"),
        sex=np.where(data["x2"] > 0, "F", "M"),
        site=np.digitize(data["x3"], [-0.5, 0.5]),
    ).to_csv(index=False)


def ours(text):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "trial.csv").write_text(text)
        command = ["report", folder / "trial.csv", "--time", "time", "--event", "event"]
        command += ["--out", folder / "report.html", "--results", folder / "results.csv"]
        python("-m", "survcpm", *command, *OPTIONS.split())


def imports(_):
    python("-c", "import pandas, matplotlib.pyplot")


JOBS = [
    process_job(
        "survcpm report, 1,000 patients",
        trial,
        ours,
        "importing pandas and pyplot",
        "matplotlib",
        imports,
        least=0.334,
        yardstick=True,
    )
]

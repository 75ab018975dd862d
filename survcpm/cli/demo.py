"""``survcpm demo``: three analyses of a real trial, and its report."""

import io
from pathlib import Path

import click

import survcpm as sc
from survcpm.cli.console import say
from survcpm.inputs.saving import write_whole

_INTRODUCTION = """\
Overall survival after surgery for colon cancer: levamisole and fluorouracil (Lev+5FU) against
observation (Obs). The data are from Moertel and others (1990), by way of R's survival package."""
_BY_ARM = "Surv(years, CNSR == 0) ~ C(arm, reference='Obs')"


@click.command()
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="demo-output",
    show_default=True,
    metavar="DIR",
    help="The folder for the picture and the report.",
)
def demo(out: Path) -> None:
    """Run Kaplan-Meier, Cox and AFT on a colon cancer trial, and write its report."""
    trial = sc.datasets.colon().rename(columns={"TRTP": "arm", "STRAT1": "nodes", "AGE": "age"})
    trial["years"] = trial["AVAL"] / 365.25
    curves = sc.kaplan_meier(_BY_ARM, trial)
    summaries = [model(f"{_BY_ARM} + nodes + age", trial).summary() for model in (sc.cox, sc.aft)]
    picture, page = out / "survival.png", out / "report.html"
    write_whole({picture: _draw(curves), page: _report()})
    saved = f"The survival curves are in {picture}, and the trial's report is {page}"
    parts = [_INTRODUCTION, curves, *summaries, saved]
    say(f"\n\n{'-' * 100}\n".join(map(str, parts)))


def _report() -> bytes:
    from importlib.resources import as_file, files

    with as_file(files(sc.datasets) / "colon_adtte.csv") as path:
        report = sc.trial_report(
            path,
            arm="TRTP",
            reference="Obs",
            strata="STRAT1",
            covariates="AGE, SEX",
            subgroups="SEX, AGE >= 65, STRAT1",
            unit="months",
            landmarks=[12, 36, 60],
            tau=60,
            title="Overall survival in the colon cancer trial",
        )
    return report.to_html().encode()


def _draw(curves: "sc.Distributions") -> bytes:
    # A bare figure needs no display, whatever backend is set.
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 5.5), layout="constrained")
    ax = curves.plot(ax=figure.add_subplot())
    ax.set(title="Overall survival in the colon cancer trial", xlabel="Years")
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150)
    return image.getvalue()

"""Writes the results of a run into docs/speed.md, and its plot into docs/images/speed.png."""

import argparse
import statistics
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

from validation.benchmarks.records import ratio, read_records, tables

DOCS = Path(__file__).parents[2] / "docs"
HEADING = "## Results\n"


def describe_setting(records):
    clocks = sorted({"processor" if record["cpu"] else "wall" for record in records})
    budgets = sorted({record["budget"] for record in records})
    budget = " to ".join(dict.fromkeys(f"{seconds:g}" for seconds in (budgets[0], budgets[-1])))
    peers = " Each job ran beside its fastest peer." * any(record["quick"] for record in records)
    return f"Times are {' and '.join(clocks)} time, with a budget of {budget} s.{peers}"


def overview(records):
    ratios = [ratio(record) for record in records if record["kind"] == "peer" and record["peers"]]
    return (
        f"Of {len(ratios)} jobs with a peer, {sum(r >= 2 for r in ratios)} run at least twice as "
        f"fast as the fastest peer, and {sum(r < 1 for r in ratios)} run slower. "
        f"The median ratio is {statistics.median(ratios):.1f}×."
    )


def plot(series):
    figure = Figure(figsize=(3.4 * len(series), 3.4), layout="constrained")
    panels = figure.subplots(1, len(series), sharey=True, squeeze=False)[0]
    for axes, (title, records) in zip(panels, series.items(), strict=True):
        lines = defaultdict(dict)
        for record in records:
            for name, seconds in {"survcpm": record["seconds"], **record["peers"]}.items():
                lines[name][record["series"][1]] = seconds
        for name, times in lines.items():
            style = "o-" if name == "survcpm" else "s--"
            axes.loglog(*zip(*sorted(times.items()), strict=True), style, label=name)
        axes.set(title=title, xlabel="Rows")
        axes.grid(alpha=0.3)
        axes.legend(frameon=False)
    panels[0].set_ylabel("Seconds")
    return figure


def write_page(records, docs):
    series = defaultdict(list)
    for record in records:
        if record.get("series"):
            series[record["series"][0]].append(record)
    setting = [*(record["machine"] for record in records), describe_setting(records)]
    parts = [" ".join(dict.fromkeys(setting)), overview(records)]
    if series:
        plot(series).savefig(docs / "images" / "speed.png", dpi=110)
        parts.append("![Time against the number of rows, on log scales](images/speed.png)")
    page = docs / "speed.md"
    method = page.read_text(encoding="utf-8").partition(HEADING)[0]
    page.write_text("\n\n".join([method + HEADING[:-1], *parts, tables(records)]) + "\n", "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m validation.benchmarks.page", description=__doc__)
    parser.add_argument("results", type=Path, help="the file that --results wrote")
    write_page(read_records(parser.parse_args().results), DOCS)

"""Runs the benchmarks, and prints Markdown. Exits with 1 if one of them fails or disagrees."""

import argparse
import importlib
import os
import pkgutil
import platform
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from survcpm.kernels.threads import thread_count
from validation.benchmarks import jobs
from validation.benchmarks.harness import Job, MissingPeer, Peer, Scaling
from validation.markdown import markdown_table

SLOW_MODULES = {"lifelines", "sksurv"}
PACKAGES = ["survcpm", "numpy", "pandas", "lifelines", "scikit-survival", "survival", "nextstat"]
R_VERSIONS = """cat("R", format(getRversion()))
for (p in c("survival", "rms", "cmprsk")) if (nzchar(system.file(package = p)))
    cat(paste0(", R's ", p), format(packageVersion(p)))"""


def find_jobs(names):
    """Every job of a module with one of these names, and every job whose name holds one."""
    for topic in pkgutil.iter_modules(jobs.__path__):
        for job in importlib.import_module(f"{jobs.__name__}.{topic.name}").JOBS:
            if not names or topic.name in names or any(name in job.name for name in names):
                yield job


def describe_machine():
    processor = platform.processor() or platform.machine()
    if (info := Path("/proc/cpuinfo")).exists():
        models = [line for line in info.read_text().splitlines() if line.startswith("model name")]
        processor = models[0].partition(": ")[2] if models else processor
    installed = {package.name: package.version for package in metadata.distributions()}
    versions = [f"Python {platform.python_version()}"]
    versions += [f"{name} {installed[name]}" for name in PACKAGES if name in installed]
    if shutil.which("Rscript"):
        run = subprocess.run(["Rscript", "-"], input=R_VERSIONS, capture_output=True, text=True)
        versions.append(run.stdout)
    return (
        f"{processor}, {os.cpu_count()} processors, {platform.system()}; "
        f"survcpm threads: {thread_count()}. {', '.join(versions)}."
    )


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def compare(job, quick, faults):
    """One row of the table of speeds."""
    data = job.data()
    ours = job.measure(data)
    times, cells, gaps = [], [], []
    for peer in job.peers:
        if quick and isinstance(peer, Peer) and peer.module.partition(".")[0] in SLOW_MODULES:
            continue
        try:
            theirs = peer.measure(data)
        except MissingPeer as missing:
            cells.append(f"{peer.name} skipped (no {missing})")
            continue
        except Exception as error:
            cells.append(f"{peer.name} failed")
            faults.append(f"{job.name}: {peer.name} failed: {error}")
            continue
        times.append(theirs.seconds)
        cells.append(f"{peer.name} {duration(theirs.seconds)}")
        if ours.answer is not None and theirs.answer is not None:
            gaps.append(job.disagreement(ours.answer, theirs.answer))
            if not gaps[-1] <= (peer.tolerance or job.tolerance):
                faults.append(f"{job.name}: {peer.name} differs by {gaps[-1]:.2g}")
    ratio = ""
    if times:
        speed = min(times) / ours.seconds
        ratio = f"{speed:.1f}×" + (" (short)" if job.least and speed < job.least else "")
    target = " / ".join(f"{figure:g}×" for figure in (job.least, job.aim) if figure)
    gap = f"{max(gaps):.0e}" if gaps else "not compared"
    return [job.name, duration(ours.seconds), "; ".join(cells), ratio, target, gap]


def against_limit(value, limit, unit, digits=1):
    text = f"{value:,.{digits}f}{unit}"
    if limit is None:
        return text
    return f"{text} ({'within' if value <= limit else 'over'} {limit:,g}{unit})"


def scale(job):
    """One row of the table of growth."""
    growth = job.measure()
    return [
        job.name,
        " → ".join(f"{size:,}" for size in job.sizes),
        f"{duration(growth.small_seconds)} → {duration(growth.large_seconds)}",
        against_limit(growth.large_seconds / growth.small_seconds, job.most_time_ratio, "×"),
        against_limit(growth.added_bytes / 1e6, job.most_bytes and job.most_bytes / 1e6, " MB", 0),
        against_limit(growth.added_bytes / growth.input_bytes, job.most_input_multiple, "×"),
    ]


def print_table(header, chosen, measure):
    for number, job in enumerate(chosen):
        if number == 0:
            print("\n" + markdown_table(header, []), flush=True)
        print(markdown_table(header, [measure(job)]).splitlines()[-1], flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m validation.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help="a module in jobs/, or part of a job's name")
    parser.add_argument("--quick", action="store_true", help="no lifelines or scikit-survival")
    options = parser.parse_args()
    chosen = list(find_jobs(options.names))
    if not chosen:
        parser.error("no job matches; they are: " + "; ".join(job.name for job in find_jobs([])))
    faults = []
    print(describe_machine())
    print_table(
        ["Job", "survcpm", "Peers", "Against the fastest", "Least / aim", "Answers differ by"],
        [job for job in chosen if isinstance(job, Job)],
        lambda job: compare(job, options.quick, faults),
    )
    print_table(
        ["Job", "Rows", "Time", "Time ratio", "Peak added memory", "Against the input"],
        [job for job in chosen if isinstance(job, Scaling)],
        scale,
    )
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()

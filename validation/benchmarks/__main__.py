"""Runs the benchmarks, and prints Markdown. Exits with 1 if one of them fails or disagrees."""

import argparse
import importlib
import json
import os
import pkgutil
import platform
import shutil
import subprocess
import sys
import time
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

from survcpm.kernels.threads import thread_count
from validation.benchmarks import jobs
from validation.benchmarks.harness import Job, MissingPeer, Scaling, Stopwatch
from validation.benchmarks.records import cells, read_records, tables

PACKAGES = ["survcpm", "numpy", "pandas", "lifelines", "scikit-survival", "survival", "nextstat"]
PACKAGES += ["statsmodels", "scikit-learn", "firthmodels"]
R_VERSIONS = """cat("R", format(getRversion()))
for (p in c("survival", "rms", "ordinal", "cmprsk", "glmnet")) if (nzchar(system.file(package = p)))
    cat(paste0(", R's ", p), format(packageVersion(p)))"""


def find_jobs(names):
    """In the order of the names: a module's jobs, or else every job whose name holds the text."""
    topics = {
        topic.name: importlib.import_module(f"{jobs.__name__}.{topic.name}").JOBS
        for topic in pkgutil.iter_modules(jobs.__path__)
    }
    every = [job for topic in topics.values() for job in topic]
    topics["growth"] = [job for job in every if isinstance(job, Scaling)]
    named = [topics.get(name) or [job for job in every if name in job.name] for name in names]
    return list({job.name: job for group in named or [every] for job in group}.values())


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


def compare(job, watch, quick):
    data = job.data()
    ours = job.measure(data, watch)
    peers, skipped, gaps, faults = {}, [], [], []
    for peer in job.peers:
        if quick and peers:
            break
        try:
            theirs = peer.measure(data, watch)
        except MissingPeer as missing:
            skipped.append(f"{peer.name} skipped (no {missing})")
            continue
        except Exception as error:
            faults.append(f"{peer.name} failed: {error}")
            continue
        peers[peer.name] = theirs.seconds
        if ours.answer is not None and theirs.answer is not None:
            gaps.append(float(job.disagreement(ours.answer, theirs.answer)))
            if not gaps[-1] <= (peer.tolerance or job.tolerance):
                faults.append(f"{peer.name} differs by {gaps[-1]:.2g}")
    return {
        "kind": "yardstick" if job.yardstick else "peer",
        "seconds": ours.seconds,
        "peers": peers,
        "skipped": skipped,
        "gap": max(gaps, default=None),
        "faults": faults,
        **{field: getattr(job, field) for field in ("least", "aim", "series")},
    }


def scale(job, watch):
    fields = ("sizes", "most_time_ratio", "most_input_multiple", "most_bytes")
    limits = {field: getattr(job, field) for field in fields}
    return {"kind": "growth", **asdict(job.measure(watch)), **limits, "faults": []}


def measure(job, watch, quick):
    """The job's record. A failure is recorded, so that the other jobs still run."""
    start = time.perf_counter()
    try:
        found = compare(job, watch, quick) if isinstance(job, Job) else scale(job, watch)
    except MissingPeer as missing:
        found = {"kind": "unmeasured", "skipped": [f"no {missing}"], "faults": []}
    except Exception as error:
        found = {"kind": "unmeasured", "skipped": [], "faults": [f"failed: {error!r}"]}
    return {"name": job.name, **found, "elapsed": time.perf_counter() - start}


def read_options():
    parser = argparse.ArgumentParser(prog="python -m validation.benchmarks", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="a module in jobs/, 'growth', or part of a job's name")
    add("--quick", action="store_true", help="only the fastest peer of each job, and no slow job")
    add("--slow", action="store_true", help="with --quick, run the slow jobs too")
    add("--budget", type=float, default=2.0, metavar="SECONDS", help="for the repeats of a call")
    add("--cpu", action="store_true", help="processor time, for tuning on a busy machine")
    add("--results", type=Path, metavar="FILE", help="append each result, as a line of JSON")
    add("--resume", action="store_true", help="skip the jobs that FILE holds with no fault")
    options = parser.parse_args()
    if not options.budget > 0:
        parser.error("--budget must be above 0")
    if options.resume and not options.results:
        parser.error("--resume needs --results")
    for name in options.names:
        if not find_jobs([name]):
            parser.error(f"no job matches {name!r}: " + "; ".join(j.name for j in find_jobs([])))
    return options


def main():
    options = read_options()
    watch, records = Stopwatch(options.budget, options.cpu), []
    earlier = read_records(options.results) if options.resume and options.results.exists() else []
    done = {record["name"] for record in earlier if not record["faults"]}
    setting = {"machine": describe_machine(), "quick": options.quick, **asdict(watch)}
    for job in find_jobs(options.names):
        if job.name in done or (options.quick and job.slow and not options.slow):
            continue
        records.append(record := measure(job, watch, options.quick) | setting)
        print(f"[{record['elapsed']:.0f} s]", " | ".join(cells(record)), file=sys.stderr)
        if options.results:
            with options.results.open("a", encoding="utf-8") as file:
                file.write(json.dumps(record) + "\n")
    print(setting["machine"], tables(records), sep="\n\n")
    sys.exit("\n".join(f"{r['name']}: {fault}" for r in records for fault in r["faults"]) or 0)


if __name__ == "__main__":
    main()

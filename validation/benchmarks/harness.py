"""How a benchmark is declared and measured. A module in jobs/ lists its own in JOBS.

    Job("cox, 300,000 × 10", partial(survival_data, 300_000, 10), ours, least=4, aim=8, peers=[
        RPeer("R coxph", "survival", "f <- coxph(Surv(time, event) ~ ., d); coef(f)"),
        Peer("lifelines", "lifelines", with_lifelines),
    ])

Every call returns its answer as numbers, which must agree with ours. List the fastest peer first:
--quick runs no other.
"""

import importlib.util
import json
import multiprocessing
import os
import shutil
import subprocess
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import KW_ONLY, dataclass
from functools import cache
from pathlib import Path

import numpy as np

MOST_RUNS = 200
# Runs job.R in each folder that it is sent, and prints one line when that is done.
R_LOOP = """input <- file("stdin", "r"); home <- getwd()
while (length(folder <- readLines(input, 1))) {
    setwd(folder)
    try(capture.output(invisible(source("job.R", encoding = "UTF-8"))), outFile = "error")
    setwd(home); invisible(gc()); writeLines("done"); flush(stdout())
}"""


class MissingPeer(Exception):
    """The peer is not installed."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    answer: np.ndarray | None


def processor_time():
    """Of this process and of those that it has waited for."""
    used = os.times()
    return time.process_time() + used.children_user + used.children_system


@dataclass(frozen=True)
class Stopwatch:
    """Calls repeat until they have used `budget` seconds, and the best counts.

    A first run may pay for imports, so it is not charged. It is the only one if it is `too_long`.
    """

    budget: float = 2.0
    cpu: bool = False

    @property
    def too_long(self):
        return max(self.budget, 1.0)

    def best_time(self, call, argument, renew=None):
        """`renew` makes what each run gets from `argument`, and is not timed."""
        clock, times = processor_time if self.cpu else time.perf_counter, []
        deadline = None
        while len(times) < MOST_RUNS:
            given = renew(argument) if renew else argument
            start = clock()
            answer = call(given)
            times.append(clock() - start)
            deadline = deadline or clock() + self.budget
            if times[0] > self.too_long or clock() > deadline:
                break
        return Timing(min(times), None if answer is None else np.ravel(np.asarray(answer, float)))


@dataclass(frozen=True)
class Peer:
    """A Python package. `call` gets the data, or what the untimed `prepare` makes of them.

    `call` imports `module` itself. `tolerance` replaces the job's.
    """

    name: str
    module: str
    call: Callable
    _: KW_ONLY
    prepare: Callable | None = None
    tolerance: float | None = None

    def measure(self, data, watch):
        if importlib.util.find_spec(self.module.partition(".")[0]) is None:
            raise MissingPeer(self.module)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            importlib.import_module(self.module)
            return watch.best_time(self.call, self.prepare(data) if self.prepare else data)


@cache
def r_process(_package):
    """One for each package, as loading rms takes longer than most jobs. It ends when we do."""
    pipe = subprocess.PIPE
    return subprocess.Popen(["Rscript", "-e", R_LOOP], stdin=pipe, stdout=pipe, text=True)


@dataclass(frozen=True)
class RPeer:
    """R code, timed inside R, whose value is the answer. The data are `d`; `prepare` is untimed."""

    name: str
    package: str
    code: str
    _: KW_ONLY
    prepare: str = ""
    tolerance: float | None = None

    def measure(self, data, watch):
        if shutil.which("Rscript") is None:
            raise MissingPeer("Rscript")
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            np.ascontiguousarray(data.to_numpy(float).T).tofile(folder / "data")
            (folder / "job.R").write_text(self._script(data, watch), encoding="utf-8")
            process = r_process(self.package)
            print(folder, file=process.stdin, flush=True)
            process.stdout.readline()
            if (folder / "missing").exists():
                raise MissingPeer(f"R's {self.package}")
            if (folder / "error").exists():
                raise RuntimeError((folder / "error").read_text(encoding="utf-8").strip())
            seconds, *answer = np.fromfile(folder / "result")
        return Timing(float(seconds), np.array(answer) if answer else None)

    def _script(self, data, watch):
        # R counts processor time in whole milliseconds, so for a short call the wall is closer.
        spent = "min(.spent[1], .spent[2] + 1e-3)" if watch.cpu else ".spent[1]"
        return f"""
            if (!suppressMessages(require({self.package}))) stop(file.create("missing"))
            d <- as.data.frame(matrix(readBin("data", "double", {data.size}), {len(data)}))
            names(d) <- c({", ".join(map(json.dumps, data.columns))})
            {self.prepare}
            .times <- c()
            .clock <- function() c(as.double(Sys.time()), sum(proc.time()[1:2]))
            while (sum(.times[-1]) < {watch.budget} && length(.times) < {MOST_RUNS}) {{
                .start <- .clock()
                .answer <- local({{ {self.code} }})
                .spent <- .clock() - .start
                .times <- c(.times, {spent})
                if (.times[1] > {watch.too_long}) break
            }}
            writeBin(as.double(c(min(.times), unlist(.answer))), "result")
        """


@dataclass(frozen=True)
class ScaledPeer:
    """A peer that cannot be installed. Its time is `factor` times a yardstick's, as once measured.

    It gives no answer to compare.
    """

    name: str
    factor: float
    yardstick: Peer | RPeer
    data: Callable

    def measure(self, _, watch):
        return Timing(self.factor * self.yardstick.measure(self.data(), watch).seconds, None)


@dataclass(frozen=True)
class Job:
    """Our whole public call, against the fastest of its peers.

    `ours` gets the data, or what the untimed `prepare` makes of them. Answers agree when each
    number is within `tolerance` of the peer's, relative to the larger of its size and `floor`.
    A peer that fits another model returns None (NULL in R), and is timed only.

    `renew` is a `prepare` that is done again for each run, so that no run finds a filled cache.
    A `yardstick` job's peer does other work, so its ratio is not ranked. --quick leaves out a
    `slow` job. The jobs of one `series`, a name and a number of rows, are plotted together.
    """

    name: str
    data: Callable
    ours: Callable
    peers: Sequence[Peer | RPeer | ScaledPeer]
    _: KW_ONLY
    least: float | None = None
    aim: float | None = None
    tolerance: float = 1e-5
    floor: float = 1e-2
    prepare: Callable | None = None
    renew: Callable | None = None
    yardstick: bool = False
    slow: bool = False
    series: tuple[str, int] | None = None

    def measure(self, data, watch):
        return watch.best_time(self.ours, self.prepare(data) if self.prepare else data, self.renew)

    def disagreement(self, ours, theirs):
        if ours.shape != theirs.shape:
            return np.inf
        same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
        ours, theirs = ours[~same], theirs[~same]
        return np.max(np.abs(ours - theirs) / np.maximum(np.abs(theirs), self.floor), initial=0)


@dataclass(frozen=True)
class Growth:
    small_seconds: float
    large_seconds: float
    input_bytes: int
    added_bytes: int


@dataclass(frozen=True)
class Scaling:
    """How our call grows from `sizes[0]` to `sizes[1]` rows, measured in a fresh process.

    `data` takes the number of rows. The limits are on the ratio of the times, and on the peak
    memory that the larger call adds: in bytes, or as a multiple of its input. The job goes to
    that process by pickle, so use module-level functions and `partial`, not lambdas.
    """

    name: str
    data: Callable
    ours: Callable
    sizes: tuple[int, int]
    _: KW_ONLY
    most_time_ratio: float | None = None
    most_input_multiple: float | None = None
    most_bytes: float | None = None
    slow: bool = False

    def measure(self, watch):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(self._measure_here, watch).result()

    def _measure_here(self, watch):
        small, large = map(self.data, self.sizes)
        small_seconds = watch.best_time(self.ours, small).seconds
        # NumPy reports its buffers to tracemalloc, and the kernels' large arrays are NumPy's.
        tracemalloc.start()
        self.ours(large)
        added = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        large_seconds = watch.best_time(self.ours, large).seconds
        return Growth(small_seconds, large_seconds, int(large.memory_usage().sum()), added)

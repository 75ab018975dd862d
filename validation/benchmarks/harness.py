"""How a benchmark is declared and measured. A module in jobs/ lists its own in JOBS.

    Job("cox, 300,000 × 10", partial(survival_data, 300_000, 10), ours, least=4, aim=8, peers=[
        Peer("lifelines", "lifelines", with_lifelines),
        RPeer("R coxph", "survival", "f <- coxph(Surv(time, event) ~ ., d); coef(f)"),
    ])

Every call returns its answer as numbers, which must agree with ours.
"""

import gc
import importlib.util
import json
import multiprocessing
import shutil
import subprocess
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

import numpy as np

# Calls repeat, and the best counts, until they have used this many seconds or runs.
BUDGET = 2.0
MOST_RUNS = 200


class MissingPeer(Exception):
    """The peer is not installed."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    answer: np.ndarray | None


def best_time(call, argument):
    """The fastest of several runs. A call that takes longer than the budget runs once."""
    gc.collect()
    times = []
    while sum(times) < BUDGET and len(times) < MOST_RUNS:
        start = time.perf_counter()
        answer = call(argument)
        times.append(time.perf_counter() - start)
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

    def measure(self, data):
        if importlib.util.find_spec(self.module.partition(".")[0]) is None:
            raise MissingPeer(self.module)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            importlib.import_module(self.module)
            return best_time(self.call, self.prepare(data) if self.prepare else data)


@dataclass(frozen=True)
class RPeer:
    """R code, timed inside R, whose value is the answer. The data are `d`; `prepare` is untimed."""

    name: str
    package: str
    code: str
    _: KW_ONLY
    prepare: str = ""
    tolerance: float | None = None

    def measure(self, data):
        if shutil.which("Rscript") is None:
            raise MissingPeer("Rscript")
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            np.ascontiguousarray(data.to_numpy(float).T).tofile(folder / "data")
            (folder / "job.R").write_text(self._script(data), encoding="utf-8")
            run = subprocess.run(["Rscript", "job.R"], cwd=folder, capture_output=True, text=True)
            if run.returncode == 3:
                raise MissingPeer(f"R's {self.package}")
            if run.returncode:
                raise RuntimeError(run.stderr.strip())
            seconds, *answer = np.fromfile(folder / "result")
        return Timing(seconds, np.array(answer) if answer else None)

    def _script(self, data):
        return f"""
            if (!suppressMessages(require({self.package}))) quit(status = 3)
            d <- as.data.frame(matrix(readBin("data", "double", {data.size}), {len(data)}))
            names(d) <- c({", ".join(map(json.dumps, data.columns))})
            {self.prepare}
            .times <- c()
            while (sum(.times) < {BUDGET} && length(.times) < {MOST_RUNS}) {{
                .start <- Sys.time()
                .answer <- local({{ {self.code} }})
                .times <- c(.times, as.double(Sys.time() - .start, units = "secs"))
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

    def measure(self, _):
        return Timing(self.factor * self.yardstick.measure(self.data()).seconds, None)


@dataclass(frozen=True)
class Job:
    """Our whole public call, against the fastest of its peers.

    `ours` gets the data, or what the untimed `prepare` makes of them. Answers agree when each
    number is within `tolerance` of the peer's, relative to the larger of its size and `floor`.
    A peer that fits another model returns None (NULL in R), and is timed only.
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

    def measure(self, data):
        return best_time(self.ours, self.prepare(data) if self.prepare else data)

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

    def measure(self):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(self._measure_here).result()

    def _measure_here(self):
        small, large = map(self.data, self.sizes)
        small_seconds = best_time(self.ours, small).seconds
        # NumPy reports its buffers to tracemalloc, and the kernels' large arrays are NumPy's.
        tracemalloc.start()
        self.ours(large)
        added = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        large_seconds = best_time(self.ours, large).seconds
        return Growth(small_seconds, large_seconds, int(large.memory_usage().sum()), added)

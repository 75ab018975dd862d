"""Run a random task many times through joblib, with a progress bar.

Each run has its own stream of random numbers, so no result depends on how the runs are shared out.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

Result = TypeVar("Result")

# Enough batches for a smooth bar and an even load, but few enough that sending the task is cheap.
_BATCHES = 40
_BATCHES_FOR_EACH_WORKER = 4


def stream(seed: int, index: int) -> np.random.Generator:
    return np.random.default_rng([seed, index])


def repeat(
    task: Callable[[np.random.Generator], Result],
    count: int,
    *,
    seed: int,
    n_jobs: int | None,
    label: str,
) -> list[Result]:
    """task(stream(seed, i)) for each i under `count`. `n_jobs=None` leaves the choice to joblib."""
    import joblib  # type: ignore[import-untyped]
    from tqdm.auto import tqdm  # type: ignore[import-untyped]

    batches = max(_BATCHES, _BATCHES_FOR_EACH_WORKER * joblib.effective_n_jobs(n_jobs))
    size = max(-(-count // batches), 1)
    calls = (
        joblib.delayed(_run)(task, seed, range(start, min(start + size, count)))
        for start in range(0, count, size)
    )
    streams = joblib.parallel.get_active_backend()[0].supports_return_generator
    parallel = joblib.Parallel(n_jobs, return_as="generator" if streams else "list")
    results: list[Result] = []
    with tqdm(total=count, desc=label, disable=None, leave=False, delay=0.5) as bar:
        for batch in parallel(calls):
            results += batch
            bar.update(len(batch))
    return results


def _run(task: Callable[[np.random.Generator], Result], seed: int, runs: range) -> list[Result]:
    return [task(stream(seed, index)) for index in runs]

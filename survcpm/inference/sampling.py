"""Draws from a posterior by the no-U-turn sampler, and whether their chains have mixed."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from survcpm.arrays import Floats, Ints, read_only
from survcpm.errors import DataError
from survcpm.kernels import threads
from survcpm.likelihoods.posterior import PosteriorDensity

MAX_NUMBERS = 60_000_000
# With fewer rows, chains on several threads would mostly wait for Python's lock.
_THREADS_FROM = 5_000
_WATCHED_CUTS = 12
_STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "depth": "tree_depth",
    "n_steps": "n_steps",
    "step_size": "step_size",
}


def bayes_library(name: str) -> Any:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)  # ArviZ announces its next version.
            return import_module(name)
    except ModuleNotFoundError as error:
        raise ImportError(f"Sampling needs {name}: pip install 'survcpm[bayes]'.") from error


@dataclass(frozen=True, eq=False)
class Draws:
    """One row for each draw, chain after chain. Slopes are those of the standardised columns.

    Attributes
    ----------
    statistics
        The sampler's, as chains × draws, under ArviZ's names.
    """

    density: PosteriorDensity
    intercepts: Floats
    slopes: Floats
    statistics: dict[str, NDArray[Any]]
    chains: int
    seed: int

    def __len__(self) -> int:
        return len(self.slopes)

    def by_chain(self, values: Floats) -> Floats:
        return values.reshape(self.chains, len(self) // self.chains, *values.shape[1:])

    @cached_property
    def watched_cuts(self) -> Ints:
        """Cuts spread over each stratum, which stand for the whole baseline in the diagnostics."""
        starts = self.density.starts
        counts = np.diff(starts)
        each = max(_WATCHED_CUTS // len(counts), 2)
        places = (np.arange(each) + 0.5) / each
        return np.unique((starts[:-1, None] + counts[:, None] * places)[counts > 0].astype(int))

    @cached_property
    def mixing(self) -> Floats:
        """R-hat and the bulk and tail effective sizes of Vehtari and others (2021), in 3 columns.

        The rows are the slopes, and then the watched cuts.
        """
        arviz = bayes_library("arviz")
        watched = np.hstack([self.slopes, self.intercepts[:, self.watched_cuts]])
        with np.errstate(all="ignore"):
            rows = [
                [
                    arviz.rhat(draws),
                    arviz.ess(draws, method="bulk"),
                    arviz.ess(draws, method="tail", prob=(0.05, 0.95)),
                ]
                for draws in map(self.by_chain, watched.T)
            ]
        return np.array(rows, dtype=float)


def run_chains(
    density: PosteriorDensity,
    draws: int,
    chains: int,
    warmup: int,
    seed: int,
    target_accept: float,
    progress: bool,
) -> Draws:
    from tqdm.auto import tqdm

    k, steps = density.n_cuts, chains * (warmup + draws)
    if steps * density.size > MAX_NUMBERS:
        raise DataError(
            f"{steps:,} draws, warm-up included, of {density.size:,} parameters are past the limit "
            f"of {MAX_NUMBERS:,} numbers. Round the outcome to fewer values, or take fewer draws."
        )
    nutpie, from_pyfunc = (
        bayes_library("nutpie"),
        bayes_library("nutpie.compiled_pyfunc").from_pyfunc,
    )
    with tqdm(total=steps, desc="Sampling", unit="draw", disable=None if progress else True) as bar:

        def make_recorder(*_: int) -> Callable[[Floats], dict[str, Floats]]:
            kernel = density.kernel()

            def record(position: Floats) -> dict[str, Floats]:
                theta = position.copy()
                kernel.fill_intercepts(position, theta[:k])
                bar.update()
                return {"theta": theta}

            return record

        model = from_pyfunc(
            density.size,
            density.kernel,
            make_recorder,
            [np.dtype(float)],
            [(density.size,)],
            ["theta"],
            make_initial_point_fn=density.start,
        )
        sampler = nutpie.sample(
            model,
            draws=draws,
            tune=warmup,
            chains=chains,
            cores=min(chains, threads.thread_count()) if density.n_terms >= _THREADS_FROM else 1,
            seed=seed,
            target_accept=target_accept,
            save_warmup=False,
            progress_bar=False,
            # Left to block, nutpie would answer an interrupt with unfinished chains.
            blocking=False,
        )
        try:
            trace = sampler.wait()
        except KeyboardInterrupt:
            sampler.cancel()
            raise
    theta = trace.posterior["theta"].to_numpy().reshape(chains * draws, density.size)
    statistics = {new: trace.sample_stats[old].to_numpy() for old, new in _STATISTICS.items()}
    slopes = theta[:, k:] @ density.to_slopes.T
    return Draws(density, read_only(theta[:, :k]), read_only(slopes), statistics, chains, seed)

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
from survcpm.errors import ConvergenceError, DataError
from survcpm.kernels import threads
from survcpm.likelihoods.posterior import PosteriorDensity

MAX_NUMBERS = 60_000_000
# With fewer rows, chains on several threads would mostly wait for Python's lock.
_THREADS_FROM = 5_000
_WATCHED_CUTS = 12
_MOST_DIVERGING = 0.01
# One chain tunes for this many draws, and takes as many, to choose the coordinates.
_PILOT = 150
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
    target_accept: float

    def __len__(self) -> int:
        return len(self.slopes)

    @property
    def diverges(self) -> bool:
        """Whether too many draws diverged for the rest to be trusted."""
        return bool(self.statistics["diverging"].mean() > _MOST_DIVERGING)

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
                    arviz.rhat(draws if self.chains > 1 else _halves(draws[0])),
                    arviz.ess(draws, method="bulk"),
                    arviz.ess(draws, method="tail", prob=(0.05, 0.95)),
                ]
                for draws in map(self.by_chain, watched.T)
            ]
        return np.array(rows, dtype=float)


def _halves(chain: Floats) -> Floats:
    """A lone chain is compared with itself."""
    return chain[len(chain) % 2 :].reshape(2, -1)


def run_chains(
    density: PosteriorDensity,
    draws: int,
    chains: int,
    warmup: int,
    seed: int,
    target_accept: float,
    progress: bool,
) -> Draws:
    from tqdm.auto import tqdm  # type: ignore[import-untyped, unused-ignore]

    k, steps = density.n_cuts, chains * (warmup + draws)
    if not k:
        raise DataError(
            "No row is seen to outlast another's event, so the data say nothing about the "
            "coefficients and there is no curve to sample."
        )
    if steps * density.size > MAX_NUMBERS:
        raise DataError(
            f"{steps:,} draws, warm-up included, of {density.size:,} parameters are past the limit "
            f"of {MAX_NUMBERS:,} numbers. Round the outcome to fewer values, or take fewer draws."
        )
    nutpie, n_pilot = bayes_library("nutpie"), 2 * _PILOT * bool(density.n_columns)
    settings = {"seed": seed, "target_accept": target_accept}
    hidden = None if progress else True
    with tqdm(total=steps + n_pilot, desc="Sampling", unit="draw", disable=hidden) as bar:
        if n_pilot:
            model = _model(density, bar, hazards=True)
            pilot = _sample(nutpie, model, draws=_PILOT, tune=_PILOT, chains=1, **settings)
            density.adapt(pilot.posterior["theta"].to_numpy()[0])
        cores = min(chains, threads.thread_count()) if density.n_terms >= _THREADS_FROM else 1
        model = _model(density, bar, hazards=False)
        trace = _sample(
            nutpie, model, draws=draws, tune=warmup, chains=chains, cores=cores, **settings
        )
    theta = trace.posterior["theta"].to_numpy().reshape(chains * draws, density.size)
    statistics = {new: trace.sample_stats[old].to_numpy() for old, new in _STATISTICS.items()}
    slopes = theta[:, k:] @ density.to_slopes.T
    return Draws(
        density, read_only(theta[:, :k]), read_only(slopes), statistics, chains, seed, target_accept
    )


def _model(density: PosteriorDensity, bar: Any, hazards: bool) -> Any:
    """A draw is recorded as the intercepts, or the cells' hazards, and then the slopes."""

    def make_recorder(*_: int) -> Callable[[Floats], dict[str, Floats]]:
        kernel = density.kernel()

        def record(position: Floats) -> dict[str, Floats]:
            theta = position.copy()
            kernel.fill_cells(position, theta[: density.n_cuts], hazards)
            bar.update()
            return {"theta": theta}

        return record

    return bayes_library("nutpie.compiled_pyfunc").from_pyfunc(
        density.size,
        density.kernel,
        make_recorder,
        [np.dtype(float)],
        [(density.size,)],
        ["theta"],
        make_initial_point_fn=density.start,
    )


def _sample(nutpie: Any, model: Any, **settings: Any) -> Any:
    # Left to block, nutpie would answer an interrupt with unfinished chains.
    sampler = nutpie.sample(
        model, save_warmup=False, progress_bar=False, blocking=False, **settings
    )
    try:
        return sampler.wait()
    except KeyboardInterrupt:
        sampler.cancel()
        raise
    except RuntimeError as error:
        raise ConvergenceError(
            f"The sampler stopped: {str(error).splitlines()[0]}. Look for extreme values in the "
            "offset, the weights and the prior, or try another link."
        ) from error

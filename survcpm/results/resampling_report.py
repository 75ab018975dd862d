"""How a run of resamples is checked beforehand, and described afterwards."""

from collections import Counter
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from survcpm.errors import ConvergenceError, DataError, ResamplingWarning, warn
from survcpm.inference.resamples import Failure, Resampler
from survcpm.inputs.messages import name_values
from survcpm.results.fitted import Fitted

MAX_RESAMPLES = 1_000_000


def resampler_of(fitted: Fitted, subject: str) -> Resampler:
    """Refuse a fit whose resamples would not vary as new samples do."""
    fitted.refuse_random(subject)
    estimate, description = fitted.estimate, fitted.description
    if description.has_entry and estimate.clusters is None:
        raise DataError(
            f"{subject} draws whole subjects, and {description.outcome_text} may have several rows "
            "for each. Fit with cluster= naming the subject's identifier, even if each has one row."
        )
    if estimate.solution.separation is not None:
        infinite = fitted.names[~np.isfinite(fitted.coefficients)].tolist()
        raise DataError(
            f"{subject} needs finite estimates, and there is none for {name_values(infinite, 12)}: "
            "no resample would have one either. Merge sparse levels, or pass penalty=sc.Firth() "
            "and take limits from conf_int(method='profile')."
        )
    return Resampler.of(estimate)


def check_run(n: Any, seed: Any, n_jobs: Any) -> int:
    """Returns the seed: a fresh one for None."""
    if not _is_whole(n) or not 2 <= n <= MAX_RESAMPLES:
        raise ValueError(f"n={n!r} must be a whole number of resamples, 2 to {MAX_RESAMPLES:,}.")
    if n_jobs is not None and not (_is_whole(n_jobs) and n_jobs):
        raise ValueError(f"n_jobs={n_jobs!r} must be a number of processes, or -1 for every core.")
    if seed is None:
        return int(np.random.default_rng().integers(2**63))
    if not _is_whole(seed) or seed < 0:
        raise ValueError(f"seed={seed!r} must be a whole number from 0 up, or None for a new one.")
    return int(seed)


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


@dataclass(frozen=True)
class Run:
    """`drawn` says in words what each resample drew."""

    n: int
    seed: int
    drawn: str
    failed: Counter[Failure]

    @classmethod
    def of(
        cls, fitted: Fitted, resampler: Resampler, n: int, seed: int, failed: Counter[Failure]
    ) -> "Run":
        units = {
            "row": "rows",
            "copy": "rows (a weight counts as so many)",
            "cluster": f"clusters of {fitted.model.cluster}",
            "stratum": f"strata of {fitted.model.strata}",
        }[resampler.by]
        return cls(int(n), seed, f"{resampler.n_units:,} {units}", failed)

    @property
    def failures(self) -> dict[str, int]:
        return {failure.value: self.failed[failure] for failure in Failure if self.failed[failure]}

    def __str__(self) -> str:
        return f"{self.n:,}, each of {self.drawn}; seed {self.seed}"

    def failure_text(self) -> str:
        reasons = "; ".join(f"in {count:,} {reason}" for reason, count in self.failures.items())
        return f"{self.failed.total():,} of {self.n:,}" + (f": {reasons}" if reasons else "")

    def report(self, n_used: int, treatment: str) -> None:
        """Warn of any failures. When most are lost, the rest are no sample of the data."""
        if not self.failed:
            return
        text = f"Resamples failed, {self.failure_text()}."
        advice = "Merge sparse levels, use fewer terms, or pass penalty=sc.Ridge(lam)."
        if n_used < max(self.n / 2, 2):
            raise ConvergenceError(f"{text} Those left would mislead. {advice}")
        warn(f"{text} {treatment} {advice}", ResamplingWarning)

"""What every simulation shares: seeded replications, rates with their error, and a table.

    covered = replicate(lambda rng: [low < truth < high, ...], seed=1)
    print(markdown_table(["Interval", "Covers"], [["Wald", rate(covered[:, 0])]]))

SURVCPM_REPLICATIONS lowers the number of replications, for a trial run. SURVCPM_JOBS sets the
number of processes, -1 for every core; the results do not depend on it.
"""

import os
from dataclasses import dataclass

import numpy as np

from survcpm.inference.repeats import repeat
from validation.markdown import markdown_table

__all__ = ["Rate", "markdown_table", "rate", "replicate"]


def replicate(once, replications=2000, *, seed):
    """Stack the results of once(rng). Each replication has its own stream, so any can be rerun."""
    count = min(replications, int(os.environ.get("SURVCPM_REPLICATIONS", replications)))
    n_jobs = int(os.environ["SURVCPM_JOBS"]) if os.environ.get("SURVCPM_JOBS") else None
    return np.array(repeat(once, count, seed=seed, n_jobs=n_jobs, label="simulate"))


@dataclass(frozen=True)
class Rate:
    """A share of replications. It prints as a percentage ± one Monte Carlo standard error."""

    share: float
    replications: int

    @property
    def error(self):
        return (self.share * (1 - self.share) / self.replications) ** 0.5

    def __str__(self):
        return f"{100 * self.share:.1f}% ± {100 * self.error:.1f}"


def rate(happened):
    """The share of true values. A NaN is refused: the simulation must say how it counts."""
    happened = np.asarray(happened, dtype=float)
    if not np.isin(happened, (0, 1)).all():
        raise ValueError("A rate needs true or false for every replication.")
    return Rate(float(happened.mean()), len(happened))

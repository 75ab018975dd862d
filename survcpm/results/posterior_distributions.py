"""The `Distributions` of a posterior, whose comparisons also give a probability of benefit."""

from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.inference import probabilities
from survcpm.inference.curves import Curves
from survcpm.inference.reading import Readout
from survcpm.results.distributions import Distributions, Options


class PosteriorDistributions(Distributions):
    """Each readout is taken of every draw's curves.

    `estimate` is the posterior mean, but the median for quantiles and ratios; `se` is the
    posterior standard deviation; the limits have equal tails. With `versus`, `p_above` and
    `p_below` are the probabilities that the group's value is above and below the reference's,
    and `p` is twice the smaller tail. `p_benefit` is whichever of the two means a better
    outcome, when `Posterior.benefit` says which way that is.
    """

    def __init__(self, *arguments: Any, benefit: str | None, group_name: str | None = None) -> None:
        super().__init__(*arguments, group_name=group_name)
        self._benefit = benefit

    def _read(
        self, readout: Readout, at: Any, options: Options, curves: Curves | None = None
    ) -> pd.DataFrame:
        frame = super()._read(readout, at, options, curves)
        if options.get("versus") is None or isinstance(readout, probabilities.Probability):
            return frame
        falls = isinstance(readout, probabilities.Cdf | probabilities.CumulativeHazard)
        return with_benefit(frame, self._benefit, rises_with_outcome=not falls)

    @staticmethod
    def _frame(values: Floats, groups: pd.Index, at: Any, n_columns: int) -> pd.DataFrame:
        frame = Distributions._frame(values, groups, at, n_columns)
        if "p" in frame:
            chances = values[5:].reshape(2, -1) if len(values) > 5 else (np.nan, np.nan)
            frame["p_above"], frame["p_below"] = chances
        return frame


def with_benefit(
    frame: pd.DataFrame, benefit: str | None, rises_with_outcome: bool
) -> pd.DataFrame:
    if benefit is not None:
        above = rises_with_outcome == (benefit == "higher")
        frame["p_benefit"] = frame["p_above" if above else "p_below"]
        frame.attrs["benefit"] = benefit
    return frame

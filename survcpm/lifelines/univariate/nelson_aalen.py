"""NelsonAalenFitter."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.inference.hazard_estimates import hazard_limits, hazard_steps, smooth_steps
from survcpm.lifelines.checks import as_numbers, warn_if_fractional
from survcpm.lifelines.drawing import draw_estimate
from survcpm.lifelines.event_counts import EventCounts
from survcpm.lifelines.univariate import native
from survcpm.lifelines.univariate.fitter import ROBUST_ADVICE, UnivariateFitter
from survcpm.results.distributions import Distributions


class NelsonAalenFitter(UnivariateFitter):
    """The Nelson-Aalen estimate of the cumulative hazard, with limits on the log scale.

    Parameters
    ----------
    nelson_aalen_smoothing
        Take tied events in turn, so that two among three add 1/3 + 1/2 and not 2/3.
    """

    _estimate_name = "cumulative_hazard_"

    def __init__(
        self, alpha: float = 0.05, nelson_aalen_smoothing: bool = True, *, label: Any = None
    ) -> None:
        super().__init__(alpha, label)
        self.nelson_aalen_smoothing = nelson_aalen_smoothing

    def fit(
        self,
        durations: Any,
        event_observed: Any = None,
        timeline: Any = None,
        entry: Any = None,
        label: Any = None,
        alpha: float | None = None,
        ci_labels: Any = None,
        weights: Any = None,
        fit_options: Any = None,
    ) -> Self:
        """Fit right-censored durations; the arguments are those of `KaplanMeierFitter.fit`."""
        counts = EventCounts.read(durations, event_observed, entry, weights)
        counts.refuse_unseen_events(durations)
        warn_if_fractional(counts.weights, ROBUST_ADVICE)
        self._start(timeline, label, alpha, ci_labels, "NA_estimate")
        self._keep_counts(counts)
        self.ci_labels, self._split_ties = list(self._ci_labels), self.nelson_aalen_smoothing
        return self

    @cached_property
    def native_(self) -> Distributions:
        """survcpm's own `Distributions`, whose `cumulative_hazard` does not split ties."""
        return native.product_limit(self._counts)

    @cached_property
    def _sums(self) -> list[Floats]:
        """The cumulative hazard and its variance."""
        steps = hazard_steps(self._counts.table, self._split_ties)
        return [self._on_timeline(self._counts.lay_out(part.cumsum())) for part in steps]

    @cached_property
    def _values(self) -> Floats:
        return self._sums[0]

    @cached_property
    def cumulative_hazard_(self) -> pd.DataFrame:
        """H(t) on `timeline`."""
        return self._curve_frame(self._values)

    @cached_property
    def confidence_interval_(self) -> pd.DataFrame:
        """The pointwise limits of H(t)."""
        return self._limits_frame(*hazard_limits(self._values, self._sums[1], self._alpha))

    @cached_property
    def confidence_interval_cumulative_hazard_(self) -> pd.DataFrame:
        """The same as `confidence_interval_`."""
        return self.confidence_interval_

    def _smooth(self, bandwidth: float, power: int) -> Floats:
        steps = np.diff(np.nan_to_num(self._sums[power - 1]), prepend=0.0)
        return smooth_steps(self.timeline, steps, bandwidth, power)

    def smoothed_hazard_(self, bandwidth: float) -> pd.DataFrame:
        """The hazard, from the steps within `bandwidth` of each time (Epanechnikov's kernel)."""
        return self._frame((f"differenced-{self._column}",), [self._smooth(bandwidth, 1)])

    def smoothed_hazard_confidence_intervals_(
        self, bandwidth: float, hazard_: Any = None
    ) -> pd.DataFrame:
        """The pointwise limits of the smoothed hazard, which `hazard_` may supply."""
        if hazard_ is None:
            hazard_ = self._smooth(bandwidth, 1)
        hazard = as_numbers(hazard_, "hazard_", len(self.timeline))
        return self._limits_frame(*hazard_limits(hazard, self._smooth(bandwidth, 2), self._alpha))

    def plot_hazard(self, bandwidth: float | None = None, **style: Any) -> Any:
        """Draw the smoothed hazard; the keywords are those of `plot`."""
        if bandwidth is None:
            raise ValueError("plot_hazard needs a bandwidth, as in plot_hazard(bandwidth=1.0).")
        limits = self.smoothed_hazard_confidence_intervals_(bandwidth)
        return draw_estimate(self, self.smoothed_hazard_(bandwidth), limits, **style)

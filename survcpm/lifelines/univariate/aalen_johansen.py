"""AalenJohansenFitter."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.inference.incidence import AalenJohansen
from survcpm.inference.one_curve import IncidenceCurve
from survcpm.lifelines.checks import as_numbers, check_aligned, warn_if_fractional
from survcpm.lifelines.event_counts import COLUMNS, EventCounts
from survcpm.lifelines.univariate import native
from survcpm.lifelines.univariate.fitter import ROBUST_ADVICE, UnivariateFitter
from survcpm.results.distributions import Distributions


class AalenJohansenFitter(UnivariateFitter):
    """The cumulative incidence of one cause among competing risks.

    Parameters
    ----------
    jitter_level, seed
        Have no effect: tied times are handled exactly, and never jittered.
    calculate_variance
        If False, `variance_` and the limits are None.
    """

    _estimate_name = "cumulative_density_"
    _index_name = "event_at"

    def __init__(
        self,
        jitter_level: float = 1e-4,
        seed: Any = None,
        alpha: float = 0.05,
        calculate_variance: bool = True,
        *,
        label: Any = None,
    ) -> None:
        super().__init__(alpha, label)
        self._calculate_variance = calculate_variance

    def fit(
        self,
        durations: Any,
        event_observed: Any,
        event_of_interest: int,
        timeline: Any = None,
        entry: Any = None,
        label: Any = None,
        alpha: float | None = None,
        ci_labels: Any = None,
        weights: Any = None,
    ) -> Self:
        """Fit durations whose `event_observed` is 0 for censoring, and otherwise the cause's code.

        The other arguments are those of `KaplanMeierFitter.fit`.
        """
        check_aligned(
            durations=durations, event_observed=event_observed, entry=entry, weights=weights
        )
        codes, cause = as_numbers(event_observed, "event_observed"), float(event_of_interest)
        if cause == 0 or not cause.is_integer():
            raise ValueError(
                f"event_of_interest={event_of_interest!r} must be the whole number that codes a "
                "cause; 0 is censoring."
            )
        counts = EventCounts.read(durations, codes != 0, entry, weights)
        counts.refuse_unseen_events(durations)
        counts.check_gaps()
        warn_if_fractional(counts.weights, ROBUST_ADVICE)
        self._start(timeline, label, alpha, ci_labels, "AJ_estimate")
        self._keep_counts(counts)
        self._codes, self._cause = codes, int(cause)
        self.event_observed = (codes == cause).astype(np.int64)
        self.label_cmprisk, self._column = f"observed_{self._cause}", f"CIF_{self._cause}"
        return self

    def __repr__(self) -> str:
        return f"<lifelines.{type(self).__name__}>"

    @cached_property
    def native_(self) -> Distributions:
        """survcpm's own `Distributions` for this cause, whose `cdf` is the incidence."""
        return native.incidence(self._counts, self._codes, self._cause)

    @cached_property
    def _incidence(self) -> IncidenceCurve:
        table = self._counts.unbroken
        of_cause = (self._codes == self._cause).take(table.timeline.order)
        return IncidenceCurve(AalenJohansen(table, of_cause))

    @cached_property
    def _values(self) -> Floats:
        return self._on_timeline(self._incidence.incidence(self._counts.times))

    @cached_property
    def event_table(self) -> pd.DataFrame:
        """The event table of all causes, with a column for the cause of interest."""
        counts = self._counts
        own = counts.lay_out(counts.table.count(self._incidence.curves.of_cause))
        names = [*COLUMNS[:2], self.label_cmprisk, *COLUMNS[2:]]
        return counts.frame(np.insert(counts.columns, 2, own, axis=0), names)

    @cached_property
    def cumulative_density_(self) -> pd.DataFrame:
        """The probability of an event of this cause by each time of `timeline`."""
        return self._curve_frame(self._values)

    @cached_property
    def variance_(self) -> pd.Series | None:
        """The variance of the incidence."""
        if not self._calculate_variance:
            return None
        index = pd.Index(self.timeline, name=self._index_name)
        return pd.Series(self._incidence.variance(self.timeline), index, name="variance", copy=True)

    @cached_property
    def confidence_interval_(self) -> pd.DataFrame | None:
        """Pointwise limits on the log(-log) scale; NaN before the cause's first event."""
        if not self._calculate_variance:
            return None
        lower, upper = self._incidence.limits(self.timeline, self._alpha)
        return self._limits_frame(lower, upper, self._index_name)

    @cached_property
    def confidence_interval_cumulative_density_(self) -> pd.DataFrame | None:
        """The same as `confidence_interval_`."""
        return self.confidence_interval_

    def _series(self, values: Floats, times: Any, label: Any) -> pd.Series:
        return super()._series(values, times, self._column if label is None else label)

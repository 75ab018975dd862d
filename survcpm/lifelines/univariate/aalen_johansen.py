"""AalenJohansenFitter."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.inference.incidence import AalenJohansen
from survcpm.inference.wald import root
from survcpm.lifelines.checks import as_numbers, check_aligned, warn_if_fractional
from survcpm.lifelines.event_counts import COLUMNS, EventCounts
from survcpm.lifelines.univariate.fitter import UnivariateFitter
from survcpm.lifelines.univariate.kaplan_meier import ONLY_GROUP, ROBUST_ADVICE, check_gaps
from survcpm.models.competing import cumulative_incidence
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
        check_gaps(counts)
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
        formula, data, weights = self._counts.native_call(self._codes)
        return cumulative_incidence(formula, data, weights=weights)[self._cause]

    @cached_property
    def _curves(self) -> AalenJohansen:
        table = self._counts.unbroken
        return AalenJohansen(table, (self._codes == self._cause).take(table.timeline.order))

    @cached_property
    def _values(self) -> Floats:
        return self._on_timeline(self._curves.cdf(ONLY_GROUP, self._counts.times[None, :])[0])

    @cached_property
    def event_table(self) -> pd.DataFrame:
        """The event table of all causes, with a column for the cause of interest."""
        counts = self._counts
        own = counts.lay_out(counts.table.count(self._curves.of_cause))
        names = [*COLUMNS[:2], self.label_cmprisk, *COLUMNS[2:]]
        return counts.frame(np.insert(counts.columns, 2, own, axis=0), names)

    @cached_property
    def cumulative_density_(self) -> pd.DataFrame:
        """The probability of an event of this cause by each time of `timeline`."""
        return self._curve_frame(self._values)

    @cached_property
    def _variances(self) -> Floats:
        at = self.timeline[None, :]
        return np.maximum(self._curves.covariance(ONLY_GROUP, at, ONLY_GROUP, at)[0], 0.0)

    @cached_property
    def variance_(self) -> pd.Series | None:
        """The variance of the incidence."""
        if not self._calculate_variance:
            return None
        index = pd.Index(self.timeline, name=self._index_name)
        return pd.Series(self._variances, index, name="variance", copy=True)

    @cached_property
    def confidence_interval_(self) -> pd.DataFrame | None:
        """Pointwise limits on the log(-log) scale; NaN before the cause's first event."""
        if not self._calculate_variance:
            return None
        incidence, alpha = self._values, min(self._alpha, 1 - 1e-16)
        with np.errstate(all="ignore"):
            _, low, high = self._curves.limits(
                1 - incidence, incidence, root(self._variances), alpha
            )
        lower, upper = (np.where(incidence > 0, 1 - limit, np.nan) for limit in (high, low))
        return self._limits_frame(lower, upper, self._index_name)

    @cached_property
    def confidence_interval_cumulative_density_(self) -> pd.DataFrame | None:
        """The same as `confidence_interval_`."""
        return self.confidence_interval_

    def _series(self, values: Floats, times: Any, label: Any) -> pd.Series:
        return super()._series(values, times, self._column if label is None else label)

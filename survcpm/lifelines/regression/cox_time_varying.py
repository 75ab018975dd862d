"""`CoxTimeVaryingFitter`."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.errors import warn
from survcpm.inputs.timeline import rank_values, same_value
from survcpm.lifelines.checks import as_events, as_numbers, rows_of
from survcpm.lifelines.exceptions import ConvergenceWarning
from survcpm.lifelines.printing import Facts
from survcpm.lifelines.regression.arguments import Options
from survcpm.lifelines.regression.cox_base import CoxFitter
from survcpm.lifelines.regression.data import Roles
from survcpm.lifelines.regression.fitter import quoted
from survcpm.lifelines.regression.terms import column, complete_column
from survcpm.lifelines.statistical_result import StatisticalResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class CoxTimeVaryingFitter(CoxFitter):
    """Cox's model for rows that each cover (start, stop]. The arguments are `CoxPHFitter`'s."""

    _width = 18

    def __init__(
        self, alpha: float = 0.05, penalizer: Any = 0.0, l1_ratio: float = 0.0, strata: Any = None
    ) -> None:
        super().__init__(alpha, penalizer, l1_ratio, None)
        self.strata = strata

    def fit(
        self,
        df: pd.DataFrame,
        event_col: Any,
        start_col: Any = "start",
        stop_col: Any = "stop",
        weights_col: Any = None,
        id_col: Any = None,
        show_progress: bool = False,
        robust: bool = False,
        strata: Any = None,
        initial_point: Any = None,
        formula: str | None = None,
        fit_options: dict[str, Any] | None = None,
    ) -> Self:
        """Fit to `formula`, or else to every column that no argument names.

        `robust` errors treat the rows with one value of `id_col` as one subject.
        """
        if robust and id_col is None:
            raise ValueError("robust=True needs id_col, to know which rows belong to one subject.")
        df = _with_length(df, start_col, stop_col, event_col)
        roles = Roles(stop_col, event_col, start_col, weights_col, id_col if robust else None)
        ids = df.index if id_col is None else pd.Index(complete_column(df, id_col), copy=True)
        options = Options(robust, show_progress, fit_options)
        self._fit_cox(df, roles.read(df), formula, strata, options, id_col)
        self.event_col, self.start_col, self.stop_col = event_col, start_col, stop_col
        self.weights_col, self.id_col, self._subjects = weights_col, id_col, ids
        return self

    def __repr__(self) -> str:
        name = f"lifelines.{type(self).__name__}"
        if not hasattr(self, "_record"):
            return f"<{name}>"
        return (
            f"<{name}: fitted with {self._n_examples} periods, {self._n_unique} subjects, "
            f"{self._record.observed.event.sum()} events>"
        )

    @cached_property
    def event_observed(self) -> "pd.Series[bool]":
        events = self._record.observed.event
        return self._by_stratum(pd.Series(events, self._ids, name=self.event_col, copy=True))

    @cached_property
    def weights(self) -> "pd.Series[float]":
        counts = self._record.observed.counts
        return self._by_stratum(pd.Series(counts, self._ids, name="__weights", copy=True))

    @cached_property
    def start_stop_and_events(self) -> pd.DataFrame:
        observed = self._record.observed
        columns = {"event": observed.event, "start": observed.entry, "stop": observed.time}
        return self._by_stratum(pd.DataFrame(columns, self._ids))

    @property
    def params_(self) -> "pd.Series[float]":
        return self._series(self._coefficients[0], None)

    @property
    def variance_matrix_(self) -> pd.DataFrame:
        """As in lifelines, its columns are numbered."""
        return pd.DataFrame(self._model_covariance, self._index.view(), copy=True)

    @cached_property
    def baseline_cumulative_hazard_(self) -> pd.DataFrame:
        return self._baseline_frame(self._baselines, "baseline hazard")

    def plot(self, columns: Any = None, ax: "Axes | None" = None, **style: Any) -> "Axes":
        """A forest plot of the coefficients."""
        return self._forest(columns, False, ax, style)

    def _log_partial_hazard(self, X: Any) -> tuple[Floats, pd.Index]:
        values = super()._log_partial_hazard(X)[0]
        return values, pd.RangeIndex(len(values))

    @cached_property
    def _n_unique(self) -> int:
        return self._subjects.nunique()

    @cached_property
    def _ids(self) -> pd.Index:
        """Each row's strata and subject."""
        record = self._record
        if not record.terms.strata:
            return self._subjects
        timeline = record.rows.timeline
        codes = timeline.row_strata()[np.argsort(timeline.order)]
        strata = pd.Index(record.terms.stratum_labels(record.fitted.encoder))[codes]
        levels = [strata.get_level_values(j) for j in range(strata.nlevels)]
        names = [*record.terms.strata, self.id_col]
        return pd.MultiIndex.from_arrays([*levels, self._subjects], names=names)

    @cached_property
    def _knots(self) -> Floats:
        observed = self._record.observed
        return rank_values(observed.time[observed.event])[2]

    def _by_stratum(self, table: Any) -> Any:
        return table.sort_index(kind="stable") if self._record.terms.strata else table

    def _facts(self, decimals: int) -> Facts:
        return [
            ("event col", quoted(self.event_col)),
            ("weights col", quoted(self.weights_col)),
            ("penalizer", np.any(self.penalizer) and str(self.penalizer)),
            ("robust variance", self.robust),
            ("strata", self.strata),
            ("number of subjects", self._n_unique),
            ("number of periods", self._n_examples),
            ("number of events", self._record.observed.event.sum()),
            ("partial log-likelihood", f"{self.log_likelihood_:.{decimals}f}"),
        ]

    def _measures(self) -> Facts:
        return [("Partial AIC", self.AIC_partial_)]

    def _ratio_result(
        self, p: float, statistic: float, title: str, notes: Any
    ) -> StatisticalResult:
        return StatisticalResult(p, statistic, title, **notes)


def _with_length(df: pd.DataFrame, start_col: Any, stop_col: Any, event_col: Any) -> pd.DataFrame:
    """Leave out the rows that end where they start, which are never at risk."""
    start, stop = (as_numbers(column(df, c), f"Column {c!r}") for c in (start_col, stop_col))
    empty = same_value(start, stop)
    if (backwards := (stop < start) & ~empty).any():
        raise ValueError(
            f"In {rows_of(df, backwards)}, {stop_col!r} is less than {start_col!r}. "
            "Correct or drop these rows."
        )
    if not empty.any():
        return df
    lost = empty & as_events(column(df, event_col), f"Column {event_col!r}", len(df))
    fix = "Add a small amount to their stop times, so that they count."
    if (at_entry := lost & (stop == 0)).any():
        raise ValueError(f"The subjects in {rows_of(df, at_entry)} die on the day of entry. {fix}")
    if lost.any():
        warn(
            f"There are {rows_of(df, lost)} with start and stop equal and a death event. They are "
            f"never at risk, so these events are left out. {fix}",
            ConvergenceWarning,
        )
    if (at_zero := empty & (stop == 0)).any():
        message = f"Start and stop are both 0 in {rows_of(df, at_zero)}, which are safely dropped."
        warn(message, RuntimeWarning)
    return df[~empty]

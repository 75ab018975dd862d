"""`CoxPHFitter`."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
import pandas as pd

from survcpm.arrays import Ints
from survcpm.inference.concordance import fitted_concordance
from survcpm.inference.held_out import held_out_partial_likelihood
from survcpm.inputs.timeline import make_timeline
from survcpm.lifelines.checks import not_offered
from survcpm.lifelines.exceptions import StatError
from survcpm.lifelines.printing import Facts
from survcpm.lifelines.regression import cox_checks
from survcpm.lifelines.regression.arguments import (
    Options,
    read_times,
)
from survcpm.lifelines.regression.cox_predictions import SMOOTH_BASELINES, CoxPredictions
from survcpm.lifelines.regression.data import Roles
from survcpm.lifelines.regression.fitter import quoted
from survcpm.lifelines.statistical_result import StatisticalResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class CoxPHFitter(CoxPredictions):
    """Cox's proportional hazards model, with Efron's ties and Breslow's baseline.

    Parameters
    ----------
    penalizer
        A number, or one for each coefficient. The log-likelihood loses n × penalizer ×
        `l1_ratio |z| + (1 - l1_ratio) z² / 2`, where z is a coefficient times its column's SD.
    strata
        A column or a list of them, within whose values the baseline is separate.
    """

    def __init__(
        self,
        baseline_estimation_method: str = "breslow",
        penalizer: Any = 0.0,
        strata: Any = None,
        l1_ratio: float = 0.0,
        n_baseline_knots: int | None = None,
        knots: Any = None,
        breakpoints: Any = None,
        *,
        alpha: float = 0.05,
        label: str | None = None,
    ) -> None:
        if baseline_estimation_method in ("spline", "piecewise"):
            raise not_offered(
                f"a {baseline_estimation_method} baseline in CoxPHFitter", SMOOTH_BASELINES
            )
        if baseline_estimation_method != "breslow":
            raise ValueError(
                f"baseline_estimation_method={baseline_estimation_method!r} is unknown."
            )
        if any(value is not None for value in (n_baseline_knots, knots, breakpoints)):
            raise not_offered("knots or breakpoints in CoxPHFitter", SMOOTH_BASELINES)
        super().__init__(alpha, penalizer, l1_ratio, label)
        self.baseline_estimation_method, self.strata = baseline_estimation_method, strata

    def fit(
        self,
        df: pd.DataFrame,
        duration_col: Any = None,
        event_col: Any = None,
        show_progress: bool = False,
        initial_point: Any = None,
        strata: Any = None,
        weights_col: Any = None,
        cluster_col: Any = None,
        robust: bool = False,
        batch_mode: bool | None = None,
        timeline: Any = None,
        formula: str | None = None,
        entry_col: Any = None,
        fit_options: dict[str, Any] | None = None,
    ) -> Self:
        """Fit to `formula`, or else to every column that no argument names.

        `timeline` gives the default times of predictions. `initial_point` and `batch_mode` only
        tune lifelines' search, and are not needed.
        """
        observed = Roles(duration_col, event_col, entry_col, weights_col, cluster_col).read(df)
        if timeline is not None:
            read_times(timeline)
        self._fit_cox(df, observed, formula, strata, Options(robust, show_progress, fit_options))
        self.duration_col, self.event_col, self.entry_col = duration_col, event_col, entry_col
        self.weights_col, self.cluster_col = weights_col, cluster_col
        self._timeline = copy(timeline)
        return self

    def fit_left_censoring(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise not_offered("left censoring in CoxPHFitter", SMOOTH_BASELINES)

    def fit_interval_censoring(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise not_offered("interval censoring in CoxPHFitter", SMOOTH_BASELINES)

    @cached_property
    def durations(self) -> "pd.Series[float]":
        """The training times, sorted by stratum, time and event, as are the next three."""
        return self._sorted(self._record.observed.time, self.duration_col)

    @cached_property
    def event_observed(self) -> "pd.Series[bool]":
        name = "E" if self.event_col is None else self.event_col
        return self._sorted(self._record.observed.event, name)

    @cached_property
    def weights(self) -> "pd.Series[float]":
        counts = self._record.observed.counts
        if self.weights_col is None:
            return self._sorted(counts, "weights")
        whole = self._record.terms.dtypes[self.weights_col].kind in "iu"
        return self._sorted(counts.astype(int) if whole else counts, self.weights_col)

    @cached_property
    def entries(self) -> "pd.Series[float] | None":
        entry = self._record.observed.entry
        return None if entry is None else self._sorted(entry, self.entry_col)

    @cached_property
    def concordance_index_(self) -> float:
        """Harrell's C within strata, allowing for entry and weights."""
        return np.float64(fitted_concordance(self._record.estimate, error=False).estimate)

    @property
    def AIC_(self) -> NoReturn:
        raise StatError("A partial likelihood has no AIC. Use `AIC_partial_`.")

    def score(self, df: pd.DataFrame, scoring_method: str = "log_likelihood") -> float:
        """The log partial likelihood of `df` for each row, or its concordance across strata."""
        observed, x = self._read_held_out(df, scoring_method)
        if scoring_method == "concordance_index":
            return self._concordance_of(observed, x)
        record, strata = self._record, None
        if record.terms.strata:  # A stratum needs no baseline here, so it may be a new one.
            bare = replace(record.terms, labels=(), written=None)
            groups = observed.sample(bare, bare.table(df), None).strata
            strata = groups.codes if groups else None
        timeline = make_timeline(observed.outcome(), strata)
        total = held_out_partial_likelihood(record.estimate, timeline, x, observed.weights)
        return np.float64(total / len(df))

    def compute_residuals(self, training_dataframe: pd.DataFrame, kind: str) -> pd.DataFrame:
        """Residuals of the training rows, sorted by stratum and time.

        `kind` is "martingale", "deviance", "score", "delta_beta", "schoenfeld" or
        "scaled_schoenfeld".
        """
        return cox_checks.residuals(self._on(training_dataframe), kind)

    def check_assumptions(
        self,
        training_df: pd.DataFrame,
        advice: bool = True,
        show_plots: bool = False,
        p_value_threshold: float = 0.01,
        plot_n_bootstraps: int = 15,
        columns: Any = None,
        raise_on_fail: bool = False,
    ) -> list[Any]:
        """Print the tests of proportional hazards; return a pair of Axes for each one plotted."""
        resamples = plot_n_bootstraps if show_plots else None
        return cox_checks.check_assumptions(
            self._on(training_df), advice, resamples, p_value_threshold, columns, raise_on_fail
        )

    def plot(
        self,
        columns: Any = None,
        hazard_ratios: bool = False,
        ax: "Axes | None" = None,
        **style: Any,
    ) -> "Axes":
        """A forest plot of the coefficients, or of the hazard ratios."""
        return self._forest(columns, hazard_ratios, ax, style)

    @cached_property
    def _shown_order(self) -> Ints:
        """The frame's rows by stratum and time, with the censored ones first among ties."""
        timeline = self._record.rows.timeline
        keys = 2 * timeline.low.astype(np.int64) + timeline.exact
        return timeline.order[np.argsort(keys, kind="stable")]

    def _sorted(self, values: Any, name: Any) -> "pd.Series[Any]":
        order = self._shown_order
        return pd.Series(values[order], self._record.observed.index[order], name=name, copy=False)

    def _on(self, df: pd.DataFrame) -> Self:
        """This fit, with its rows in the order and under the labels that `df` has them."""
        record = self._record
        own, observed = record.observed, record.observed.roles.read(df)
        rows = record.rows
        if observed.equals(own):
            x, order = self._encode(df)[0], rows.timeline.order
            if np.abs(x.take(order, axis=1) - rows.x).max(initial=0.0) < 1e-6:
                return self
        if len(df) == len(own.index):
            twin = self._refitted(df, observed)
            if np.allclose(twin._coefficients[0], self._coefficients[0], 1e-6, 0, equal_nan=True):
                return twin
        raise ValueError(
            "This is not the DataFrame that the model was fitted to. Pass the same rows and values."
        )

    def _facts(self, decimals: int) -> Facts:
        observed, penalised = self._record.observed, np.any(self.penalizer)
        return [
            ("duration col", quoted(self.duration_col)),
            ("event col", quoted(self.event_col)),
            ("weights col", quoted(self.weights_col)),
            ("entry col", quoted(self.entry_col)),
            ("cluster col", quoted(self.cluster_col)),
            ("penalizer", penalised and str(self.penalizer)),
            ("l1 ratio", penalised and str(self.l1_ratio)),
            ("robust variance", self._record.estimate.robust),
            ("strata", self.strata),
            ("baseline estimation", "breslow"),
            ("number of observations", f"{observed.counts.sum():g}"),
            ("number of events observed", f"{observed.counts @ observed.event:g}"),
            ("partial log-likelihood", f"{self.log_likelihood_:.{decimals}f}"),
        ]

    def _measures(self) -> Facts:
        return [("Concordance", self.concordance_index_), ("Partial AIC", self.AIC_partial_)]

    def _ratio_result(
        self, p: float, statistic: float, title: str, notes: Any
    ) -> StatisticalResult:
        return super()._ratio_result(p, statistic, title, dict(reversed(notes.items())))

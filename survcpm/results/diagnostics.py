"""The members of `Fit` that check the model against the fitted rows."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats, Ints
from survcpm.errors import DataError, warn
from survcpm.inference import residuals, schoenfeld
from survcpm.inference.parallelism import Trend
from survcpm.inputs.messages import name_values
from survcpm.results import diagnostic_plots, period_effects
from survcpm.results.diagnostic_limits import (
    choose_transform,
    need_covariates,
    need_event_values,
    need_plain_maximum,
    refuse_shrunk,
)
from survcpm.results.fitted import Fitted
from survcpm.results.frames import frame_of
from survcpm.results.hypotheses import tests_by_term

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BY_ROW = {
    "martingale": residuals.martingale,
    "deviance": residuals.deviance,
    "probability": residuals.probability,
}
_KINDS = (*_BY_ROW, "score", "dfbeta", "schoenfeld", "scaled_schoenfeld")


class DiagnosticMethods:
    _fitted: Fitted

    def check_parallelism(
        self, transform: str | None = None, *, robust: bool | None = None
    ) -> pd.DataFrame:
        """Test that each term has one effect along the whole outcome, and all of them (`total`).

        That is proportional hazards under `cox`, and proportional odds under the logit link. It
        is the score test for adding x·g(y): for a partial likelihood, R's ``cox.zph``.

        Parameters
        ----------
        transform : {"km", "rank", "identity", "log"}
            g, for a partial likelihood; the default is the Kaplan–Meier curve. A full likelihood
            uses its curve at the mean covariates or, if parametric, its own y or log y.
        robust
            Whether the score's variance is a sandwich. By default it is when the fit's errors
            are, unless ``cox.zph``, which never uses one, is valid all the same: with no weights
            and at most one event in each cluster. False reproduces it for any partial likelihood.

        Returns
        -------
        DataFrame
            `statistic` (a χ²), `df` and `p`, indexed by term.
        """
        fitted, estimate = self._fitted, self._fitted.estimate
        fitted.refuse_random("check_parallelism()")
        need_covariates(fitted, "check_parallelism()")
        need_event_values(fitted, "check_parallelism()")
        need_plain_maximum(fitted, "check_parallelism()")
        transform = choose_transform(fitted, transform)
        trend, terms = Trend.of(estimate.solution, transform), fitted.encoder.terms
        rows = estimate.solution.problem.rows
        clusters = estimate.clusters_of(rows)
        if robust is None:
            repeated = clusters is not None and np.bincount(clusters[rows.timeline.exact]).max() > 1
            needed = repeated or rows.weights is not None or not fitted.model.is_partial
            robust = estimate.robust and needed
        robust = bool(robust)
        groups = [*(term.columns for term in terms), range(rows.n_columns)]
        statistic, df = np.transpose(
            trend.tests(groups, trend.sandwich(clusters) if robust else None)
        )
        if robust and clusters is not None:
            statistic[df > clusters.max()] = np.nan
        names = (*(term.name for term in terms), "total")
        frame = tests_by_term(
            names, statistic, df, "sandwich score test" if robust else "score test"
        )
        frame.attrs |= {"transform": transform, "robust": robust}
        if np.count_nonzero(np.isnan(statistic)):
            untested = frame.index[np.isnan(statistic)].tolist()
            warn(
                f"The data hold no test of parallelism for {name_values(untested, 12)}: there are "
                "too few clusters, or too few events at which the rows at risk differ in it.",
                UserWarning,
            )
        return frame

    def residuals(self, kind: str = "martingale") -> "pd.Series[float] | pd.DataFrame":
        """Residuals of the rows used, in the data's order and with its labels.

        Parameters
        ----------
        kind
            "martingale", "deviance" and "probability" give a Series. "score" and "dfbeta" give a
            column for each coefficient. So do "schoenfeld" and "scaled_schoenfeld", for the rows
            with an event. As in R, only "dfbeta" is multiplied by the row's weight.
        """
        fitted, estimate = self._fitted, self._fitted.estimate
        fitted.refuse_random("residuals()")
        if kind not in _KINDS:
            raise ValueError(f"kind={kind!r} is not one of {name_values(_KINDS, 7)}.")
        if kind not in ("probability", "score", "dfbeta"):
            need_event_values(fitted, f"The {kind} residual")
        timeline, scales = estimate.solution.solved.rows.timeline, fitted.scaling.scales
        if kind in _BY_ROW:
            order, labels = _data_order(fitted, timeline.order)
            return pd.Series(_BY_ROW[kind](estimate)[order] + 0.0, labels, name=kind, copy=False)
        if kind == "score":
            return _by_coefficient(fitted, residuals.score(estimate), 1 / fitted.units)
        if kind == "dfbeta":
            return _by_coefficient(fitted, residuals.influence(estimate), fitted.units)
        if kind == "schoenfeld":
            return _by_coefficient(fitted, schoenfeld.schoenfeld(estimate), scales, events=True)
        need_plain_maximum(fitted, "The scaled Schoenfeld residual")
        scaled = schoenfeld.departures(estimate)[0]
        if fitted.model.link.name == "loglog":
            scaled += estimate.solution.slopes[:, None]
        return _by_coefficient(fitted, scaled, fitted.units, events=True)

    def effects_by_period(
        self,
        breaks: Any,
        terms: str | Sequence[str] | None = None,
        *,
        per: Mapping[str, float] | None = None,
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """Refit a proportional hazards model with separate hazard ratios in each period.

        Parameters
        ----------
        breaks
            The times at which periods end. An event at a break belongs to the earlier period.
        terms
            Those whose ratios may change; by default all. The others keep one ratio.
        per
            Units, as in `effects`.

        Returns
        -------
        DataFrame
            Indexed by term and period: `estimate`, `lower`, `upper`, `p`, the period's `events`,
            and `p_equal`, which tests one ratio for all periods: by likelihood ratio, or by
            Wald's test with sandwich errors.
        """
        fitted = self._fitted
        fitted.refuse_random("effects_by_period()")
        if fitted.model.link.name != "loglog":
            raise DataError(
                f"effects_by_period() gives hazard ratios, which the {fitted.model.link.name} link "
                "does not have. Fit with cox(), or with link='loglog'."
            )
        need_covariates(fitted, "effects_by_period()")
        need_event_values(fitted, "effects_by_period()")
        refuse_shrunk(fitted, "effects_by_period()")
        return period_effects.effects_by_period(fitted, breaks, terms, per, alpha)

    def plot_schoenfeld(
        self,
        term: str,
        *,
        transform: str | None = None,
        ax: "Axes | None" = None,
        alpha: float = 0.05,
        points: bool = True,
    ) -> "Axes":
        """Draw a term's or a coefficient's scaled Schoenfeld residuals, smoothed, with a band.

        The line follows the dashed one where the model holds. Time is spaced by `transform`; see
        `check_parallelism`. `points=False` leaves out the residuals, to show the line larger.
        """
        fitted = self._fitted
        fitted.refuse_random("plot_schoenfeld()")
        need_covariates(fitted, "plot_schoenfeld()")
        need_event_values(fitted, "plot_schoenfeld()")
        need_plain_maximum(fitted, "plot_schoenfeld()")
        return diagnostic_plots.plot_schoenfeld(fitted, term, transform, ax, alpha, points)

    def plot_parallelism(self, column: str, *, ax: "Axes | None" = None) -> "Axes":
        """Draw each group's Kaplan–Meier curve on the link's scale, where they should be parallel.

        `column` is one that the right side reads, strata included; a number with more than six
        values is cut at its quartiles. The curves are not adjusted for the other columns.
        """
        self._fitted.refuse_random("plot_parallelism()")
        need_event_values(self._fitted, "plot_parallelism()")
        return diagnostic_plots.plot_parallelism(self._fitted, column, ax)


def _data_order(fitted: Fitted, sources: Ints) -> tuple[Ints, pd.Index]:
    """The order that puts these rows of the sample as in the data, and then their labels."""
    places = np.full(fitted.description.nobs, -1)
    places[sources.astype(np.intp)] = np.arange(len(sources))
    labels = fitted.description.labels
    if len(sources) == len(places):
        return places, labels.view()
    present = (places >= 0).nonzero()[0]
    return places.take(present), labels.take(present)


def _by_coefficient(
    fitted: Fitted, values: Floats, units: Floats, *, events: bool = False
) -> pd.DataFrame:
    """A coefficient with no finite estimate gets NaN."""
    solution = fitted.estimate.solution
    timeline = solution.solved.rows.timeline
    order, labels = _data_order(
        fitted, timeline.order.compress(timeline.exact) if events else timeline.order
    )
    table = values.take(order, axis=1)
    if solution.separation is not None:
        kept, table = table, np.full((len(units), len(order)), np.nan)
        table[solution.columns] = kept
        table[~np.isfinite(solution.slopes)] = np.nan
    table *= units[:, None]
    table += 0.0  # No -0.0 is shown.
    return frame_of(fitted.names.view(), [table], labels)

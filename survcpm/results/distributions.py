"""`Distributions`: estimated distributions of the outcome, one for each group."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.errors import DataError, warn
from survcpm.inference import probabilities
from survcpm.inference.conditional import ConditionalCurves
from survcpm.inference.curves import Curves
from survcpm.inference.means import RestrictedMean
from survcpm.inference.pseudomedian import Pseudomedian
from survcpm.inference.quantiles import Quantile
from survcpm.inference.reading import Readout, read, read_against, warn_of_gaps
from survcpm.inference.regression_curves import CellCurves
from survcpm.inference.wald import critical_value
from survcpm.inputs.comparisons import find_versus
from survcpm.inputs.timeline import same_value
from survcpm.results.bounds import bounds_by_group
from survcpm.results.description import Description, to_numbers
from survcpm.results.frames import column_of, frame_of, index_of, tiled
from survcpm.results.life_table import cell_table, life_table, overview

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLUMNS = ("group", "at", "estimate", "se", "lower", "upper", "p")


class Options(TypedDict, total=False):
    """The keywords of every readout; see `Distributions`."""

    alpha: float
    intervals: bool
    versus: Any
    scale: Literal["difference", "ratio"]
    given: Any
    extend: bool


class Distributions:
    """Distributions of the outcome, from `kaplan_meier`, `ecdf`, `Fit.predict` and their like.

    Each readout takes a number or a list, and returns a frame of `group`, `at`, `estimate`,
    `se`, `lower` and `upper`, ordered by group and then by `at`. They share these keywords.

    alpha : float, default 0.05
        The limits cover 1 - alpha.
    intervals : bool, default True
        False skips the work, and leaves `se`, `lower` and `upper` NaN.
    versus : a group's label
        Give each other group's difference from this one, and `p`.
    scale : {"difference", "ratio"}
        How `versus` compares.
    given : a value of the outcome
        Condition on Y > given. Times keep their origin.
    extend : bool, default False
        Hold a curve level past a group's last time, when that time is censored. By default
        the curve is NaN there.
    """

    def __init__(
        self,
        curves: Curves,
        groups: Sequence[Any] | None,
        description: Description,
        title: str,
        log_likelihood: Callable[[], float],
        *,
        group_name: str | None = None,
        shown: str | None = None,
        start: float | None = None,
    ) -> None:
        """`groups` is None for row positions; `shown` is the readout that `plot` draws.

        `start` is the time before which rows that ended were left out.
        """
        self._start = start
        self._curves, self._description, self._title = curves, description, title
        self._log_likelihood, self._group_name = log_likelihood, group_name
        self._groups = pd.RangeIndex(curves.n_groups) if groups is None else groups
        self._shown = shown or ("cdf" if description.kind in ("observed", "assay") else "survival")

    @cached_property
    def groups(self) -> pd.Index:
        """The groups' labels, in order."""
        return index_of(self._groups, self._group_name)

    @property
    def llf(self) -> float:
        """The log-likelihood of the fit behind the curves."""
        return self._log_likelihood()

    @property
    def nobs(self) -> int:
        """The number of rows that the curves were estimated from."""
        return self._description.nobs

    @property
    def dropped(self) -> pd.Index:
        """The labels of the rows left out for a missing value."""
        return self._description.dropped

    def survival(self, t: Any, **options: Unpack[Options]) -> pd.DataFrame:
        """P(Y > t)."""
        return self._read_at(probabilities.Survival, t, options)

    def cdf(self, y: Any, **options: Unpack[Options]) -> pd.DataFrame:
        """P(Y ≤ y)."""
        return self._read_at(probabilities.Cdf, y, options)

    def exceedance(self, y: Any, **options: Unpack[Options]) -> pd.DataFrame:
        """P(Y ≥ y)."""
        return self._read_at(probabilities.Exceedance, y, options)

    def probability(self, y: Any = None, **options: Unpack[Options]) -> pd.DataFrame:
        """P(Y = y); by default at every value that has mass in some group.

        For an assay, the default has a row for "<0.5" just under 0.5, named in `bound`.
        """
        if y is not None:
            return self._read_at(probabilities.Probability, y, options)
        curves = self._curves
        steps = np.unique(np.concatenate([curves.axis(f[0]).steps for f in curves.families()]))
        y = self._description.from_axis(steps)
        frame = self._read_at(probabilities.Probability, y, options)
        if self._shows_bounds(options):
            frame["bound"] = bounds_by_group(curves, np.tile(steps, (curves.n_groups, 1)))
        return frame

    def cumulative_hazard(self, t: Any, **options: Unpack[Options]) -> pd.DataFrame:
        """Nelson–Aalen's estimate for `kaplan_meier`; -log P(Y > t) for a fit."""
        curves = self._curves.for_cumulative_hazard()
        return self._read_at(probabilities.CumulativeHazard, t, options, curves)

    def hazard(self, t: Any, **options: Unpack[Options]) -> pd.DataFrame:
        """The hazard rate, under a parametric baseline."""
        readout = probabilities.Hazard(self._description.in_order(t)[0])
        return self._read(readout, readout.at, options)

    def quantile(self, q: Any, **options: Unpack[Options]) -> pd.DataFrame:
        """The least y with P(Y ≤ y) ≥ q; NaN where the curve does not get there.

        Where the curve is flat at exactly q, this is the middle of the flat (for levels that are
        not numbers, its start). The limits are where the pointwise band reaches q.

        For an assay, a quantile or limit beyond a detection limit is NaN, and the added column
        `bound` holds what is known of the quantile, such as "<0.5".
        """
        levelled = self._description.levels is not None
        readout = Quantile(np.sort(to_numbers(q, "q")), midpoint=not levelled)
        if options.get("versus") is not None:
            self._need_numbers("A difference of quantiles")
        frame = self._read(readout, readout.at, options)
        if self._shows_bounds(options):
            curves = self._given(self._curves, options)
            steps = read(curves, Quantile(readout.at, cells=True), None)[0]
            frame["bound"] = bounds_by_group(curves, steps)
        for column in ("estimate", "lower", "upper") if levelled else ():
            frame[column] = self._description.from_axis(frame[column].to_numpy())
        return frame

    def median(self, **options: Unpack[Options]) -> pd.DataFrame:
        """`quantile(0.5)`."""
        return self.quantile(0.5, **options)

    def mean(self, **options: Unpack[Options]) -> pd.DataFrame:
        """E Y. It is refused when some of the mass lies beyond the last value: use `rmst`."""
        if self._description.levels != (False, True):
            self._need_numbers("The mean")
        return self._read(RestrictedMean(np.array([np.inf])), np.array([np.nan]), options)

    def rmst(self, tau: Any, **options: Unpack[Options]) -> pd.DataFrame:
        """E min(Y, tau): the restricted mean, or the area under the survival curve up to tau."""
        self._need_numbers("The restricted mean")
        origin = 0.0 if self._description.kind == "survival" else -np.inf
        readout = RestrictedMean(
            self._description.in_order(tau)[0], origin, options.get("extend", False)
        )
        if (readout.at < origin).any():
            raise DataError(f"tau={readout.at[0]:g} is negative, but times start at 0.")
        return self._read(readout, readout.at, options)

    def pseudomedian(self, **options: Unpack[Options]) -> pd.DataFrame:
        """The median of the mean of two independent draws of Y."""
        self._need_numbers("The pseudomedian")
        return self._read(Pseudomedian(), Pseudomedian.at, options)

    def at_risk(self, t: Any) -> pd.DataFrame:
        """In `estimate`, the weighted number still under observation at t, events at t included.

        For a prediction, these are the fitted rows of the same stratum. Before `start=` it is NaN.
        """
        at, shown = self._description.in_order(t)
        counts = np.empty((1, len(self.groups), len(at)))
        for family in self._curves.families():
            if (found := self._curves.counts(family[0])) is None:
                raise DataError("These curves have no numbers at risk: use kaplan_meier for those.")
            counts[0, family] = found[0].at_risk(found[1], at)
        if self._start is not None:
            counts[..., (at < self._start) & ~same_value(at, self._start)] = np.nan
        return self._frame(counts, self.groups, shown, 4)

    def table(self, *, alpha: float = 0.05, intervals: bool = True) -> pd.DataFrame:
        """The life table: P(Y > at) and its limits at each value seen, with the counts there.

        For `turnbull`: the cells from `low` to `high`, the `mass` of each, and P(Y > high).
        """
        level = alpha if intervals else None
        if isinstance(self._curves, CellCurves):
            return cell_table(self._curves, self.groups, level)
        return life_table(self._curves, self.groups, self._description, level)

    def plot(
        self,
        kind: str | None = None,
        *,
        ax: "Axes | None" = None,
        alpha: float = 0.05,
        intervals: bool = True,
        at_risk: bool | None = None,
        censored: bool = True,
        xlim: tuple[float | None, float | None] | None = None,
    ) -> "Axes":
        """Draw the curves with their bands, and return the Matplotlib axes.

        Parameters
        ----------
        kind : {"survival", "cdf", "cumulative_hazard", "hazard"}
            By default "survival" for times, and "cdf" for other outcomes.
        at_risk, censored
            Whether to add the numbers at risk, and marks where rows were censored. By default
            both are shown for survival times estimated by group, and neither for a prediction.
        xlim
            The ends of the x axis, such as ``(0, 365)``. Either may be None.
        """
        from survcpm.results.curve_plots import plot_distributions

        return plot_distributions(
            self, kind or self._shown, ax, alpha if intervals else None, at_risk, censored, xlim
        )

    def __len__(self) -> int:
        return len(self.groups)

    def __repr__(self) -> str:
        return overview(self._title, self._curves, self.groups, self._description)

    def _need_numbers(self, subject: str) -> None:
        if self._description.levels is not None:
            raise DataError(
                f"{subject} needs numbers, but {self._description.outcome_name!r} holds levels. "
                "Use probability() or exceedance(), or fit numeric scores."
            )

    def _read_at(
        self,
        kind: type[probabilities.PointReadout],
        values: Any,
        options: Options,
        curves: Curves | None = None,
    ) -> pd.DataFrame:
        at, shown = self._description.in_order(values)
        return self._read(kind(at, options.get("extend", False)), shown, options, curves)

    def _read(
        self, readout: Readout, at: Any, options: Options, curves: Curves | None = None
    ) -> pd.DataFrame:
        if unknown := options.keys() - Options.__annotations__:
            raise TypeError(
                f"Unknown keyword {unknown.pop()!r}: use {', '.join(Options.__annotations__)}."
            )
        critical_value(options.get("alpha", 0.05))
        alpha = options.get("alpha", 0.05) if options.get("intervals", True) else None
        curves = self._given(curves or self._curves, options)
        if self._description.has_entry and not options.get("extend"):
            warn_of_gaps(curves, readout)
        if alpha is not None and not isinstance(readout, Quantile) and readout.lacks_errors(curves):
            warn(
                "With few or no exact values, no valid limits are known for this, so they are "
                "NaN. survival(), quantile() and rmst() have limits; so has a parametric baseline. "
                "Pass intervals=False to get the estimate without this warning.",
                UserWarning,
            )
        versus, scale = options.get("versus"), options.get("scale", "difference")
        if scale not in ("difference", "ratio"):
            raise ValueError(f"scale={scale!r} is not 'difference' or 'ratio'.")
        if versus is None:
            if scale == "ratio":
                raise ValueError("scale='ratio' needs versus=, the group to divide by.")
            return self._frame(read(curves, readout, alpha), self.groups, at, 4)
        reference = self._find(versus)
        values = read_against(curves, readout, reference, scale == "ratio", alpha)
        return self._frame(values, self.groups.delete(reference), at, 5)

    def _given(self, curves: Curves, options: Options) -> Curves:
        if (given := options.get("given")) is None:
            return curves
        if np.ndim(given):
            raise DataError("given= takes one value of the outcome.")
        return ConditionalCurves(curves, float(self._description.to_axis(given)[0]))

    def _shows_bounds(self, options: Options) -> bool:
        return self._description.kind == "assay" and options.get("versus") is None

    def _find(self, label: Any) -> int:
        if isinstance(self.groups, pd.RangeIndex) and label in range(len(self.groups)):
            return int(label)
        return find_versus(self.groups.tolist(), label)

    @staticmethod
    def _frame(values: Floats, groups: pd.Index, at: Any, n_columns: int) -> pd.DataFrame:
        """`values` has the first of `n_columns`, and becomes the frame's own."""
        values = values.reshape(len(values), -1)[:n_columns]
        parts = [column_of(groups).repeat(len(at)), tiled(at, len(groups)), values]
        if len(values) < n_columns:
            parts.append(np.full((n_columns - len(values), values.shape[1]), np.nan))
        return frame_of(index_of(_COLUMNS[: 2 + n_columns]), parts)

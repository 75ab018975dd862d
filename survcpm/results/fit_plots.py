"""The members of `Fit` that draw it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from survcpm.errors import DataError
from survcpm.results import effects
from survcpm.results.fitted import Fitted
from survcpm.results.intercepts import intercepts
from survcpm.results.partial_effects import partial_effect

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class PlotMethods:
    _fitted: Fitted

    def plot(
        self,
        per: Mapping[str, float] | None = None,
        *,
        alpha: float = 0.05,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw `effects()` as a forest plot."""
        frame = effects.effects(self._fitted, per, alpha)
        if frame.empty:
            raise DataError("The model has no effect to draw. Use plot_effect() or predict().")
        words = frame.attrs["comparisons"]
        # A level's comparison names it already.
        plain = {
            self._fitted.names[column]: term.name
            for term in self._fitted.encoder.terms
            for column in term.columns
            if term.kind == "factor"
        }
        labels = [f"{plain.get(name, name)}: {words[name]}" for name in frame.index]
        return self._forest(frame.set_axis(labels), "", alpha, ax)

    def partial_effect(
        self,
        column: str,
        by: str | None = None,
        *,
        at: Mapping[str, Any] | None = None,
        reference: Any = None,
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """One variable's effect through all its terms, as a ratio or shift like `effects()`.

        Parameters
        ----------
        column
            A data column, such as ``"age"`` for ``rcs(age, 4)``.
        by
            A second variable: one curve for each of its levels, or quartiles. All are relative
            to the first curve's reference point, unless `by` is in ``strata()``.
        at
            Lists of values for `column` and `by`, and one value for any variable that interacts
            with them. By default these are held at their median or reference level.
        reference
            The value of `column` to compare with; by default its median or reference level.

        Returns
        -------
        DataFrame
            `group`, `at`, `estimate`, `lower`, `upper`; `attrs["reference"]` is the setting
            that each row is compared with.
        """
        return partial_effect(self._fitted, column, by, at, reference, alpha)

    def plot_effect(
        self,
        column: str,
        by: str | None = None,
        *,
        at: Mapping[str, Any] | None = None,
        reference: Any = None,
        alpha: float = 0.05,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw `partial_effect()`: curves with bands, or a forest plot for a factor."""
        from survcpm.plots.diagnostics import plot_effect_curves

        frame = self.partial_effect(column, by, at=at, reference=reference, alpha=alpha)
        versus = f" vs {frame.attrs['versus']}"
        if frame.attrs["discrete"]:
            return self._forest(_under_headings(frame, by), versus, alpha, ax)
        measure = effects.measure_of(self._fitted)
        ylabel = measure.name.capitalize() + versus
        return plot_effect_curves(
            frame, ax=ax, xlabel=column, ylabel=ylabel, legend_title=by, ratio=measure.is_ratio
        )

    def plot_intercepts(self, *, ax: "Axes | None" = None, log: bool | None = None) -> Any:
        """Draw the free intercepts against y and log y, to judge a parametric baseline.

        Points that lie straight against y suit ``baseline="linear"``, and against log y "log".
        It returns both axes; or one, if `ax` or `log` is given or no value is above 0.
        """
        from survcpm.plots.diagnostics import plot_intercept_panels

        fitted = self._fitted
        if fitted.description.levels is not None:
            raise DataError(
                f"{fitted.description.outcome_name!r} holds levels, so it has no axis on which "
                "its intercepts could lie straight. Read them from fit.intercepts."
            )
        # -θ_y is the intercept of P(Y > y), which a parametric baseline describes.
        thresholds = intercepts(fitted, as_thresholds=True)
        points = pd.DataFrame(
            {
                "group": thresholds.index.get_level_values(0) if fitted.strata_labels else "",
                "at": thresholds.index.get_level_values(-1),
                "estimate": -thresholds.to_numpy(),
            }
        )
        if not np.isfinite(points["estimate"]).any():
            raise DataError("The fit has no finite intercept to draw.")
        both = ax is None and log is None and (points["at"] > 0).any()
        return plot_intercept_panels(
            points,
            (False, True) if both else (bool(log),),
            ax=ax,
            xlabel=fitted.description.outcome_name,
            ylabel=f"Intercept ({fitted.model.link.name} scale)",
            legend_title=fitted.model.strata,
        )

    def _forest(self, frame: pd.DataFrame, versus: str, alpha: float, ax: "Axes | None") -> "Axes":
        from survcpm.plots.forest import plot_forest

        measure = effects.measure_of(self._fitted)
        xlabel = measure.name.capitalize() + versus
        return plot_forest(frame, ax=ax, xlabel=xlabel, ratio=measure.is_ratio, alpha=alpha)


def _under_headings(frame: pd.DataFrame, by: str | None) -> pd.DataFrame:
    """A forest plot's rows: the levels, under one heading for each group."""
    records: list[dict[Any, Any]] = []
    for group, rows in frame.groupby("group", sort=False):
        records += [{"at": f"{by}: {group}", "heading": True}] * (by is not None)
        records += rows.assign(heading=False).to_dict("records")
    return pd.DataFrame(records).set_index("at")

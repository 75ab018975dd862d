"""`PenaltyPath` and `PenaltyChoice`: one model under many strengths of a penalty."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from survcpm.arrays import Floats
from survcpm.results.fit import Fit

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class PenaltyPath:
    """The result of `penalty_path`. Its frames are indexed by `lam`, strongest first."""

    _params: pd.DataFrame
    _table: Callable[[], pd.DataFrame]
    _deviations: Floats
    _refit: Callable[[float], Fit]

    @property
    def params(self) -> pd.DataFrame:
        """The coefficients, as `Fit.params` gives them, with one column for each."""
        return self._params.copy()

    @property
    def table(self) -> pd.DataFrame:
        """`n_nonzero` coefficients, their effective degrees of freedom `df`, and `llf`."""
        return self._table()

    def fit(self, lam: float) -> Fit:
        """The whole fit at this strength, which need not be one of the path's."""
        return self._refit(lam)

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw each coefficient, per standard deviation of its column, against `lam`."""
        from survcpm.plots.penalty_path import plot_coefficients

        return plot_coefficients(self._params * self._deviations, ax=ax)

    def __repr__(self) -> str:
        lams, p = self._params.index, self._params.shape[1]
        return f"<PenaltyPath: {p:,} coefficients, lam from {lams[0]:.4g} to {lams[-1]:.4g}>"


@dataclass(frozen=True, eq=False, repr=False)
class PenaltyChoice:
    """The result of `choose_penalty`.

    Attributes
    ----------
    best, one_se
        The penalty with the largest held-out gain, and the strongest within one standard error
        of that. Either can be passed as `penalty=`; its strength is `.lam`.
    fit
        The model fitted to all the rows, with the penalty that `rule` asked for.
    path
        The path on all the rows.
    """

    best: Any
    one_se: Any
    fit: Fit
    path: PenaltyPath
    _gains: pd.DataFrame
    _folds: "pd.Series[Any]"

    @property
    def table(self) -> pd.DataFrame:
        """The path's table with `gain` and its `se`.

        `gain` is the held-out log-likelihood of all the folds, less that of the model with the
        exempt terms alone.
        """
        return self.path.table.join(self._gains)

    @property
    def folds(self) -> "pd.Series[Any]":
        """The fold of each row used."""
        return self._folds.copy()

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the gain against `lam`, and mark the two choices."""
        from survcpm.plots.penalty_path import plot_gain

        gain, se = self._gains["gain"], self._gains["se"]
        line = pd.DataFrame({"estimate": gain, "lower": gain - se, "upper": gain + se})
        marks = {"best": self.best.lam, "one SE": self.one_se.lam}
        return plot_gain(line.sort_index().reset_index(names="at"), marks, ax=ax)

    def __repr__(self) -> str:
        table = self.table
        chosen = table.loc[[self.best.lam, self.one_se.lam]].reset_index()
        shown = chosen.set_axis(["best", "one_se"]).to_string(float_format="{:.4g}".format)
        text = f"{self._folds.nunique()}-fold cross-validation of {self.fit.formula}\n{shown}"
        if len(table) > 1 and self.best.lam == table.index[-1]:
            text += "\nThe best is the weakest penalty tried: a lower min_ratio may do better."
        return text

"""`ClassicalTest`: a classical test, with the model that it is a case of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from survcpm.errors import ConvergenceError, DataError
from survcpm.inference.criteria import chi_square_p
from survcpm.inference.linear_tests import likelihood_ratio, score_statistic
from survcpm.inference.wald import critical_value
from survcpm.results.description import Description
from survcpm.results.fit import Fit
from survcpm.results.summary import title_of
from survcpm.results.text import (
    Summary,
    Table,
    describe_rows,
    number,
    p_value,
    percent,
    with_limits,
)

_SHOWN_GROUPS = 20


def _model_effects(fit: Callable[[], Fit], alpha: float) -> pd.DataFrame:
    return fit().effects(alpha=alpha)


@dataclass(frozen=True, eq=False, repr=False)
class ClassicalTest:
    """The result of `logrank` and its like. Print it to see the model's tests and effects too.

    Attributes
    ----------
    name
        What the test is called.
    statistic, df, pvalue
        The classical values. `df` is a pair for an F statistic.
    symbol
        The statistic's distribution: "χ²", "t" or "F".
    """

    name: str
    statistic: float
    df: float | tuple[float, float]
    pvalue: float
    _description: Description
    # These run only when asked, so they must hold nothing that the user can still change.
    # None is a lambda or a closure: results are pickled to leave a worker process.
    _tabulate: Callable[[], pd.DataFrame]
    _fit_model: Callable[[], Fit] | None
    _notes: Sequence[str] = ()
    symbol: str = "χ²"
    # A frame in the form of `Fit.effects`.
    _effects: Callable[[Callable[[], Fit], float], pd.DataFrame] = _model_effects

    @cached_property
    def fit(self) -> Fit:
        """The model that the test is a case of, fitted on first use to the rows as they were."""
        if self._fit_model is None:
            raise AttributeError(f"{self.name} carries no fitted model.")
        return self._fit_model()

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return self._description.nobs

    @property
    def dropped(self) -> pd.Index:
        """The labels of the rows left out for a missing value."""
        return self._description.dropped.view()

    def table(self) -> pd.DataFrame:
        """One row for each group: for the log-rank test, `n`, `observed` and `expected`."""
        return self._tabulate().copy()

    def effects(self, *, alpha: float = 0.05) -> pd.DataFrame:
        """Each group against the first: `estimate`, `lower`, `upper` and `p`."""
        return self._effects(lambda: self.fit, alpha)

    def summary(self, alpha: float = 0.05) -> Summary:
        """The groups, the classical test beside the model's, and the effects with their limits."""
        critical_value(alpha)
        facts = [("Formula", self._description.formula), ("Data", describe_rows(self._description))]
        tests = [_test_row(f"{self.name} ({self.symbol})", self.statistic, self.df, self.pvalue)]
        effects, notes = [], list(self._notes)
        if self._fit_model is not None:
            try:
                effects.append(_effects_table(self.effects(alpha=alpha), alpha))
                tests += _model_tests(self.fit)
                facts.append(("Model", title_of(self.fit._fitted)))
            except (DataError, ConvergenceError) as error:
                notes.append(f"The model could not be fitted. {error}")
        tables = [_groups_table(self.table()), Table(["Test", "Statistic", "df", "p"], tests)]
        return Summary(self.name, facts, tables + effects, notes)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def _test_row(name: str, statistic: float, df: object, p: float) -> list[str]:
    degrees = ", ".join(number(value) for value in np.ravel(np.array(df)))
    return [name, number(statistic, 4), degrees, p_value(p)]


def _model_tests(fit: Fit) -> list[list[str]]:
    estimate, df = fit._fitted.estimate, len(fit.params)
    tests = {"score": score_statistic, "likelihood-ratio": likelihood_ratio}
    if estimate.robust:  # With sandwich errors a likelihood ratio is not χ².
        tests = {"robust score": score_statistic}
    statistics = {name: test(estimate, np.eye(df)) for name, test in tests.items()}
    return [
        _test_row(f"Model's {name} test (χ²)", statistic, df, float(chi_square_p(statistic, df)))
        for name, statistic in statistics.items()
    ]


def _groups_table(frame: pd.DataFrame) -> Table:
    shown = frame.head(_SHOWN_GROUPS)
    rows = [
        [str(label), *(number(value, 4) for value in values)]
        for label, values in zip(shown.index, shown.to_numpy(), strict=True)
    ]
    return Table([str(frame.index.name), *map(str, frame.columns)], _with_rest(rows, len(frame)))


def _effects_table(frame: pd.DataFrame, alpha: float) -> Table:
    shown = frame.head(_SHOWN_GROUPS)
    rows = [
        [frame.attrs["comparisons"][label], *with_limits(*effect)]
        for label, (*effect, _) in zip(shown.index, shown.to_numpy(), strict=True)
    ]
    header = ["Comparison", str(frame.columns.name).capitalize(), f"{percent(alpha)} CI"]
    return Table(header, _with_rest(rows, len(frame)))


def _with_rest(rows: list[list[str]], total: int) -> list[list[str]]:
    if total == len(rows):
        return rows
    return [*rows, [f"... and {total - len(rows):,} more", *[""] * (len(rows[0]) - 1)]]

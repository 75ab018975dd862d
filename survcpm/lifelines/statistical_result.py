"""The result of one test or of several."""

from typing import Any

import numpy as np
import pandas as pd

from survcpm.lifelines.printing import Printout, surprisal
from survcpm.results.frames import frame_of, index_of


class StatisticalResult:
    """Statistics and p-values, with a name for each test. Every note becomes an attribute."""

    def __init__(
        self,
        p_value: Any,
        test_statistic: Any,
        name: Any = None,
        test_name: str | None = None,
        **notes: Any,
    ) -> None:
        self.p_value, self.test_statistic, self.test_name = p_value, test_statistic, test_name
        self.name = name if name is None or isinstance(name, list) else _as_list(name)
        sizes = {np.size(p_value), np.size(test_statistic)}
        if len(sizes if self.name is None else sizes | {len(self.name)}) > 1:
            raise ValueError("p_value, test_statistic and name must have the same length.")
        self._notes = notes | {"test_name": test_name}
        vars(self).update(notes)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"This StatisticalResult has no attribute {name!r}.")

    def __add__(self, other: "StatisticalResult") -> "StatisticalResult":
        """The tests of both, which must all have names."""
        if self.name is None or other.name is None:
            raise TypeError("Only results whose tests have a `name` can be joined.")
        return StatisticalResult(
            np.append(self.p_value, other.p_value),
            np.append(self.test_statistic, other.test_statistic),
            self.name + other.name,
            **self._notes | other._notes,
        )

    @property
    def summary(self) -> pd.DataFrame:
        """One row for each test, sorted by name."""
        p = np.ravel(self.p_value).astype(float)
        values = np.array([np.ravel(self.test_statistic), p, surprisal(p)], dtype=float)
        columns = index_of(("test_statistic", "p", "-log2(p)"))
        if not self.name:
            return frame_of(columns, [values])
        several = isinstance(self.name[0], tuple)
        index = pd.MultiIndex.from_tuples(self.name) if several else pd.Index(self.name)
        return frame_of(columns, [values], index).sort_index()

    def print_summary(self, decimals: int = 2, style: str | None = None, **notes: Any) -> None:
        """Print the notes and the table, as ``ascii``, ``html`` or ``latex``."""
        self._printout(decimals, notes).show(style)

    def to_ascii(self, decimals: int = 2, **notes: Any) -> str:
        """The summary as text."""
        return self._printout(decimals, notes).ascii()

    def to_html(self, decimals: int = 2, **notes: Any) -> str:
        """The summary as HTML."""
        return self._printout(decimals, notes).html()

    def to_latex(self, decimals: int = 2, **notes: Any) -> str:
        """The table as LaTeX."""
        return self._printout(decimals, notes).latex()

    __repr__ = to_ascii
    _repr_html_ = to_html

    def _printout(self, decimals: int, notes: dict[str, Any]) -> Printout:
        title = f"<lifelines.StatisticalResult: {self.test_name}>"
        facts = list((self._notes | notes).items())
        return Printout(title, facts, self.summary, decimals=decimals)


def _as_list(name: Any) -> list[Any]:
    return [name] if isinstance(name, tuple) or np.ndim(name) == 0 else list(name)

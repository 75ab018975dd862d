"""The results of `cumulative_incidence`: all causes together, and each cause's curves."""

from collections.abc import Iterator, Mapping
from typing import Any, NoReturn, Unpack

import numpy as np
import pandas as pd

from survcpm.errors import DataError
from survcpm.inference.curves import Curves
from survcpm.inference.incidence import AalenJohansen
from survcpm.inference.reading import Readout
from survcpm.inputs.comparisons import find_levels
from survcpm.inputs.messages import name_values
from survcpm.results.description import Description
from survcpm.results.distributions import Distributions, Options
from survcpm.results.text import Table, describe_rows, number

_SHOWN_GROUPS = 12


class Incidence(Distributions):
    """One cause's curves: `cdf` is its incidence, and `survival` is 1 minus that.

    `cumulative_hazard` is the cause-specific one, tau minus `rmst(tau)` is the time lost to the
    cause, and `given=` conditions on being free of every cause.
    """

    _curves: AalenJohansen

    def mean(self, **options: Unpack[Options]) -> NoReturn:
        """Refused: those with another cause never have this one."""
        raise DataError(
            "Those with a competing event never have this one, so its time has no mean or "
            "pseudomedian. Use cdf(t), or rmst(tau): tau minus that is the time lost to the cause."
        )

    pseudomedian = mean

    def table(self, *, alpha: float = 0.05, intervals: bool = True) -> pd.DataFrame:
        """The incidence and its limits at each time seen, with the counts there."""
        frame, counts = super().table(alpha=alpha, intervals=intervals), self._curves.counted
        seen = (counts.events > 0) | (counts.censored > 0)
        events = counts.count(self._curves.of_cause)[seen]
        competing = counts.count(counts.timeline.exact & ~self._curves.of_cause)[seen]
        frame.insert(list(frame).index("censored"), "competing", competing)
        lower, upper = 1 - frame["upper"], 1 - frame["lower"]
        return frame.assign(events=events, estimate=1 - frame["estimate"], lower=lower, upper=upper)

    def __repr__(self) -> str:
        return _overview(self._title, self._description, {"events": self})

    def _read(
        self, readout: Readout, at: Any, options: Options, curves: Curves | None = None
    ) -> pd.DataFrame:
        given = options.get("given")
        if curves is None and given is not None and not np.ndim(given):
            curves = self._curves.after(float(self._description.to_axis(given)[0]))
            options = {**options, "given": None}
        return super()._read(readout, at, options, curves)


class CumulativeIncidence(Mapping[Any, Incidence]):
    """The curves of each cause, by its code in the data: ``result[1].cdf(365)``."""

    def __init__(self, title: str, description: Description, causes: dict[Any, Incidence]) -> None:
        self._title, self._description, self._causes = title, description, causes

    def __getitem__(self, cause: Any) -> Incidence:
        labels = list(self._causes)
        if (place := find_levels(labels, [cause])[0]) < 0:
            raise KeyError(f"{cause!r} is not a cause: they are {name_values(labels, 12)}.")
        return self._causes[labels[place]]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._causes)

    def __len__(self) -> int:
        return len(self._causes)

    def __repr__(self) -> str:
        named = {f"cause {label}": curves for label, curves in self._causes.items()}
        return (
            _overview(self._title, self._description, named)
            + f"\nIndex by a cause for its curves, as in result[{next(iter(self))!r}].plot()."
        )


def _overview(title: str, description: Description, causes: dict[str, Incidence]) -> str:
    """Each group's size, and its events of each cause."""
    first = next(iter(causes.values()))
    table, groups = first._curves.counted, first.groups
    counts = [table.events + table.censored]
    counts += [table.count(cause._curves.of_cause) for cause in causes.values()]
    rows = [
        [str(label), *(number(column[table.positions(group)].sum(), 6) for column in counts)]
        for group, label in enumerate(groups[:_SHOWN_GROUPS])
    ]
    shown = Table([str(groups.name), "n", *causes], rows).text()
    lines = [title, description.formula, describe_rows(description), "", shown]
    if len(groups) > _SHOWN_GROUPS:
        lines.append(f"... and {len(groups) - _SHOWN_GROUPS:,} more groups")
    return "\n".join(lines)

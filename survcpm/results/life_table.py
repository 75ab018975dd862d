"""Curves in full, as a life table, and in brief, as a few lines of text."""

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.errors import DataError
from survcpm.inference.curves import Curves
from survcpm.inference.probabilities import Survival
from survcpm.inference.quantiles import Quantile
from survcpm.inference.reading import MAX_READOUT, read_groups
from survcpm.results.description import Description
from survcpm.results.text import Table, describe_rows, number

_SHOWN_GROUPS = 12


def life_table(
    curves: Curves, groups: pd.Index, description: Description, alpha: float | None
) -> pd.DataFrame:
    families = [(family, _counts(curves, family[0])) for family in curves.families()]
    if sum(len(family) * len(counts["at"]) for family, counts in families) > MAX_READOUT // 2:
        raise DataError(
            f"The table would pass the limit of {MAX_READOUT // 2:,} rows. "
            "Use survival() at chosen times, or fewer groups."
        )
    parts = []
    for family, counts in families:
        size = len(counts["at"])
        values = read_groups(curves, Survival(counts["at"]), family, alpha)
        part = {"group": family.repeat(size)}
        part |= {name: np.tile(column, len(family)) for name, column in counts.items()}
        for place, name in enumerate(("estimate", "se", "lower", "upper")):
            known = place < len(values)
            part[name] = values[place].ravel() if known else np.full(values[0].size, np.nan)
        parts.append(pd.DataFrame(part, copy=False))
    table = parts[0] if len(parts) == 1 else pd.concat(parts, ignore_index=True)
    if not table["group"].is_monotonic_increasing:
        table = table.sort_values("group", kind="stable", ignore_index=True)
    table["group"] = groups.take(table["group"].to_numpy())
    table["at"] = description.from_axis(table["at"].to_numpy())
    return table


def _counts(curves: Curves, group: int) -> dict[str, Floats]:
    found = curves.counts(group)
    if found is None:
        return {"at": curves.axis(group).steps}
    table, where = found[0], found[0].positions(found[1])
    events, censored = table.events[where], table.censored[where]
    seen = (events > 0) | (censored > 0)
    return {
        "at": table.timeline.values[where][seen],
        "at_risk": (events + table.survivors[where])[seen],
        "events": events[seen],
        "censored": censored[seen],
    }


def overview(title: str, curves: Curves, groups: pd.Index, description: Description) -> str:
    """The title, the rows used, and the first groups' medians."""
    readout = Quantile(np.array([0.5]), midpoint=description.levels is None)
    counted = curves.by_group and description.kind == "survival"
    rows = []
    for group, label in enumerate(groups[:_SHOWN_GROUPS]):
        estimate, _, lower, upper = read_groups(curves, readout, np.array([group]), 0.05).ravel()
        shown = description.from_axis(np.array([estimate, lower, upper]))
        median, low, high = ("NR" if pd.isna(value) else number(value, 5) for value in shown)
        counts = _counts(curves, group) if counted else {}
        sizes = []
        if "events" in counts:
            events = counts["events"].sum()
            sizes = [number(events + counts["censored"].sum(), 6), number(events, 6)]
        rows.append([str(label), *sizes, median, f"{low} to {high}"])
    header = [
        str(groups.name or "group"),
        *["n", "events"] * (len(rows[0]) > 3),
        "median",
        "95% CI",
    ]
    lines = [title, description.formula, describe_rows(description), "", Table(header, rows).text()]
    if len(groups) > _SHOWN_GROUPS:
        lines.append(f"... and {len(groups) - _SHOWN_GROUPS:,} more groups")
    if any("NR" in row[-1].split() or row[-2] == "NR" for row in rows):
        lines.append("NR: not reached")
    return "\n".join(lines)

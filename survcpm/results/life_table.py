"""Curves in full, as a life table, and in brief, as a few lines of text."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.errors import DataError
from survcpm.inference.curves import Curves
from survcpm.inference.probabilities import Cdf, Survival
from survcpm.inference.quantiles import Quantile
from survcpm.inference.reading import MAX_READOUT, read_groups
from survcpm.results.bounds import bound_texts
from survcpm.results.description import Description
from survcpm.results.frames import column_of, frame_of, index_of, tiled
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
        part |= {name: tiled(column, len(family)) for name, column in counts.items()}
        parts.append(part | _estimates(values))
    columns = _joined(parts)
    columns["at"] = tiled(description.from_axis(columns["at"]), 1)
    return _with_groups(columns, groups)


def cell_table(curves: Curves, groups: pd.Index, alpha: float | None) -> pd.DataFrame:
    """Each group's cells. What lies past the end of its axis makes a last one, open above."""
    parts = []
    for group in range(len(groups)):
        axis, one = curves.axis(group), np.array([group])
        known = axis.steps <= axis.end
        steps = axis.steps[known]
        lows, highs = (steps if ends is None else ends[known] for ends in (axis.lows, axis.highs))
        if axis.end < np.inf:
            steps, highs = np.append(steps, np.inf), np.append(highs, np.inf)
            lows = np.append(lows, axis.end)
        cdf = np.append(read_groups(curves, Cdf(steps[:-1]), one, None), 1.0)
        cells = {"low": lows.copy(), "high": highs.copy(), "mass": np.diff(cdf, prepend=0.0)}
        values = read_groups(curves, Survival(steps), one, alpha)
        values[0, :, -1] = 0.0
        parts.append({"group": one.repeat(len(steps))} | cells | _estimates(values))
    return _with_groups(_joined(parts), groups)


def _joined(parts: list[dict[str, Any]]) -> dict[str, Any]:
    """The parts' rows, in the order of their groups."""
    if len(parts) == 1:
        return parts[0]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if (np.diff(columns["group"]) >= 0).all():
        return columns
    order = columns["group"].argsort(kind="stable")
    return {name: column.take(order) for name, column in columns.items()}


def _with_groups(columns: dict[str, Any], groups: pd.Index) -> pd.DataFrame:
    columns["group"] = column_of(groups).take(columns["group"])
    return frame_of(index_of(tuple(columns)), list(columns.values()))


def _estimates(values: Floats) -> dict[str, Floats]:
    return {
        name: values[place].ravel() if place < len(values) else np.full(values[0].size, np.nan)
        for place, name in enumerate(("estimate", "se", "lower", "upper"))
    }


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
    readout = Quantile(np.array([0.5]), midpoint=description.levels is None, cells=True)
    counted = curves.by_group and description.kind == "survival"
    rows = []
    for group, label in enumerate(groups[:_SHOWN_GROUPS]):
        try:
            values = read_groups(curves, readout, np.array([group]), 0.05).ravel()[[0, 2, 3]]
        except DataError as error:
            return "\n".join([title, description.formula, *textwrap.wrap(str(error), 90)])
        texts = ["NR" if pd.isna(v) else number(v, 5) for v in description.from_axis(values)]
        if description.kind == "assay":
            bounds = bound_texts(curves.axis(group), values)
            texts = [bound or text for bound, text in zip(bounds, texts, strict=True)]
        median, low, high = texts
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
    axes = (curves.axis(group) for group in range(min(len(groups), _SHOWN_GROUPS)))
    if ends := [axis.end for axis in axes if axis.gaps is not None]:
        lines.append(f"The risk set empties at {min(ends):.8g}: past a gap, a curve needs given=.")
    return "\n".join(lines + textwrap.wrap(curves.no_delta_method or "", 90))

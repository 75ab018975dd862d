"""The hazard ratio within subgroups, and the tests of interaction."""

import math
from functools import partial
from typing import Any

import pandas as pd

from survcpm.report import figures
from survcpm.report.analyses import BY_ARM, Model, arm_effect, attempt, comparable, fit_model
from survcpm.report.comparisons import cox_of
from survcpm.report.document import Cell, Figure, Row, Section, Table, probability, ratio
from survcpm.report.survival import ALL_PATIENTS
from survcpm.report.trial import ARM, CAUSE, EVENT, LEVEL, Trial
from survcpm.results.text import percent

_MISSING = "(missing)"
# A figure with more rows than this would not fit a page.
_FOREST_ROWS = 28


def subgroup_section(trial: Trial) -> Section:
    items: list[Table | Figure] = []
    for arm in range(1, len(trial.arms)):
        table = _subgroup_table(trial, arm)
        size = math.ceil(len(table.rows) / math.ceil(len(table.rows) / _FOREST_ROWS))
        items.append(table)
        note = f"A ratio under 1 means a lower rate of the event with {trial.in_words(arm)}."
        for start in range(0, len(table.rows), size):
            rows = list(table.rows[start : start + size])
            if rows[0].indent:
                heading = f"{rows[0].keys['subgroup']}, continued"
                rows.insert(0, Row(heading, [Cell()] * len(table.header)))
            draw = partial(figures.draw_forest, trial, rows)
            title = f"Forest plot{', continued' * bool(start)}: {_comparison(trial, arm)}"
            items.append(Figure("forest", title, draw, [note]))
    return Section("Subgroups", items)


def _comparison(trial: Trial, arm: int) -> str:
    return f"{trial.in_words(arm)} versus {trial.in_words(0)}"


def _subgroup_table(trial: Trial, arm: int) -> Table:
    notes = [
        "Hazard ratios are unstratified, and fitted within each subgroup. The interaction test "
        "is by likelihood ratio. Nothing is adjusted for multiplicity."
    ]
    pair = trial.pair(arm)
    rows = [Row(ALL_PATIENTS, _cells(trial, arm, pair, notes), {"subgroup": ALL_PATIENTS})]
    for name, levels in trial.subgroups.items():
        levels = levels.loc[pair.index]
        rows.append(
            Row(name, [Cell()] * 3 + [_interaction(trial, arm, levels)], {"subgroup": name})
        )
        parts = [(str(level), part) for level, part in pair.groupby(levels, observed=True)]
        if levels.hasnans:
            parts.append((_MISSING, pair[levels.isna()]))
            notes.append("Patients with a missing level are left out of the interaction test.")
        rows += [
            Row(level, _cells(trial, arm, part, notes), {"subgroup": name, "level": level}, 1)
            for level, part in parts
        ]
    header = [
        f"{trial.arms[0]}\nEvents / N",
        f"{trial.arms[arm]}\nEvents / N",
        f"Hazard ratio\n({percent(trial.options.alpha)} CI)",
        "Interaction\np-value",
    ]
    return Table("subgroups", f"Subgroups: {_comparison(trial, arm)}", header, rows, notes)


def _cells(trial: Trial, arm: int, rows: pd.DataFrame, notes: list[str]) -> list[Cell]:
    cells = []
    for side in (0, arm):
        causes = rows[CAUSE].to_numpy()[rows[ARM].to_numpy() == side]
        numbers = {"events": int((causes == EVENT).sum()), "n": len(causes)}
        # The reference's counts appear once for each comparison, so the keys must tell which.
        keys = {"analysis": "patients", "arm": trial.arms[side], "versus": trial.arms[arm - side]}
        cells.append(Cell("{events} / {n}".format(**numbers), numbers, keys))
    fit = fit_model(cox_of(trial), Model("unstratified"), rows, [])
    effect = arm_effect(fit, arm, trial.options.alpha)
    if math.isnan(effect["estimate"]):
        notes.append("A subgroup needs events in both arms, at overlapping times, to have a ratio.")
    return [*cells, ratio(effect, analysis="hazard ratio", **trial.versus(arm)), Cell()]


def _interaction(trial: Trial, arm: int, levels: "pd.Series[Any]") -> Cell:
    """A level with one arm, or with no events, says nothing of a difference in the ratio."""
    pair = trial.pair(arm).assign(**{LEVEL: levels.cat.codes})
    informative = [code for code, part in pair.groupby(LEVEL) if code != -1 and comparable(part)]
    rows, found = pair[pair[LEVEL].isin(informative)], None
    if len(informative) > 1 and rows[ARM][rows[CAUSE] == EVENT].nunique() > 1:
        found = attempt(lambda: cox_of(trial)(f"{BY_ARM} * C(`{LEVEL}`)", rows).anova("lr"))
    p = math.nan if found is None else float(found["p"]["total: interactions"])
    return probability(p, analysis="interaction", **trial.versus(arm))

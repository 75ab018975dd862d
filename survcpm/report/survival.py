"""Each arm's events, follow-up and survival curve."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from survcpm.models.nonparametric import kaplan_meier
from survcpm.report import figures
from survcpm.report.analyses import BY_ARM, NOT_ESTIMABLE, by_group, quantiles
from survcpm.report.document import (
    Cell,
    Figure,
    Record,
    Row,
    Section,
    Table,
    count,
    interval,
    probability,
    share,
)
from survcpm.report.options import spell
from survcpm.report.trial import ARM, CAUSE, CENSORED, COMPETING, EVENT, OUTCOME, TIME, Trial
from survcpm.report.units import round_times
from survcpm.results.distributions import Distributions
from survcpm.results.text import percent

ALL_PATIENTS = "All patients"
_QUARTILES = {0.25: "25th percentile", 0.5: "Median", 0.75: "75th percentile"}
_MOST_REASONS = 12


def survival_section(trial: Trial) -> Section:
    curves = kaplan_meier(f"{OUTCOME} ~ {BY_ARM}", trial.patients, ci=trial.options.rules.ci)
    notes = ["Kaplan–Meier estimates."]
    if trial.options.competing:
        notes.append(
            "Competing events are censored here, so these are not the chances of staying free of "
            "the event in practice: see the cumulative incidence."
        )
    alpha = trial.options.alpha
    survival = landmark_rows(trial, partial(curves.survival, alpha=alpha), curves, "Event-free")
    return Section(
        "Events and survival",
        [
            _events_table(trial, curves, notes),
            curve_figure(trial, curves, "kaplan_meier", "Kaplan–Meier curves", rising=False),
            landmark_table(trial, "landmarks", "Event-free rates at landmarks", survival, notes),
            _restricted_mean_table(trial, curves),
        ],
    )


def arm_header(trial: Trial) -> list[str]:
    sizes = np.bincount(trial.patients[ARM])
    return [f"{arm}\n(N = {size})" for arm, size in zip(trial.arms, sizes, strict=True)]


def against_reference(trial: Trial, cell: Callable[..., Cell], found: Sequence[Any]) -> list[Cell]:
    """A row's cells, from what was found for each arm after the reference."""
    return [Cell(), *(cell(one, **trial.versus(arm)) for arm, one in enumerate(found, 1))]


def _with_pooled(trial: Trial) -> list[str]:
    """The arms' names, and one for them all that no arm has."""
    return [*trial.arms, ALL_PATIENTS + " (pooled)" * (ALL_PATIENTS in trial.arms)]


def _time_decimals(trial: Trial) -> int:
    """One decimal, or enough for three digits of the longest time."""
    longest = trial.patients[TIME].max()
    return max(1, 2 - math.floor(math.log10(longest))) if longest > 0 else 1


def _events_table(trial: Trial, curves: Distributions, notes: list[str]) -> Table:
    patients, level = trial.patients, percent(trial.options.alpha)
    names, decimals = _with_pooled(trial), _time_decimals(trial)

    def estimates(
        outcome: str, shares: list[float], by_arm: Distributions | None = None
    ) -> dict[float, list[Cell]]:
        fit = partial(kaplan_meier, data=patients, ci=trial.options.rules.ci)
        by_arm, pooled = by_arm or fit(f"{outcome} ~ {BY_ARM}"), fit(f"{outcome} ~ 1")
        found = quantiles(by_arm, shares, trial) | quantiles(pooled, shares, trial)
        groups = dict(zip([*by_arm.groups, *pooled.groups], names, strict=True))
        return {
            q: [interval(found[group, q], decimals, arm=name) for group, name in groups.items()]
            for q in shares
        }

    quartiles = estimates(OUTCOME, list(_QUARTILES), curves)
    follow_up = estimates(f"Surv(`{TIME}`, `{CAUSE}` == {CENSORED})", [0.5])
    rows = [
        *_count_rows(trial),
        Row(f"{trial.with_unit('Time to event')}, with {level} CI"),
        *(Row(n, quartiles[q], {"analysis": n.lower()}, 1) for q, n in _QUARTILES.items()),
        Row(f"{trial.with_unit('Follow-up')}, with {level} CI"),
        Row("Median", follow_up[0.5], {"analysis": "median follow-up"}, 1),
    ]
    header = [*arm_header(trial), f"{names[-1]}\n(N = {len(patients)})"]
    notes = [*notes, "Follow-up is by reverse Kaplan–Meier. CI: confidence interval."]
    return Table("events", "Events, time to event and follow-up", header, rows, notes)


def _count_rows(trial: Trial) -> list[Row]:
    patients, names = trial.patients, _with_pooled(trial)

    def tally(flags: Any) -> list[int]:
        by_arm = np.bincount(patients[ARM][flags], minlength=len(trial.arms)).tolist()
        return [*by_arm, sum(by_arm)]

    sizes = tally(slice(None))

    def shares(flags: Any) -> list[Cell]:
        return [
            share(k, n, arm=name) for k, n, name in zip(tally(flags), sizes, names, strict=True)
        ]

    cells = [count(size, arm=name) for size, name in zip(sizes, names, strict=True)]
    rows = [Row("Patients", cells, {"analysis": "patients"})]
    for cause, label in (
        (EVENT, "Events"),
        (COMPETING, "Competing events"),
        (CENSORED, "Censored"),
    ):
        if cause == COMPETING and not trial.options.competing:
            continue
        own, keys = patients[CAUSE] == cause, {"analysis": label.lower()}
        rows.append(Row(f"{label}, n (%)", shares(own), keys))
        reasons = _reasons(patients[own]).reindex(patients.index)
        for reason in sorted(reasons.dropna().unique()):
            rows.append(Row(reason, shares(own & (reasons == reason)), keys | {"level": reason}, 1))
    return rows


def _reasons(rows: pd.DataFrame) -> "pd.Series[Any]":
    """ADTTE's description of each event or censoring, or its code, where they are several."""
    for name, prefix in (("EVNTDESC", ""), ("CNSR", "CNSR = ")):
        if name in rows and 1 < rows[name].nunique() <= _MOST_REASONS:
            spelled = [prefix + spell(v) if pd.notna(v) else "Not given" for v in rows[name]]
            return pd.Series(spelled, rows.index, dtype=object)
    return pd.Series(dtype=object)


def _at_risk_row(trial: Trial, found: dict[tuple[Any, float], Record], time: float) -> Row:
    cells = [count(found[i, time]["estimate"], arm=arm) for i, arm in enumerate(trial.arms)]
    return Row("Patients at risk", cells, {"analysis": "at risk", "time": time}, 1)


def _comparison_rows(
    trial: Trial,
    label: str,
    keys: Record,
    cell: Callable[..., Cell],
    estimates: Sequence[Record],
    differences: Sequence[Record],
) -> list[Row]:
    """Each arm's estimate, its difference from the reference, and the test of that."""
    level, versus = percent(trial.options.alpha), {**keys, "analysis": "difference"}
    own = [cell(found, arm=arm) for found, arm in zip(estimates, trial.arms, strict=True)]
    tests = against_reference(trial, probability, [found["p"] for found in differences])
    return [
        Row(f"{label} ({level} CI)", own, keys, 1),
        Row(f"Difference ({level} CI)", against_reference(trial, cell, differences), versus, 1),
        Row("p-value", tests, versus, 1),
    ]


def landmark_rows(
    trial: Trial, read: Callable[..., pd.DataFrame], curves: Distributions, label: str
) -> list[Row]:
    times, arms = trial.landmarks, range(len(trial.arms))
    if not times:
        return []
    at_risk = by_group(curves.at_risk(times))
    rates, differences = by_group(read(times)), by_group(read(times, versus=0))
    rows = []
    for time in times:
        rows += [Row(f"At {trial.at(time)}"), _at_risk_row(trial, at_risk, time)]
        rows += _comparison_rows(
            trial,
            f"{label}, %",
            {"analysis": label.lower(), "time": time},
            partial(interval, decimals=1, scale=100),
            [rates[arm, time] for arm in arms],
            [differences[arm, time] for arm in arms[1:]],
        )
    return rows


def landmark_table(trial: Trial, name: str, title: str, rows: list[Row], notes: list[str]) -> Table:
    notes = [*notes, f"Differences are from {trial.in_words(0)}, in percentage points."]
    if not trial.options.landmarks:
        notes.append("The landmarks were chosen from the data, not specified in advance.")
    return Table(name, title, arm_header(trial), rows, notes)


def _restricted_mean_table(trial: Trial, curves: Distributions) -> Table:
    tau, arms = trial.tau, range(len(trial.arms))
    # Holding the curves level lets the arms that are followed to tau keep their means.
    followed = curves.survival(tau, intervals=False)["estimate"].notna().tolist()
    read = partial(curves.rmst, tau, alpha=trial.options.alpha, extend=True)
    means, differences = by_group(read()), by_group(read(versus=0))
    rows = _comparison_rows(
        trial,
        "Restricted mean",
        {"analysis": "restricted mean", "time": tau},
        partial(interval, decimals=_time_decimals(trial)),
        [means[arm, tau] if followed[arm] else NOT_ESTIMABLE for arm in arms],
        [differences[a, tau] if followed[a] and followed[0] else NOT_ESTIMABLE for a in arms[1:]],
    )
    notes = [f"The area under the Kaplan–Meier curve. Differences are from {trial.in_words(0)}."]
    if trial.options.competing:
        notes.append("Competing events are censored.")
    if trial.options.tau is None:
        notes.append("τ was chosen from the data: it is the shortest of the arms' longest times.")
    if not all(followed):
        notes.append("An arm whose follow-up ends before τ has no estimate.")
    title = trial.with_unit("Restricted mean survival time")
    shown = trial.options.tau or round(tau, _time_decimals(trial) + 1)
    heading = Row(f"Up to τ = {trial.at(shown).removeprefix('time ')}")
    return Table("restricted_mean", title, arm_header(trial), [heading, *rows], notes)


def curve_figure(
    trial: Trial, curves: Distributions, name: str, title: str, rising: bool
) -> Figure:
    end = float(trial.patients[TIME].max())
    ticks = [0.0, *round_times(end, trial.unit, 10).tolist()]
    at_risk = by_group(curves.at_risk(ticks))
    banded = len(trial.arms) <= 3
    note = "Marks show censored patients."
    if banded:
        note += f" Bands are pointwise {percent(trial.options.alpha)} confidence limits."
    return Figure(
        name,
        title,
        partial(figures.draw_curves, trial, curves, rising, ticks, banded),
        [note],
        [_at_risk_row(trial, at_risk, tick) for tick in ticks],
    )

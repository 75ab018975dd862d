"""The section on competing risks: cumulative incidence, Gray's test and the Fine–Gray model."""

from functools import partial

import pandas as pd

from survcpm.models.competing import cumulative_incidence, gray_test
from survcpm.models.fine_gray import fine_gray
from survcpm.report.analyses import BY_ARM, planned_models
from survcpm.report.comparisons import (
    all_arms_row,
    model_heading,
    model_notes,
    pairwise_fits,
    ratio_rows,
    test_rows,
)
from survcpm.report.document import Figure, Section, Table
from survcpm.report.survival import arm_header, curve_figure, landmark_rows, landmark_table
from survcpm.report.trial import CAUSE, COMPETING, EVENT, TIME, Trial
from survcpm.results.classical import ClassicalTest
from survcpm.results.fit import Fit

_BY_CAUSE = f"Surv(`{TIME}`, `{CAUSE}`)"
_CAUSES = {
    EVENT: ("incidence", "Cumulative incidence of the event"),
    COMPETING: ("competing_incidence", "Cumulative incidence of the competing event"),
}


def _gray(right: str, rows: pd.DataFrame) -> ClassicalTest:
    return gray_test(f"{_BY_CAUSE} ~ {right}", rows, EVENT)


def _fine_gray(right: str, rows: pd.DataFrame) -> Fit:
    return fine_gray(f"{_BY_CAUSE} ~ {right}", rows, cause=EVENT)


def competing_section(trial: Trial) -> Section:
    options, seen = trial.options, [c for c in _CAUSES if (trial.patients[CAUSE] == c).any()]
    items: list[Table | Figure] = []
    if seen:
        found = cumulative_incidence(f"{_BY_CAUSE} ~ {BY_ARM}", trial.patients, ci=options.rules.ci)
    for cause in seen:
        curves, (name, title) = found[cause], _CAUSES[cause]
        rows = landmark_rows(trial, partial(curves.cdf, alpha=options.alpha), curves, "Incidence")
        items.append(curve_figure(trial, curves, f"{name}_curves", title, rising=True))
        items.append(landmark_table(trial, name, title, rows, ["Aalen–Johansen estimates."]))
    return Section("Competing risks", [*items, _comparison_table(trial)])


def _comparison_table(trial: Trial) -> Table:
    rows, notes = [], model_notes(trial, "subdistribution hazard ratio")
    for model in planned_models(trial):
        rows += model_heading(trial, model)
        if not model.covariates:
            rows += test_rows(trial, "Gray", _gray, model)
            if len(trial.arms) > 2:
                rows.append(all_arms_row(trial, "Gray", _gray, model))
        fits = pairwise_fits(trial, _fine_gray, model, notes)
        rows += ratio_rows(trial, "Fine–Gray ratio", model, fits, notes)
    title = "Gray's tests and subdistribution hazard ratios of the event"
    return Table("competing_comparison", title, arm_header(trial), rows, notes)

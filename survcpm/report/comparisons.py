"""The arms against the reference: log-rank tests, hazard ratios, and proportional hazards."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd

from survcpm.models.logrank import logrank
from survcpm.models.regression import cox
from survcpm.report.analyses import (
    NOT_ESTIMABLE,
    Model,
    arm_effect,
    attempt,
    fit_model,
    planned_models,
    run_test,
)
from survcpm.report.document import (
    Cell,
    Record,
    Row,
    Section,
    Table,
    chi_square,
    count,
    p_equals,
    probability,
    ratio,
)
from survcpm.report.survival import against_reference, arm_header
from survcpm.report.trial import ARM, OUTCOME, Trial
from survcpm.results.classical import ClassicalTest
from survcpm.results.fit import Fit
from survcpm.results.text import percent

NO_FINITE_RATIO = "A ratio has no finite estimate when, for example, an arm has no events."


def cox_of(trial: Trial) -> Callable[[str, pd.DataFrame], Fit]:
    return lambda right, rows: cox(f"{OUTCOME} ~ {right}", rows, method=trial.options.rules.ties)


def _logrank(right: str, rows: pd.DataFrame) -> ClassicalTest:
    return logrank(f"{OUTCOME} ~ {right}", rows)


def comparison_section(trial: Trial) -> Section:
    notes: list[str] = []
    rows, checks = [], []
    for model in planned_models(trial):
        fits = pairwise_fits(trial, cox_of(trial), model, notes)
        rows += model_heading(trial, model)
        if not model.covariates:
            rows += test_rows(trial, "Log-rank", _logrank, model)
        rows += ratio_rows(trial, "Hazard ratio", model, fits, notes)
        found = [_proportionality(fit, arm) for arm, fit in enumerate(fits, 1)]
        checks += [Row(_title(model)), *_statistic_rows(trial, "Treatment", model.name, found)]
    notes = [*model_notes(trial, "hazard ratio"), *notes]
    tables = [
        Table("comparison", "Log-rank tests and hazard ratios", arm_header(trial), rows, notes)
    ]
    if len(trial.arms) > 2:
        tables.append(_all_arms_table(trial))
    note = (
        "Tests of the scaled Schoenfeld residuals of treatment against time. A small p-value "
        "suggests that the hazard ratio changes with time; the restricted mean does not assume "
        "that it is constant."
    )
    title = "Check of proportional hazards"
    tables.append(Table("proportional_hazards", title, arm_header(trial), checks, [note]))
    return Section("Comparison of the arms", tables)


def _title(model: Model) -> str:
    return model.name.capitalize()


def _analysis(name: str, model: Model) -> str:
    return f"{name.lower().replace('–', '-')}, {model.name}"


def pairwise_fits(
    trial: Trial, regression: Callable[[str, pd.DataFrame], Fit], model: Model, notes: list[str]
) -> list[Fit | None]:
    return [fit_model(regression, model, trial.pair(a), notes) for a in range(1, len(trial.arms))]


def model_heading(trial: Trial, model: Model) -> list[Row]:
    """Its name and, if it had to leave some out, the patients that it used."""
    used = model.rows(trial.patients)[ARM]
    if len(used) == len(trial.patients):
        return [Row(_title(model))]
    cells = [count(int((used == i).sum()), arm=arm) for i, arm in enumerate(trial.arms)]
    keys = {"analysis": f"patients, {model.name}"}
    return [Row(_title(model)), Row("Patients included", cells, keys, 1)]


def model_notes(trial: Trial, measure: str) -> list[str]:
    options, reference = trial.options, trial.in_words(0)
    notes = [f"A {measure} under 1 means a lower rate of the event than with {reference}."]
    if len(trial.arms) > 2:
        notes.append(f"Each comparison uses only the patients of that arm and of {reference}.")
    if options.strata:
        notes.append(f"Strata: {', '.join(options.strata)}.")
    if trial.covariates:
        described = (f"{name} ({how})" for name, how in trial.covariates.items())
        notes.append(f"Covariates: {', '.join(described)}.")
    if options.competing and measure == "hazard ratio":
        notes.append("Competing events are censored, so the hazards are cause-specific.")
    return notes


def _statistic_rows(trial: Trial, name: str, analysis: str, found: Sequence[Record]) -> list[Row]:
    tests = against_reference(trial, probability, [one["p"] for one in found])
    keys = {"analysis": analysis}
    return [
        Row(f"{name} χ² (df)", against_reference(trial, chi_square, found), keys, 1),
        Row(f"{name} p-value", tests, keys, 1),
    ]


def test_rows(
    trial: Trial, name: str, test: Callable[[str, pd.DataFrame], ClassicalTest], model: Model
) -> list[Row]:
    found = [run_test(test, model, trial.pair(arm)) for arm in range(1, len(trial.arms))]
    return _statistic_rows(trial, name, _analysis(name, model), found)


def ratio_rows(
    trial: Trial, name: str, model: Model, fits: Sequence[Fit | None], notes: list[str]
) -> list[Row]:
    alpha, keys = trial.options.alpha, {"analysis": _analysis(name, model)}
    effects = [arm_effect(fit, arm, alpha) for arm, fit in enumerate(fits, 1)]
    if any(effect is NOT_ESTIMABLE for effect in effects):
        notes.append(NO_FINITE_RATIO)
    ratios = [Cell("Reference"), *against_reference(trial, ratio, effects)[1:]]
    tests = against_reference(trial, probability, [effect["p"] for effect in effects])
    return [
        Row(f"{name} ({percent(alpha)} CI)", ratios, keys, 1),
        Row("Wald p-value", tests, keys, 1),
    ]


def _proportionality(fit: Fit | None, arm: int) -> Record:
    if fit is None or not math.isfinite(fit.params[f"{ARM}[T.{arm}]"]):
        return NOT_ESTIMABLE
    found = attempt(fit.check_parallelism)
    return NOT_ESTIMABLE if found is None else dict(found.loc[ARM])


def all_arms_row(
    trial: Trial, name: str, test: Callable[[str, pd.DataFrame], ClassicalTest], model: Model
) -> Row:
    """The test that no arm differs, in one cell, as it belongs to no column."""
    found = run_test(test, model, trial.patients)
    statistic, p = chi_square(found), probability(found["p"])
    text = "NE" if statistic.text == "NE" else f"χ² (df) = {statistic.text}, {p_equals(p.text)}"
    cell = Cell(text, {**statistic.numbers, **p.numbers})
    return Row(f"{name}, all arms", [cell], {"analysis": _analysis(name, model)}, 1)


def _all_arms_table(trial: Trial) -> Table:
    rows, notes = [], ["One test, and one model, of all the patients."]
    fit_all = partial(fit_model, cox_of(trial), patients=trial.patients, notes=notes)
    for model in planned_models(trial):
        rows.append(Row(_title(model)))
        if not model.covariates:
            rows.append(all_arms_row(trial, "Log-rank", _logrank, model))
        fits = [fit_all(model)] * (len(trial.arms) - 1)
        rows += ratio_rows(trial, "Hazard ratio", model, fits, notes)
    return Table("all_arms", "All arms together", arm_header(trial), rows, notes)

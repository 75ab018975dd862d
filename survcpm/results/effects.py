"""Coefficients as the ratios that clinicians read."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.errors import DataError
from survcpm.inference.wald import critical_value, wald_p
from survcpm.inputs.encoder import Component
from survcpm.inputs.messages import name_values, suggest
from survcpm.results.fitted import Fitted
from survcpm.results.frames import frame_of, index_of
from survcpm.results.location_scale import straight_form
from survcpm.results.text import data_value


@dataclass(frozen=True)
class Measure:
    """What an effect is called and means. It is exp(sign × coefficient), or a plain shift."""

    name: str
    meaning: str
    sign: float = 1.0
    is_ratio: bool = True


def measure_of(fitted: Fitted) -> Measure:
    model, description = fitted.model, fitted.description
    if description.cause is not None:
        meaning = f"A ratio above 1 means a higher cumulative incidence of {description.cause}."
        return Measure("subdistribution hazard ratio", meaning)
    y, link = description.outcome_name, model.link.name
    times = description.kind == "survival" or model.call != "cpm"
    higher = "longer times to the event" if times else f"higher values of {y}"
    if description.levels is not None and len(description.levels) == 2:
        higher = f"more chance that {y} is {description.levels[1]}"
    if model.call == "aft" and (form := straight_form(fitted)) and form.baseline.basis.logarithmic:
        return Measure("time ratio", f"A time ratio above 1 means {higher}.")
    if link == "loglog":
        lower = (
            "a higher risk, and so shorter times to the event" if times else f"lower values of {y}"
        )
        return Measure("hazard ratio", f"A hazard ratio above 1 means {lower}.", -model.sign)
    if link == "logit":
        odds = "still being event-free at any time" if times else f"a higher {y}"
        if description.levels is not None and len(description.levels) == 2:
            odds = f"{y} being {description.levels[1]}"
        return Measure("odds ratio", f"Odds ratios are for {odds}: above 1 means {higher}.")
    if link == "cloglog":
        meaning = f"A reverse hazard ratio multiplies -log P({y} ≤ y): above 1 means {higher}."
        return Measure("reverse hazard ratio", meaning)
    meaning = f"A shift is on the {link} scale, and is no ratio of times: above 0 means {higher}."
    return Measure(
        "shift", meaning if times else meaning.replace(", and is no ratio of times", ""), 1.0, False
    )


def measured(fitted: Fitted, contrasts: Floats, alpha: float) -> dict[str, Floats]:
    """Contrasts of the coefficients as the fit's ratio or shift: `estimate`, limits and `p`."""
    measure, z = measure_of(fitted), critical_value(alpha)
    if measure.name == "time ratio" and (form := straight_form(fitted)):
        values, gradients = form.shifts(contrasts * fitted.units)
        errors = form.errors(gradients)
    else:
        values, errors = fitted.combine(measure.sign * contrasts)
    shown = np.array([values, values - z * errors, values + z * errors])
    with np.errstate(over="ignore"):
        estimate, lower, upper = np.exp(shown) if measure.is_ratio else shown
    return {"estimate": estimate, "lower": lower, "upper": upper, "p": wald_p(values, errors)}


def effects(fitted: Fitted, per: Mapping[str, float] | None, alpha: float) -> pd.DataFrame:
    labels, comparisons, contrasts = effect_contrasts(fitted, per)
    measure, found = measure_of(fitted), measured(fitted, contrasts, alpha)
    columns, index = index_of(tuple(found), measure.name), index_of(tuple(labels), "term")
    frame = frame_of(columns, [np.array(list(found.values()))], index)
    frame.attrs |= {
        "measure": measure.name,
        "comparisons": dict(zip(labels, comparisons, strict=True)),
    }
    return frame


def effect_contrasts(
    fitted: Fitted, per: Mapping[str, float] | None
) -> tuple[list[str], list[str], Floats]:
    """A label, the comparison in words, and the contrast, for each effect."""
    if per is not None and not hasattr(per, "items"):
        raise DataError(f"per={per!r} must name its terms, as in per={{'age': 10}}.")
    encoder, per = fitted.encoder, dict({} if per is None else per)
    numeric = [part.name for part in encoder.components if part.kind == "numeric"]
    for name, unit in per.items():
        if name not in numeric:
            raise DataError(
                f"per= names {name!r}, which is no plain numeric term of the model."
                f"{suggest(name, numeric)} Those are: {name_values(numeric, 12) or 'none'}."
            )
        if not isinstance(unit, Real) or not math.isfinite(unit) or unit == 0:
            raise DataError(f"per= gives {name!r} the unit {unit!r}: use a number other than 0.")
    effects: list[tuple[str, str, Any, Any]] = []
    for term in encoder.terms:
        if term.quartiles is not None:
            lower, upper = (data_value(quartile, 5) for quartile in term.quartiles)
            effects.append((term.name, f"{upper} vs {lower}", term.columns, term.quartile_contrast))
            continue
        for column in term.columns:
            if encoder.in_spline(column):
                continue
            parts = [(encoder.components[place], i) for place, i in encoder.recipes[column]]
            unit = float(math.prod(per.get(part.name, 1.0) for part, _ in parts))
            comparison = _comparison(encoder.names[column], parts, per)
            effects.append((encoder.names[column], comparison, [column], unit))
    contrasts = np.zeros((len(effects), len(encoder.names)))
    for contrast, (_, _, columns, weights) in zip(contrasts, effects, strict=True):
        contrast[list(columns)] = weights
    return [effect[0] for effect in effects], [effect[1] for effect in effects], contrasts


def _comparison(name: str, parts: list[tuple[Component, int]], per: Mapping[str, float]) -> str:
    """One coefficient in words. A factor named without "T." is held at a level, not compared."""
    changes, held = [], []
    for part, i in parts:
        if part.kind == "numeric":
            changes.append(f"per {data_value(per.get(part.name, 1), 5)}")
        elif f"{part.name}[T.{part.labels[i]}]" in name:
            changes.append(f"{part.levels[i]} vs {part.levels[part.reference]}")
        else:
            held.append(part.labels[i])
    if len(changes) > 1:
        return "interaction"
    if not changes:
        references = ", ".join(part.labels[part.reference] for part, _ in parts)
        return f"({', '.join(held)}) vs ({references})"
    return f"{changes[0]} within {', '.join(held)}" if held else changes[0]

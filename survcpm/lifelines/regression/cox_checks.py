"""Residuals and tests of proportional hazards for `CoxPHFitter`, arranged as lifelines has them."""

from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats, Ints
from survcpm.errors import warn
from survcpm.inference import residuals as by_row
from survcpm.inference.criteria import chi_square_p
from survcpm.inference.parallelism import TRANSFORMS
from survcpm.inference.schoenfeld import schoenfeld
from survcpm.inference.schoenfeld_trend import event_scale, scale_residuals, trend_statistics
from survcpm.inputs.messages import name_values
from survcpm.lifelines.checks import not_offered
from survcpm.lifelines.exceptions import ProportionalHazardAssumptionError, StatisticalWarning
from survcpm.lifelines.statistical_result import StatisticalResult

if TYPE_CHECKING:
    from survcpm.lifelines.regression.cox import CoxPHFitter

_KINDS = ("martingale", "deviance", "score", "delta_beta", "schoenfeld", "scaled_schoenfeld")
_FEW_VALUES = 10
_CAUTION = (
    "The ``p_value_threshold`` is set at {:g}. With many covariates some will fall under it by "
    "chance, and with many rows even a slight departure will. To see how large a departure is, "
    "call ``check_assumptions(..., show_plots=True)`` and look for lines that are not level."
)
_ADVICE_FOR_LEVELS = (
    "Advice: {0!r} has only {1} values, so each can have its own baseline: pass "
    "`strata=[{0!r}, ...]` to `.fit`."
)
_ADVICE_FOR_NUMBERS = (
    "Advice: an effect that is not linear also fails this test, so try a spline in {0!r}, such as "
    "bs(x, df=4) in a formula. If the effect does change with time, cut {0!r} into groups and pass "
    "them as `strata`, or report `.native_.effects_by_period(breaks)`."
)


def residuals(model: "CoxPHFitter", kind: str) -> pd.DataFrame:
    if kind not in _KINDS:
        raise ValueError(f"kind={kind!r} is not one of {name_values(_KINDS, 6)}.")
    observed = model._record.observed
    if kind not in ("martingale", "deviance"):
        values, rows = _by_covariate(model, kind)
        return pd.DataFrame(values, observed.index[rows], model._index.view(), copy=False)
    rows = model._shown_order
    found = np.empty(len(rows))
    found[model._breslow.solution.solved.rows.timeline.order] = getattr(by_row, kind)(
        model._breslow
    )
    columns = {
        model.duration_col: observed.time[rows],
        model.event_col: observed.event[rows],
        kind: found[rows],
    }
    return pd.DataFrame(columns, observed.index[rows], copy=False)


def _by_covariate(model: "CoxPHFitter", kind: str) -> tuple[Floats, Ints]:
    """The residuals (rows, p), and the place of each row in the training frame."""
    record = model._record
    fitted, solution = record.fitted, record.estimate.solution
    timeline, rows = solution.solved.rows.timeline, model._shown_order
    sources, units = timeline.order, fitted.units
    if kind == "score":
        values, units = by_row.score(record.estimate), 1 / units
    elif kind == "delta_beta":
        values = by_row.influence(record.estimate)
    else:
        values, sources = schoenfeld(record.estimate), sources[timeline.exact]
        rows = rows[record.observed.event[rows]]
        if kind == "schoenfeld":
            units = fitted.scaling.scales
        else:
            values = scale_residuals(record.estimate, values)
    places = np.empty(len(timeline.order), dtype=np.intp)
    places[sources] = np.arange(len(sources))
    table = np.full((len(units), len(rows)), np.nan)
    table[solution.columns] = values.take(places[rows], axis=1) * units[solution.columns, None]
    table[~np.isfinite(solution.slopes)] = np.nan
    return table[record.order].T, rows


def proportional_hazard_test(
    fitted_cox_model: Any,
    training_df: pd.DataFrame,
    time_transform: Any = "rank",
    precomputed_residuals: Any = None,
    **kwargs: Any,
) -> StatisticalResult:
    """Test each coefficient for a trend in its scaled Schoenfeld residuals.

    This is Grambsch and Therneau's approximation; ``.native_.check_parallelism()`` is the exact
    score test. `time_transform` is "rank", "km", "log", "identity", "all" or a list of them.
    """
    if not hasattr(type(fitted_cox_model), "_shown_order"):
        raise not_offered("this test for that fitter", "Use .native_.check_parallelism().")
    model = fitted_cox_model._on(training_df)
    if precomputed_residuals is None:
        scaled, rows = _by_covariate(model, "scaled_schoenfeld")
    else:
        rows = model._shown_order[model._record.observed.event[model._shown_order]]
        scaled = _in_our_order(model, precomputed_residuals, rows)
    single = isinstance(time_transform, str) and time_transform != "all"
    if single:
        transforms = [time_transform]
    else:
        every = isinstance(time_transform, str)
        transforms = ["rank", "identity", "log", "km"] if every else list(time_transform)
    statistics = _statistics(model, scaled, rows, transforms)
    if not single:
        return _result(model, statistics, transforms, kwargs)
    return StatisticalResult(
        chi_square_p(statistics[0], 1),
        model._series(statistics[0], "se"),
        list(model._record.names),
        "proportional_hazard_test",
        time_transform=time_transform,
        **_notes(model) | kwargs,
    )


def _in_our_order(model: "CoxPHFitter", given: Any, rows: Ints) -> Floats:
    labels, names = model._record.observed.index[rows], model._record.names
    if np.shape(given) != (len(rows), len(names)):
        raise ValueError(
            "precomputed_residuals must be compute_residuals(df, 'scaled_schoenfeld')."
        )
    if isinstance(given, pd.DataFrame):
        given = given[names] if given.index.equals(labels) else given.loc[labels, names]
    return np.asarray(given, dtype=float)


def _scales(model: "CoxPHFitter", rows: Ints, transforms: list[str]) -> list[Floats]:
    times = model._record.observed.time[rows]
    if unknown := [name for name in transforms if name not in TRANSFORMS]:
        raise ValueError(f"time_transform={unknown[0]!r} is not one of {name_values(TRANSFORMS)}.")
    if "log" in transforms and times.min() <= 0:
        raise ValueError("time_transform='log' needs every event after time 0. Use 'km' or 'rank'.")
    fitted_rows = model._record.rows
    return [event_scale(fitted_rows, name, times) for name in transforms]


def _statistics(model: "CoxPHFitter", scaled: Floats, rows: Ints, transforms: list[str]) -> Floats:
    variances = model._coefficients[1] ** 2
    scales = _scales(model, rows, transforms)
    return np.array([trend_statistics(scaled, scale, variances) for scale in scales])


def _notes(model: "CoxPHFitter") -> dict[str, Any]:
    return {"null_distribution": "chi squared", "degrees_of_freedom": 1, "model": repr(model)}


def _result(
    model: "CoxPHFitter", statistics: Floats, transforms: list[str], notes: dict[str, Any]
) -> StatisticalResult:
    names = [(name, transform) for transform in transforms for name in model._record.names]
    flat, title = statistics.ravel(), "proportional_hazard_test"
    return StatisticalResult(chi_square_p(flat, 1), flat, names, title, **_notes(model) | notes)


def check_assumptions(
    model: "CoxPHFitter",
    advice: bool,
    resamples: int | None,
    threshold: float,
    columns: Any,
    raise_on_fail: bool,
) -> list[Any]:
    """`resamples` is the number of bootstrap lines in each plot, or None for no plots."""
    record, transforms = model._record, ["rank", "km"]
    asked = record.names if columns is None else [columns] if np.ndim(columns) == 0 else columns
    if unknown := [name for name in asked if name not in record.names]:
        raise KeyError(f"The model has no coefficient {name_values(unknown)}.")
    scaled, rows = _by_covariate(model, "scaled_schoenfeld")
    statistics = _statistics(model, scaled, rows, transforms)
    p = chi_square_p(statistics, 1)
    chosen = [j for j, name in enumerate(record.names) if name in asked]
    failed = [j for j in chosen if p[:, j].min() <= threshold]
    if untested := [record.names[j] for j in chosen if np.isnan(p[:, j]).any()]:
        warn(
            f"There is no test for {name_values(untested, 12)}: the coefficient is infinite or set "
            "to 0 by the lasso, or all the events are at one time.",
            StatisticalWarning,
        )
    if failed:
        if advice:
            print(fill(_CAUTION.format(threshold), 100), end="\n\n")
        _result(model, statistics, transforms, {}).print_summary()
        print()
    elif len(untested) < len(chosen):
        print("Proportional hazard assumption looks okay.")
    for number, j in enumerate(failed, 1):
        name, least = record.names[j], p[:, j].min()
        shown = f"{least:.4f}" if least >= 5e-5 else "<5e-05"
        print(
            f"\n{number}. Variable '{name}' failed the non-proportional test: p-value is {shown}.\n"
        )
        if advice:
            count = len(pd.unique(record.rows.x[record.order[j]]))
            text = _ADVICE_FOR_LEVELS if count <= _FEW_VALUES else _ADVICE_FOR_NUMBERS
            print(fill(text.format(name, count), 100, initial_indent="   "), end="\n\n")
    axes = []
    if resamples is not None:
        from survcpm.lifelines.regression.plots import residual_trends

        scales = dict(zip(transforms, _scales(model, rows, transforms), strict=True))
        axes = [
            residual_trends(record.names[j], scaled[:, j], scales, p[:, j], resamples)
            for j in chosen
            if record.names[j] not in untested
        ]
    if failed and raise_on_fail:
        names = name_values([record.names[j] for j in failed], 12)
        raise ProportionalHazardAssumptionError(f"The hazards are not proportional in {names}.")
    return axes

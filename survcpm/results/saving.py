"""A fit as a record of plain values: format version 1, which docs/saving.md describes.

Files outlive releases. Renaming a field that is written here needs a new version and a migration
in `models.loading`.
"""

from dataclasses import asdict, fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.errors import ConvergenceError, DataError
from survcpm.inference.wald import critical_value
from survcpm.inputs.archive import pack
from survcpm.inputs.saving import write_whole
from survcpm.likelihoods.axis import Axis
from survcpm.likelihoods.smooth_baseline import SmoothBaseline
from survcpm.results.fitted import Fitted
from survcpm.results.location_scale import straight_form

KIND, VERSION = "survcpm fit", 1
OPTIONS = ("Spline", "Ridge", "ElasticNet", "Firth")


def save(fitted: Fitted, path: "str | PathLike[str]", rows: bool) -> None:
    model, description = fitted.model, fitted.description
    if rows and isinstance(_option(model.penalty), str):
        raise DataError(
            f"The penalty '{model.penalty}' belongs to an adapter, and cannot be fitted again from "
            "a file. Save without rows=True, or pickle the adapter."
        )
    record = {
        "format": KIND,
        "version": VERSION,
        "model": _fields(model)
        | {"link": model.link.name, "baseline": _option(model.baseline)}
        | {"penalty": _option(model.penalty)},
        "description": _fields(description, "labels", "dropped")
        | {"nobs": description.nobs, "n_dropped": len(description.dropped)},
        "encoder": _fields(fitted.encoder)
        | {"terms": [asdict(term) for term in fitted.encoder.terms]}
        | {
            name: [c._asdict() for c in getattr(fitted.encoder, name)]
            for name in ("components", "strata")
        },
        "scaling": _fields(fitted.scaling),
        "strata": fitted.strata_labels,
        "robust": fitted.estimate.robust,
    }
    record |= {"rows": _rows(fitted)} if rows else {"estimate": _estimate(fitted)}
    write_whole({Path(path): pack(record)})


def _fields(instance: Any, *but: str) -> dict[str, Any]:
    return {f.name: getattr(instance, f.name) for f in fields(instance) if f.name not in but}


def _option(value: Any) -> Any:
    if type(value).__name__ not in OPTIONS:
        return None if value is None else str(value)
    return {"class": type(value).__name__, **_fields(value)}


def _estimate(fitted: Fitted) -> dict[str, Any]:
    estimate, sd = fitted.estimate, fitted.random_sd
    solution, form = estimate.solution, straight_form(fitted)
    record = {
        "slopes": solution.finite_slopes,
        "covariance": form.theta_covariance() if form else estimate.covariance.slopes,
        "slope_covariance": estimate.slope_covariance,
        "held": estimate.held,
        "is_shrunk": estimate.is_shrunk,
        "n_clusters": estimate.n_clusters,
        "n_parameters": estimate.n_parameters,
        "llf": solution.log_likelihood,
        "llnull": _null_log_likelihood(fitted),
        "baseline": _baseline(fitted),
        "limit": None if solution.separation is None else _limit(fitted),
        "random": None,
    }
    if sd is not None:
        z = critical_value(0.05)
        record["random"] = {
            "estimate": sd.estimate,
            "statistic": sd.statistic,
            "node_range": sd.node_range,
            "z": z,
            "limits": sd.limits(z),
            "n_clusters": len(fitted.random_labels or ()),
        }
    return record


def _null_log_likelihood(fitted: Fitted) -> float:
    try:
        return fitted.estimate.null_solution.log_likelihood
    except ConvergenceError:
        return np.nan


def _baseline(fitted: Fitted) -> dict[str, Any]:
    estimate = fitted.estimate
    baseline = estimate.baseline
    if isinstance(baseline, SmoothBaseline):
        return _fields(baseline, "link", "information", "rows") | {"basis": _fields(baseline.basis)}
    separated = estimate.solution.separation is not None
    count = len(estimate.limit.levels) if separated else len(fitted.strata_labels or [0])
    axes = [baseline.axis(stratum) for stratum in range(count)]
    alpha = [baseline.alpha(stratum, axis.steps) for stratum, axis in enumerate(axes)]
    return {"axes": _axes(axes), "alpha": _ragged(alpha)}


def _limit(fitted: Fitted) -> dict[str, Any]:
    limit = fitted.estimate.limit
    # The limit lists the rows' distinct scores along the infinite coefficients.
    if np.bincount(limit.parents).max() > 4 * np.count_nonzero(limit.separation.limits):
        raise DataError(
            "This fit's infinite coefficients order the rows one by one, so its predictions would "
            "give their covariates away. Save it with rows=True, or fit with penalty=sc.Firth()."
        )
    return {
        "separation": _fields(limit.separation),
        "axes": _axes(limit.axes),
        "frontiers": [_ragged([frontier.T for frontier in edge]) for edge in limit.frontiers],
        "parents": limit.parents,
        "levels": limit.levels,
    }


def _axes(axes: list[Axis]) -> dict[str, Any]:
    """One entry for each field, so that ten thousand strata are not ten thousand members."""
    columns = {field.name: [getattr(axis, field.name) for axis in axes] for field in fields(Axis)}
    return {
        name: _ragged(column) if name in ("steps", "lows", "highs", "gaps") else np.array(column)
        for name, column in columns.items()
    }


def _ragged(arrays: list[Floats | None] | list[Floats]) -> dict[str, Any]:
    """Arrays end to end. A length of -1 stands for None."""
    present = [array for array in arrays if array is not None]
    lengths = np.array([-1 if array is None else len(array) for array in arrays])
    return {"lengths": lengths, "values": np.concatenate(present) if present else np.zeros(0)}


def _rows(fitted: Fitted) -> dict[str, Any]:
    """The rows in the sample's order, as the likelihood reads them."""
    problem, estimate = fitted.estimate.solution.problem, fitted.estimate
    rows, timeline = problem.rows, problem.rows.timeline
    back = np.argsort(timeline.order)
    bounds = {"low": timeline.low, "high": timeline.high, "entry": timeline.entry}
    return {
        **{name: None if at is None else timeline.values[at[back]] for name, at in bounds.items()},
        "exact": timeline.exact[back],
        "x": rows.x[:, back],
        "weights": None if rows.weights is None else rows.weights[back],
        "offset": None if rows.offset is None else rows.offset[back],
        "strata": timeline.row_strata()[back],
        "clusters": estimate.clusters,
        "random": getattr(problem.family, "clusters", None),
        "competing": getattr(problem.family, "competing", None),
        "random_labels": fitted.random_labels,
        "sources": [[name, _column(values)] for name, values in fitted.sources.items()],
        "labels": _index(fitted.description.labels),
        "dropped": _index(fitted.description.dropped),
    }


def _column(values: Any) -> dict[str, Any]:
    if values.dtype.kind != "O":
        return {"values": values}
    codes, levels = pd.factorize(values)
    return {"codes": codes, "levels": levels.tolist()}


def _index(index: pd.Index) -> list[dict[str, Any]]:
    levels = (index.get_level_values(level) for level in range(index.nlevels))
    return [{"name": level.name, **_column(np.asarray(level))} for level in levels]

"""`load`: a `Fit` from the file that `Fit.save` wrote."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from survcpm.arrays import Floats
from survcpm.estimation.separation import Separation
from survcpm.inference import stored
from survcpm.inference.dense_covariance import DenseCovariance
from survcpm.inference.limit import Limit
from survcpm.inputs.archive import MALFORMED, damaged, unpack
from survcpm.inputs.design import Design
from survcpm.inputs.encoder import Component, Encoder, Term
from survcpm.inputs.outcome import Outcome
from survcpm.inputs.rows import Rows, Scaling
from survcpm.inputs.sample import Groups, Sample
from survcpm.inputs.timeline import make_timeline
from survcpm.likelihoods.axis import Axis
from survcpm.likelihoods.bases import Basis
from survcpm.likelihoods.free import StepBaseline
from survcpm.likelihoods.links import Link, named_link
from survcpm.likelihoods.protocol import Baseline
from survcpm.likelihoods.smooth_baseline import SmoothBaseline
from survcpm.models.fine_gray import fit_cause
from survcpm.models.parametric_baseline import Spline
from survcpm.models.penalties import ElasticNet, Firth, Ridge
from survcpm.models.problems import pose_problem
from survcpm.models.regression import solve_sample
from survcpm.results.description import Description
from survcpm.results.fine_gray import FineGrayFit
from survcpm.results.fit import Fit
from survcpm.results.fitted import Fitted, Model
from survcpm.results.saving import KIND, VERSION

_OPTIONS: dict[str, Any] = {
    "Spline": Spline,
    "Ridge": Ridge,
    "ElasticNet": ElasticNet,
    "Firth": Firth,
}
_NO_INFORMATION: Any = None


def load(path: "str | PathLike[str]") -> Fit:
    """Read a fit that `Fit.save` wrote. Reading runs no code from the file.

    A file that is cut off or damaged, or from a newer survcpm, raises a `ValueError`.
    """
    record = unpack(Path(path), KIND, VERSION)
    try:
        fitted = _fitted(record)
    except MALFORMED as error:
        raise damaged(Path(path), KIND) from error
    return Fit(fitted) if fitted.description.cause is None else FineGrayFit(fitted)


def _fitted(record: dict[str, Any]) -> Fitted:
    model, counts, encoder = record["model"], dict(record["description"]), dict(record["encoder"])
    options = {name: _option(model[name]) for name in ("baseline", "penalty")}
    model = Model(**model | options | {"link": named_link(model["link"])})
    encoder["terms"] = tuple(Term(**term) for term in encoder["terms"])
    for name in ("components", "strata"):
        encoder[name] = tuple(Component(**component) for component in encoder[name])
    labels, dropped = pd.RangeIndex(counts.pop("nobs")), pd.Index([None] * counts.pop("n_dropped"))
    description = Description(labels=labels, dropped=dropped, **counts)
    parts = model, description, Encoder(**encoder), Scaling(**record["scaling"])
    if "rows" in record:
        return _refitted(record, *parts)
    estimate, random = record["estimate"], record["estimate"]["random"]
    unnamed = None if random is None else (None,) * random["n_clusters"]
    return Fitted(
        *parts, _estimate(estimate, record["robust"], model.link), {}, record["strata"], unnamed
    )


def _option(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    arguments = dict(value)
    if (kind := _OPTIONS[arguments.pop("class")]) is Ridge:
        del arguments["l1_ratio"]
    return kind(**arguments)


def _estimate(record: dict[str, Any], robust: bool, link: Link) -> stored.StoredEstimate:
    limit = None if record["limit"] is None else _limit(record["limit"])
    sd = None
    if (random := record["random"]) is not None:
        given = {name: random[name] for name in ("estimate", "statistic", "node_range")}
        sd = stored.StoredSd(**given, known={random["z"]: random["limits"]})
    plain = ("slope_covariance", "held", "is_shrunk", "n_clusters", "n_parameters")
    return stored.StoredEstimate(
        **{name: record[name] for name in plain},
        solution=stored.StoredSolution(
            log_likelihood=record["llf"],
            finite_slopes=record["slopes"],
            separation=None if limit is None else limit.separation,
        ),
        null_solution=stored.StoredSolution(log_likelihood=record["llnull"]),
        robust=robust,
        covariance=DenseCovariance(record["covariance"], len(record["slopes"])),
        curve_covariance=stored.NoCovariance(),
        baseline=_baseline(record["baseline"], link),
        limit=limit,
        random_sd=sd,
    )


def _baseline(record: dict[str, Any], link: Link) -> Baseline:
    if "basis" in record:
        parts: dict[str, Any] = record | {"basis": Basis(**record["basis"])}
        return SmoothBaseline(link, _NO_INFORMATION, None, **parts)
    alpha, axes = record["alpha"], _axes(record["axes"])
    starts = np.append(0, alpha["lengths"].cumsum())
    return StepBaseline(link, _NO_INFORMATION, None, alpha["values"], starts, axes.__getitem__)


def _limit(record: dict[str, Any]) -> Limit:
    frontiers = [[frontier.T for frontier in _split(edge)] for edge in record["frontiers"]]
    separation, axes = Separation(**record["separation"]), _axes(record["axes"])
    return Limit(separation, axes, None, frontiers, record["parents"], record["levels"])


def _axes(record: dict[str, Any]) -> list[Axis]:
    columns = [_split(c) if isinstance(c, dict) else c.tolist() for c in record.values()]
    return [Axis(**dict(zip(record, row, strict=True))) for row in zip(*columns, strict=True)]


def _split(ragged: dict[str, Any]) -> list[Any]:
    lengths = ragged["lengths"]
    parts = np.split(ragged["values"], np.maximum(lengths, 0).cumsum()[:-1])
    return [None if length < 0 else part for length, part in zip(lengths, parts, strict=True)]


def _refitted(
    record: dict[str, Any], model: Model, described: Description, encoder: Encoder, scaling: Scaling
) -> Fitted:
    """Solve the stored rows again: that repeats the first fit, step for step."""
    stored_rows, n = record["rows"], described.nobs

    def numbers(name: str) -> Floats | None:
        # The kernels check nothing, so every array must have its length and no NaN.
        if stored_rows[name] is None:
            return None
        values = np.ascontiguousarray(stored_rows[name], dtype=float).reshape(n)
        if np.isnan(values).any():
            raise ValueError(name)
        return values

    def groups(key: str, name: str | None, labels: Any = None) -> Groups | None:
        if name is None:
            return None
        distinct, codes = np.unique(stored_rows[key].reshape(n), return_inverse=True)
        return Groups(name, codes, labels or tuple(distinct.tolist()))

    low, weights, offset = numbers("low"), numbers("weights"), numbers("offset")
    if low is None:
        raise ValueError("low")
    exact = stored_rows["exact"].astype(bool).reshape(n)
    named = described.kind, described.outcome_text, described.outcome_name
    outcome = Outcome(*named, low, exact, numbers("high"), numbers("entry"), described.levels)
    x = stored_rows["x"].astype(float).reshape(len(encoder.names), n)
    sources = {name: _column(column) for name, column in stored_rows["sources"]}
    sample = Sample(
        formula=described.formula,
        outcome=outcome,
        design=Design(tuple(x), offset, encoder, sources),
        weights=weights,
        weights_name=described.weights_name,
        whole_weights=weights is None or bool((weights == np.rint(weights)).all()),
        clusters=groups("clusters", model.cluster),
        strata=groups("strata", model.strata, record["strata"]),
        groups=None,
        labels=_index(stored_rows["labels"]),
        dropped=_index(stored_rows["dropped"]),
        n_zero_weight=described.n_zero_weight,
        random=groups("random", model.random, stored_rows["random_labels"]),
    )
    timeline = make_timeline(outcome, None if sample.strata is None else sample.strata.codes)
    order = timeline.order
    weights, offset = (None if values is None else values[order] for values in (weights, offset))
    arranged = Rows(timeline, x.take(order, axis=1), weights, offset), scaling
    if described.cause is None:
        fitted = solve_sample(
            sample, model, record["robust"], *pose_problem(sample, model, arranged)
        )
    else:
        ended = replace(outcome, exact=exact | stored_rows["competing"].astype(bool).reshape(n))
        fitted = fit_cause(replace(sample, outcome=ended), described.cause, exact, arranged)._fitted
    return replace(
        fitted, description=replace(described, labels=sample.labels, dropped=sample.dropped)
    )


def _column(record: dict[str, Any]) -> Any:
    if "values" in record:
        return record["values"]
    return np.fromiter([*record["levels"], None], dtype=object)[record["codes"]]


def _index(levels: Any) -> pd.Index:
    arrays = [pd.Index(_column(level), name=level["name"]).infer_objects() for level in levels]
    return arrays[0] if len(arrays) == 1 else pd.MultiIndex.from_arrays(arrays)

"""The folds of a cross-validation: dealt at random, or read from a column."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np

from survcpm.arrays import Bools, Ints
from survcpm.errors import DataError, DroppedRowsWarning
from survcpm.inputs.groups import Groups
from survcpm.inputs.messages import name_values
from survcpm.inputs.sample import Sample, regression_sample


def event_rows(sample: Sample) -> Bools:
    """The rows that are not right-censored; of a binary outcome, those at its rarer value."""
    outcome = sample.outcome
    if outcome.high is not None:
        return outcome.high < np.inf
    highest = outcome.low == outcome.low.max()
    if outcome.exact.all() and (highest | (outcome.low == outcome.low.min())).all():
        return highest if 2 * highest.sum() <= len(highest) else ~highest
    return outcome.exact


def random_folds(sample: Sample, n_folds: int, seed: int) -> Groups:
    clusters = sample.clusters
    if clusters is None and sample.outcome.entry is not None:
        raise DataError(
            f"{sample.outcome.text} may have several rows for one patient, and they must stay in "
            "one fold. Pass cluster= with the patient's identifier, even if each has one row."
        )
    units: Ints = np.arange(len(sample.labels)) if clusters is None else clusters.codes
    if not isinstance(n_folds, Integral) or not 2 <= n_folds <= units.max() + 1:
        raise ValueError(
            f"folds={n_folds!r} must be a column's name, or a whole number from 2 to "
            f"{units.max() + 1:,}, the number of {'rows' if clusters is None else 'clusters'}."
        )
    return Groups("fold", _deal(units, event_rows(sample), n_folds, seed), tuple(range(n_folds)))


def named_folds(sample: Sample, data: Any, column: str) -> Groups:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DroppedRowsWarning)
        again = regression_sample(sample.formula, data, weights=sample.weights_name, cluster=column)
    folds, clusters = again.clusters, sample.clusters
    assert folds is not None
    if not again.labels.equals(sample.labels):
        rows = name_values(sample.labels.symmetric_difference(again.labels).tolist())
        raise DataError(
            f"Column {column!r} must give a fold to just the rows that the model uses, but rows "
            f"{rows} lack a fold or a cluster. Fill them in, or drop these rows."
        )
    if len(folds.labels) < 2:
        raise DataError(f"Column {column!r} has one value, and cross-validation needs two folds.")
    if clusters is not None:
        home = np.empty(len(clusters.labels), dtype=np.intp)
        home[clusters.codes] = folds.codes
        if len(split := np.unique(clusters.codes[home[clusters.codes] != folds.codes])):
            raise DataError(
                f"Column {column!r} splits {clusters.name} "
                f"{name_values([clusters.labels[code] for code in split[:6]])} between folds. "
                "Give all the rows of a cluster one fold."
            )
    return folds


def _deal(units: Ints, events: Bools, n_folds: int, seed: int) -> Ints:
    """The fold of each row. Units stay whole, and are dealt out in order of their events."""
    counts = np.bincount(units, events)
    shuffled = np.random.default_rng(seed).permutation(len(counts))
    folds = np.empty(len(counts), dtype=np.intp)
    folds[shuffled[np.argsort(-counts[shuffled], kind="stable")]] = np.arange(len(counts)) % n_folds
    return folds[units]

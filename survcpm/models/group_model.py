"""What the classical tests share: groups to compare, and the regression on them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from survcpm.errors import DataError, FormulaError
from survcpm.inputs.sample import Groups, Sample, regression_sample
from survcpm.models.regression import fit_sample
from survcpm.results.fit import Fit
from survcpm.results.fitted import Model


def compared_groups(sample: Sample) -> Groups:
    """The groups of a `grouped_sample`, of which a test needs two."""
    groups = sample.groups
    assert groups is not None
    if (groups.name, groups.labels) == ("group", ("all",)):
        raise FormulaError(
            f"{sample.formula!r} names no groups to compare: put their column after the ~."
        )
    if len(groups.labels) < 2:
        raise DataError(
            f"{groups.name!r} is {groups.labels[0]!r} in every row used, and a test needs at least "
            "two groups. Check that column, and which rows were selected."
        )
    return groups


def group_frame(groups: Groups, columns: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(columns, pd.Index(groups.labels, name=groups.name, tupleize_cols=False))


def postpone_fit(sample: Sample, model: Model) -> Callable[[], Fit]:
    return postpone(sample, partial(fit_sample, model=model))


def postpone(sample: Sample, fit: Callable[[Sample], Fit]) -> Callable[[], Fit]:
    """A call that fits the groups as one factor, whatever becomes of the data."""
    outcome = sample.outcome
    arrays = {name: value for name, value in vars(outcome).items() if isinstance(value, np.ndarray)}
    copies: dict[str, Any] = {name: value.copy() for name, value in arrays.items()}
    weights = None if sample.weights is None else sample.weights.copy()
    own = replace(sample, outcome=replace(outcome, **copies), weights=weights)
    return partial(_fit_groups, fit, own)


def _fit_groups(fit: Callable[[Sample], Fit], sample: Sample) -> Fit:
    return fit(_with_design(sample))


def _with_design(sample: Sample) -> Sample:
    # Only the right side is read again: the outcome here is a stand-in, under a name of its own.
    columns: dict[str, Any] = {}
    terms = []
    for function, groups in (("C", sample.groups), ("strata", sample.strata)):
        if groups is not None:
            name = groups.name.replace("`", "")
            columns[name] = pd.Categorical.from_codes(groups.codes, pd.Index(groups.labels))
            terms.append(f"{function}(`{name}`)")
    stand_in = "y" + "_" * max(map(len, columns))
    columns[stand_in] = np.arange(len(sample.labels))
    read = regression_sample(f"{stand_in} ~ {' + '.join(terms)}", columns)
    return replace(sample, design=read.design, strata=read.strata, groups=None)

"""Rows in pairs: one in each of two groups, for each subject."""

from dataclasses import replace

import numpy as np

from survcpm.arrays import Ints
from survcpm.errors import DataError, DroppedRowsWarning, warn
from survcpm.inputs.messages import name_rows
from survcpm.inputs.sample import Sample


def complete_pairs(sample: Sample, missing: str) -> tuple[Sample, Ints]:
    """Leave out rows without a partner. Returns the rest, and each pair's rows: (2, pairs).

    The sample has two groups and no weights, and its clusters name the subjects.
    """
    groups, subjects = sample.groups, sample.clusters
    assert groups is not None
    assert subjects is not None
    n, places = len(groups.codes), groups.codes * len(subjects.labels) + subjects.codes
    rows: Ints = np.full(2 * len(subjects.labels), -1)
    rows[places] = np.arange(n)
    if np.count_nonzero(rows >= 0) < n:
        raise DataError(
            f"A value of {subjects.name!r} appears twice with the same {groups.name!r}, in "
            f"{name_rows(sample.labels, np.bincount(places)[places] > 1)}. A pair has one row in "
            "each group: correct these rows, or fit a model with a random intercept."
        )
    rows = rows.reshape(2, -1)
    complete = rows.min(axis=0) >= 0
    if complete.all():
        return sample, rows
    kept = complete[subjects.codes]
    report = f"By {subjects.name!r}, no partner exists for {name_rows(sample.labels, ~kept)}"
    if missing == "raise" or not kept.any():
        raise DataError(f"{report}. Check that it names the same subjects in both groups.")
    warn(f"{report}. These rows are left out.", DroppedRowsWarning)
    outcome = sample.outcome
    rest = replace(
        sample,
        outcome=replace(outcome, low=outcome.low[kept], exact=outcome.exact[kept]),
        groups=replace(groups, codes=groups.codes[kept]),
        clusters=replace(
            subjects,
            codes=(complete.cumsum() - 1)[subjects.codes[kept]],
            labels=tuple(subjects.labels[place] for place in np.flatnonzero(complete)),
        ),
        labels=sample.labels[kept],
        dropped=sample.labels[~kept].append(sample.dropped)
        if len(sample.dropped)
        else sample.labels[~kept],
    )
    return rest, (kept.cumsum() - 1)[rows[:, complete]]

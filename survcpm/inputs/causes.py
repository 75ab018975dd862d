"""The causes in a sample of competing risks."""

from typing import Any

from survcpm.arrays import Bools
from survcpm.errors import DataError
from survcpm.inputs.comparisons import find_levels
from survcpm.inputs.messages import name_values
from survcpm.inputs.sample import Sample

MAX_CAUSES = 100


def censoring_code(censored: object) -> object:
    if censored is None:
        raise ValueError("censored= takes the code for censoring, such as 0.")
    return censored


def list_causes(sample: Sample, censored: object) -> dict[Any, int]:
    """Each cause's label, with its code in the sample."""
    assert sample.causes is not None
    name, labels = sample.causes.name, sample.causes.labels
    if len(labels) > MAX_CAUSES:
        raise DataError(
            f"{name!r} holds {len(labels):,} codes, past the limit of {MAX_CAUSES} causes. "
            "Check that the cause comes last in Surv(), or merge rare causes."
        )
    skipped = find_levels(labels, [censored])[0]
    causes = {label: code for code, label in enumerate(labels) if code != skipped}
    if not causes:
        raise DataError(
            f"{name!r} is {censored!r}, the code for censoring, in every row used, so there are "
            "no events. Check how the causes are coded."
        )
    return causes


def find_cause(sample: Sample, cause: object, censored: object) -> tuple[str, Bools]:
    """The cause in words, and the rows that end in it."""
    assert sample.causes is not None
    causes = list_causes(sample, censored)
    labels = list(causes)
    if (place := find_levels(labels, [cause])[0]) < 0:
        raise DataError(
            f"cause={cause!r} is not among the events in {sample.causes.name!r}, which are "
            f"{name_values(labels, 12)}. Choose one of those."
        )
    return f"{sample.causes.name} = {labels[place]}", sample.causes.codes == causes[labels[place]]

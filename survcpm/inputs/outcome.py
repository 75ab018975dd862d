"""The left side of a formula, evaluated and checked."""

from dataclasses import dataclass
from typing import Literal

from survcpm.arrays import Bools, Floats

OutcomeKind = Literal["observed", "survival", "interval", "assay"]


@dataclass(frozen=True, eq=False)
class Outcome:
    """What is known about Y in each row. The arrays may be views of the user's data.

    Attributes
    ----------
    kind
        Which left side was written: ``y``, ``Surv``, ``Interval`` or ``Assay``.
    text
        The left side as written.
    name
        What to call the axis of Y: the time or value column.
    low
        Y itself where `exact`; elsewhere a bound, low < Y, which is -inf when open.
    exact
        Whether Y was observed.
    high
        Y <= high (Y < high in the inexact rows of an assay); +inf when open, `low` where `exact`.
        None when every inexact row is right-censored.
    entry
        The row was seen only because Y > entry. None without delayed entry.
    levels
        For a categorical, boolean or two-valued text outcome, the labels from lowest to highest;
        `low` then holds positions in it.
    ordered
        False for nominal levels, which only Pearson's test reads.
    """

    kind: OutcomeKind
    text: str
    name: str
    low: Floats
    exact: Bools
    high: Floats | None = None
    entry: Floats | None = None
    levels: tuple[object, ...] | None = None
    ordered: bool = True

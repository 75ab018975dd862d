import numpy as np
from numpy.typing import NDArray

from survcpm.arrays import Floats, Ints

def fill_risk_table(
    position: Ints,
    exact: NDArray[np.uint8],
    weights: Floats | None,
    starts: Ints,
    events_out: Floats,
    survivors_out: Floats,
) -> None: ...
def fill_product_limit(
    events: Floats, survivors: Floats, starts: Ints, survival_out: Floats, cdf_out: Floats
) -> None: ...
def fill_greenwood_terms(events: Floats, survivors: Floats, terms_out: Floats) -> None: ...
def fill_steps(values: Floats, events: Floats, start: int, stop: int, steps_out: Floats) -> int: ...
def fill_ends(
    values: Floats, events: Floats, survivors: Floats, starts: Ints, ends_out: Floats
) -> None: ...
def fill_running_sums(terms: Floats, starts: Ints, sums_out: Floats) -> None: ...
def fill_neighbour_cuts(
    position: Ints,
    exact: NDArray[np.uint8],
    row_starts: Ints,
    events: Floats,
    survivors: Floats,
    upper_out: Ints,
    lower_out: Ints,
    cut_starts_out: Ints,
) -> None: ...
def fill_survivor_sums(
    entry: Ints,
    position: Ints,
    exact: NDArray[np.uint8],
    terms: Floats,
    entering: Floats,
    sums_out: Floats,
) -> None: ...

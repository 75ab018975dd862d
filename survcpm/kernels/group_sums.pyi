import numpy as np
from numpy.typing import NDArray

from survcpm.arrays import Floats, Ints

def fill_group_sums(
    position: Ints,
    exact: NDArray[np.uint8],
    group: Ints,
    weights: Floats | None,
    starts: Ints,
    entry: Ints | None,
    by_entry: Ints | None,
    events: Floats,
    survivors: Floats,
    emphasis: Floats | None,
    hypergeometric: bool,
    observed_out: Floats,
    expected_out: Floats,
    shared_out: Floats,
) -> None: ...
def fill_means(
    values: Floats,
    codes: Ints,
    counts: Floats | None,
    origin: float,
    unit: float,
    sizes_out: Floats,
    means_out: Floats,
) -> float: ...

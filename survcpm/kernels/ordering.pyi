import numpy as np
from numpy.typing import NDArray

from survcpm.arrays import Floats, Ints

def fill_sort_keys(
    values: Floats,
    strata: Ints | None,
    stratum_bits: int,
    index_bits: int,
    keys_out: NDArray[np.uint64],
) -> None: ...
def fill_sorted(
    keys: NDArray[np.uint64], values: Floats, index_bits: int, order_out: Ints, sorted_out: Floats
) -> bool: ...
def fill_positions(
    values: Floats,
    keys: NDArray[np.uint64],
    stratum_bits: int,
    tolerance: float,
    positions_out: Ints,
    starts_out: Ints,
) -> None: ...
def fill_same(a: Floats, b: Floats, tolerance: float, same_out: NDArray[np.uint8]) -> None: ...
def fill_passed(
    values: Floats, at: Floats, inclusive: bool, tolerance: float, counts_out: Ints
) -> None: ...
def fill_reached(
    values: Floats, starts: Ints, strata: Ints, at: Floats, tolerance: float, positions_out: Ints
) -> None: ...

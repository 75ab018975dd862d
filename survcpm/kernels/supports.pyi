import numpy as np
from numpy.typing import NDArray

from survcpm.arrays import Floats, Ints

def add_at_cuts(
    upper: Ints, lower: Ints, at_upper: Floats, at_lower: Floats, sums_out: Floats
) -> None: ...
def fill_labels(cuts: Ints, labels: Ints, labels_out: Ints) -> None: ...
def add_links(first: Ints, second: Ints, strength: Floats, matrix_out: Floats) -> None: ...
def split_links(
    first: Ints,
    second: Ints,
    strength: Floats,
    neighbours_out: Floats,
    ends_out: Ints,
    strength_out: Floats,
) -> int: ...
def fill_linked_product(
    row_sums: Floats,
    neighbours: Floats,
    ends: Ints,
    strength: Floats,
    columns: Floats,
    product_out: Floats,
) -> None: ...
def fill_hitting_set(
    first: Ints, last: Ints, latest: Ints, chosen_out: NDArray[np.uint8]
) -> None: ...
def fill_candidates(
    alpha: Floats, gradient: Floats, starts: Ints, least: float, chosen_out: NDArray[np.uint8]
) -> None: ...
def add_scaled(columns: Floats, scales: Floats, sums_out: Floats) -> None: ...
def add_dots(first: Floats, second: Floats, dots_out: Floats) -> None: ...

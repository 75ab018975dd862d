from typing_extensions import disjoint_base

from survcpm.arrays import Floats, Ints

UPPER_SLOPE: int
LOWER_SLOPE: int
COUPLING: int
UPPER_MASS: int
LOWER_MASS: int

@disjoint_base
class BoundedRows:
    def __init__(
        self,
        x: Floats,
        upper: Ints,
        lower: Ints,
        weights: Floats | None,
        offset: Floats | None,
        n_cuts: int,
    ) -> None: ...
    @property
    def n_rows(self) -> int: ...
    @property
    def n_columns(self) -> int: ...
    @property
    def n_cuts(self) -> int: ...
    @property
    def n_tiles(self) -> int: ...
    @property
    def row_weights(self) -> Floats | None: ...
    def fill_derivatives(
        self,
        link: int,
        theta: Floats,
        start: int,
        stop: int,
        derivatives_out: Floats,
        sums_out: Floats,
    ) -> None: ...
    def fill_cut_sums(
        self, derivatives: Floats, start: int, stop: int, gradient_out: Floats, chain_out: Floats
    ) -> None: ...
    def border(self, derivatives: Floats, start: int, stop: int) -> Floats: ...
    def fill_eliminated(
        self,
        derivatives: Floats,
        factor: Floats,
        extra: Floats,
        start: int,
        stop: int,
        carried_out: Floats,
        gram_out: Floats,
    ) -> None: ...
    def fill_remainder(
        self,
        derivatives: Floats,
        target: Floats,
        slopes: Floats,
        start: int,
        stop: int,
        remainder_out: Floats,
    ) -> None: ...

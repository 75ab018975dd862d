import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from survcpm.arrays import Floats, Ints

@disjoint_base
class NestedRows:
    def __init__(
        self,
        x: Floats,
        weights: Floats | None,
        offset: Floats | None,
        exact: NDArray[np.uint8],
        stop: Ints,
        row_starts: Ints,
        counts: Ints,
        event_weights: Floats,
        tied: bool,
        room: float,
    ) -> None: ...
    @property
    def workspace_size(self) -> int: ...
    def fill_risks(
        self, slopes: Floats, start: int, stop: int, workspace: Floats, carry_out: Floats
    ) -> tuple[float, bool]: ...
    def fill_hazards(self, workspace: Floats) -> float: ...
    def score_in_place(
        self, combinations: Floats, workspace: Floats, values_out: Floats
    ) -> None: ...
    def fill_derivatives(
        self, workspace: Floats, carry: Floats | None, start: int, stop: int, sums_out: Floats
    ) -> None: ...

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from survcpm.arrays import Floats, Ints

BRESLOW: int
EFRON: int
FULL: int

def workspace_size(n: int, p: int) -> int: ...

@disjoint_base
class HazardSample:
    def __init__(
        self,
        method: int,
        order: Ints,
        time: Ints,
        event: NDArray[np.uint8],
        row_starts: Ints,
        weights: Floats,
        offset: Floats | None,
        places: Ints,
        amounts: Floats,
        starts: Ints,
    ) -> None: ...
    def null_value(self, workspace: Floats) -> float: ...
    def climb(
        self, x: Floats, slopes: Floats, inverse: Floats, settled: float, workspace: Floats
    ) -> float: ...
    def fill_hazards(self, workspace: Floats, starts: Ints, hazards_out: Floats) -> None: ...

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from survcpm.arrays import Floats, Ints

def tree_size(n_ranks: int) -> int: ...

@disjoint_base
class RankedRows:
    def __init__(
        self,
        time: Ints,
        event: NDArray[np.uint8],
        entry: Ints | None,
        entry_order: Ints | None,
        row_starts: Ints,
        ranks: Ints,
        weights: Floats | None,
        workspace: Floats,
    ) -> None: ...
    def count_as_earlier(
        self, wins_out: Floats | None, pairs_out: Floats | None
    ) -> tuple[float, float, float]: ...
    def add_as_later(self, share: float, excess_out: Floats) -> None: ...

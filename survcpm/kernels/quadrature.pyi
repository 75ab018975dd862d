from typing import final

from survcpm.arrays import Floats, Ints

Z_SLOPE: int
Z_UPPER_MASS: int
Z_LOWER_MASS: int
VALUE: int
ERROR: int
MEAN: int
VARIANCE: int
STIFFNESS: int
LANES: int
MOST_NODES: int

@final
class NodeScores:
    n_nodes: int
    n_pairs: int
    def __init__(self, members: Ints, starts: Ints, counts: Ints, room: Floats) -> None: ...
    def fill_posterior(
        self,
        link: int,
        bounds: Floats,
        weights: Floats,
        n_bounded: Ints,
        sd: float,
        rules: Floats,
        rule_starts: Ints,
        first_even: int,
        start: int,
        stop: int,
        modes: Floats,
        summaries_out: Floats,
        means_out: Floats,
    ) -> None: ...
    def fill_gathered(self, columns: Floats, lower_only: bool, out: Floats) -> None: ...
    def subtract_scattered(self, upper: Ints, lower: Ints, values: Floats, out: Floats) -> None: ...
    def subtract_product(self, upper: Ints, lower: Ints, columns: Floats, out: Floats) -> None: ...
    def subtract_matrix(self, upper: Ints, lower: Ints, out: Floats) -> None: ...

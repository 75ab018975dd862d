from typing_extensions import disjoint_base

from survcpm.arrays import Floats

@disjoint_base
class Quadratic:
    def __init__(
        self, information: Floats, lasso: Floats, ridge: Floats, strength: float
    ) -> None: ...
    def fill_best_changes(
        self,
        gradients: Floats,
        slopes: Floats,
        strengths: Floats,
        changes_out: Floats,
        squares_out: Floats,
    ) -> bool: ...

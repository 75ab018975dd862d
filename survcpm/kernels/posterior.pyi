from typing_extensions import disjoint_base

from survcpm.arrays import Floats, Ints

@disjoint_base
class LogPosterior:
    def __init__(
        self,
        link: int,
        x: Floats,
        upper: Ints,
        lower: Ints,
        weights: Floats,
        offset: Floats,
        starts: Ints,
        cells: Floats,
        shear: Floats,
        precision: Floats,
        pull: Floats,
    ) -> None: ...
    def __call__(self, position: Floats) -> tuple[float, Floats]: ...
    def fill_cells(self, position: Floats, cells_out: Floats, hazards: bool) -> None: ...

from typing import Any

from survcpm.arrays import Floats

DENSITY: int
ABOVE: int
BELOW: int
BETWEEN: int
POSITIVE: int

def fill_sums(
    link: int,
    kind: int,
    z: Floats,
    spans: int,
    weights: Floats | None,
    offset: Floats | None,
    theta: Floats,
    start: int,
    stop: int,
    sums_out: Floats,
    slopes_out: Floats | None,
) -> float: ...
def add_sums(link: int, sets: list[Any], full: Floats, room: Floats, sums_out: Floats) -> float: ...

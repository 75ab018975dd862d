from survcpm.arrays import Floats

def fill_rises(
    edges: Floats,
    heights: Floats,
    slopes: Floats,
    times: Floats,
    starts: Floats,
    factors: Floats,
    rises_out: Floats,
) -> None: ...

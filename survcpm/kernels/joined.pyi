from survcpm.arrays import Floats, Ints

def fill_rises(
    edges: Floats,
    heights: Floats,
    slopes: Floats,
    guide: Ints,
    times: Floats,
    starts: Floats,
    factors: Floats,
    rises_out: Floats,
) -> None: ...

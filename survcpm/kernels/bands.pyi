from survcpm.arrays import Floats, Ints

SCALES: tuple[str, ...]

def fill_band(
    scale: int, survival: Floats, cdf: Floats, se: Floats, z: float, band_out: Floats
) -> None: ...
def fill_crossings(
    heights: Floats,
    falling: bool,
    values: Floats,
    starts: Ints,
    strata: Ints,
    levels: Floats,
    crossings_out: Floats,
) -> None: ...

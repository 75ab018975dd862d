from survcpm.arrays import Floats, Ints

def fill_advanced(
    alpha: Floats, step: Floats, length: float, starts: Ints, alpha_out: Floats
) -> bool: ...

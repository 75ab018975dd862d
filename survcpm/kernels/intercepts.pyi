import numpy as np
from numpy.typing import NDArray

from survcpm.arrays import Floats, Ints

def fill_advanced(
    alpha: Floats,
    step: Floats,
    length: float,
    starts: Ints,
    optional: NDArray[np.uint8] | None,
    alpha_out: Floats,
) -> bool: ...

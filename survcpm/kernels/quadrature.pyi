from survcpm.arrays import Floats, Ints
from survcpm.kernels.node_scores import NodeScores

Z_SLOPE: int
Z_UPPER_MASS: int
Z_LOWER_MASS: int
VALUE: int
ERROR: int
MEAN: int
VARIANCE: int
STIFFNESS: int

def fill_posterior(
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
    scores_out: NodeScores,
) -> None: ...

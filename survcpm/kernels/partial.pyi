import numpy as np
from numpy.typing import NDArray

from survcpm.arrays import Floats, Ints

def fill_event_times(
    position: Ints,
    exact: NDArray[np.uint8],
    weights: Floats | None,
    passed_out: Ints,
    stop_out: Ints,
    counts_out: Ints,
    weights_out: Floats,
) -> int: ...
def fill_event_sums(stop: Ints, event_risk: Floats, values: Floats, sums_out: Floats) -> None: ...
def fill_efron_terms(
    counts: Ints, weights: Floats, at_risk: Floats, failing: Floats | None, terms_out: Floats
) -> float: ...
def fill_log_cumulative(
    log_terms: Floats, starts: Ints, logs_out: Floats, retained_out: Floats, fresh_out: Floats
) -> None: ...
def carry_in_place(retained: Floats, terms: Floats) -> None: ...
def add_at_events(stop: Ints, factors: Floats, values: Floats, totals: Floats) -> None: ...

from survcpm.arrays import Floats, Ints

def fill_gram(
    x: Floats, weights: Floats | None, start: int, stop: int, gram_out: Floats
) -> None: ...
def fill_combination(
    x: Floats, slopes: Floats, start: int, stop: int, combination_out: Floats
) -> None: ...
def fill_combinations(
    x: Floats, slopes: Floats, start: int, stop: int, combinations_out: Floats
) -> None: ...
def fill_column_sums(
    x: Floats, weights: Floats, start: int, stop: int, sums_out: Floats
) -> None: ...
def fill_standardised(
    column: Floats,
    order: Ints,
    weights: Floats | None,
    total_weight: float,
    standardised_out: Floats,
) -> tuple[float, float]: ...

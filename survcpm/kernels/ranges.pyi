from survcpm.arrays import Floats, Ints

def fill_best_in_ranges(
    score: Floats, place: Ints, first: Ints, stop: Ints, tree: Ints, best_out: Ints
) -> None: ...

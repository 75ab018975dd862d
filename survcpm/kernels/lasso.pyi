from survcpm.arrays import Floats

def fill_best_change(
    information: Floats,
    gradient: Floats,
    slopes: Floats,
    lasso: Floats,
    ridge: Floats,
    change_out: Floats,
) -> bool: ...

"""A linear or log baseline in the form of R's survreg: y or log y = location + scale × error."""


from survcpm.arrays import Floats
from survcpm.results.fitted import Fitted


def time_ratio_errors(fitted: Fitted, contrasts: Floats) -> tuple[Floats, Floats]:
    raise NotImplementedError

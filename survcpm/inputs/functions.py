"""The functions and operators that an expression may use. There is no way to reach any other."""

from collections.abc import Callable

import numpy as np

from survcpm.arrays import Floats

OPERATIONS: dict[str, Callable[..., Floats]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power, "%": np.mod,
    "//": np.floor_divide, "negate": np.negative,
}  # fmt: skip
_BY_COUNT: dict[int, dict[str, Callable[..., Floats]]] = {
    1: {
        "log": np.log, "log2": np.log2, "log10": np.log10, "log1p": np.log1p, "exp": np.exp,
        "expm1": np.expm1, "sqrt": np.sqrt, "cbrt": np.cbrt, "square": np.square, "abs": np.abs,
        "sign": np.sign, "floor": np.floor, "ceil": np.ceil, "round": np.rint, "sin": np.sin,
        "cos": np.cos, "tanh": np.tanh, "arcsinh": np.arcsinh,
    },
    2: {
        "power": np.power, "minimum": np.minimum, "maximum": np.maximum, "pmin": np.minimum,
        "pmax": np.maximum,
    },
    3: {"clip": np.clip},
}  # fmt: skip
OPERATIONS |= {name: function for some in _BY_COUNT.values() for name, function in some.items()}

# These subtract the mean, and divide by the SD that has n minus this many degrees of freedom.
CENTRING = {"center": None, "scale": 1, "standardize": 0}
CHOOSING = ("where", "ifelse")

# How many arguments each takes.
FUNCTIONS = {"I": 1} | {name: count for count, some in _BY_COUNT.items() for name in some}
FUNCTIONS |= dict.fromkeys(CENTRING, 1) | dict.fromkeys(CHOOSING, 3)

DOMAINS = dict.fromkeys(("log", "log2", "log10"), "A logarithm needs values above 0") | {
    "log1p": "log1p needs values above -1",
    "sqrt": "A square root needs values of 0 or more",
    "/": "A divisor cannot be 0",
}
# What to write for the functions that users of R and patsy reach for.
_INSTEAD = {
    "ns cr cs pspline": "rcs(x, 4), a natural cubic spline",
    "poly pol": "x + I(x^2)",
    "lsp": "x + pmax(x - 50, 0)",
    "mean": "center(x), which new rows can follow",
    "std sd": "scale(x), which new rows can follow",
    "cut cut2": "rcs(x, 4) or I(x > 65), or make the column with pd.cut",
    "relevel": "C(x, reference='Placebo')",
    "catg": "C(x)",
    "factor as.factor ordered": "C(x) as a whole term; a numeric outcome is ordinal as it is",
    "as.numeric as.integer": "I(x), in which a comparison is 0 or 1",
    "is.na": "a column of your own, from data['x'].isna()",
    "strat": "strata(x)",
    "frailty": "(1 | id), a random intercept",
    "tt": "the plain term, and then call effects_by_period() or plot_schoenfeld()",
    "ceiling": "ceil(x)",
}
SUBSTITUTES = {name: advice for names, advice in _INSTEAD.items() for name in names.split()}

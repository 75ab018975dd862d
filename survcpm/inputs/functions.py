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
SUBSTITUTES = dict.fromkeys(("ns", "cr", "cs"), "rcs(x, 4), a natural cubic spline") | {
    "poly": "x + I(x^2)",
    "mean": "center(x), which new rows can follow",
    "std": "scale(x), which new rows can follow",
}

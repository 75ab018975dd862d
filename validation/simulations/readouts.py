"""Coverage of the readouts' 95% intervals, with 200 rows and a continuous outcome.

Times are Weibull with shape 2. The hazard ratio is exp(-0.5) for `arm` and exp(0.5) for each
unit of the standard normal `x`. About 25% are censored, except where a mean is read.
"""

import numpy as np
from scipy import optimize, special

import survcpm as sc
from validation.simulations.harness import markdown_table, rate, replicate

ROWS, TIME, TAU = 200, 0.8, 1.2
NODES, MASSES = np.polynomial.hermite_e.hermegauss(60)
MASSES /= MASSES.sum()
SETTINGS = {"arm": [0, 1], "x": [0.0, 0.0]}
READOUTS = {
    "survival": lambda curves, **options: curves.survival(TIME, **options),
    "median": lambda curves, **options: curves.median(**options),
    "restricted mean": lambda curves, **options: curves.rmst(TAU, **options),
    "mean": lambda curves, **options: curves.mean(**options),
    "pseudomedian": lambda curves, **options: curves.pseudomedian(**options),
}
UNCENSORED = ("mean", "pseudomedian")
CASES = [(name, scale) for name in READOUTS for scale in (None, "difference")]
CASES += [("survival", "ratio"), ("median", "ratio")]


def truth(arm, averaged):
    """Each readout in one arm: at x = 0, or over the distribution of x."""
    x, masses = (NODES, MASSES) if averaged else (np.zeros(1), np.ones(1))
    root = np.exp((0.5 * x - 0.5 * arm) / 2)

    def survival(t):
        return np.exp(-(np.multiply.outer(t, root) ** 2)) @ masses

    def mean_exceeds(m):
        t, weights = special.roots_sh_legendre(80)
        scaled = np.multiply.outer(2 * m * t, root)
        density = (2 * root * scaled * np.exp(-(scaled**2))) @ masses
        return survival(2 * m) + 2 * m * weights @ (density * survival(2 * m * (1 - t)))

    return {
        "survival": survival(TIME),
        "median": optimize.brentq(lambda t: survival(t) - 0.5, 0.01, 10),
        "restricted mean": masses @ (np.sqrt(np.pi) / 2 * special.erf(root * TAU) / root),
        "mean": masses @ (np.sqrt(np.pi) / 2 / root),
        "pseudomedian": optimize.brentq(lambda m: mean_exceeds(m) - 0.5, 0.01, 10),
    }


def draw(rng):
    arm, x = np.arange(ROWS) % 2, rng.normal(size=ROWS)
    y = np.sqrt(rng.exponential(size=ROWS) / np.exp(0.5 * x - 0.5 * arm))
    end = rng.uniform(0, 4, ROWS)
    return {"arm": arm, "x": x, "y": y, "time": np.minimum(y, end), "event": y <= end}


def by_group(left, d):
    return (sc.ecdf if left == "y" else sc.kaplan_meier)(f"{left} ~ arm", d)


def cox(left, d):
    return sc.cox(f"{left} ~ arm + x", d).predict(SETTINGS)


def weibull(left, d):
    return sc.aft(f"{left} ~ arm + x", d, link="loglog", baseline="log").predict(SETTINGS)


def standardized(left, d):
    return sc.cox(f"{left} ~ arm + x", d).standardize("arm")


ESTIMATORS = {
    "Kaplan–Meier, ECDF": (by_group, True),
    "Cox, `predict`": (cox, False),
    "Cox, `standardize`": (standardized, True),
    "Weibull, `predict`": (weibull, False),
}


def coverage(estimator, averaged):
    first, second = truth(0, averaged), truth(1, averaged)

    def once(rng):
        d, covered = draw(rng), []
        censored, complete = estimator("Surv(time, event)", d), estimator("y", d)
        for name, scale in CASES:
            curves, read = complete if name in UNCENSORED else censored, READOUTS[name]
            if scale is None:
                frame, true = read(curves), first[name]
            else:
                frame = read(curves, versus=0, scale=scale)
                true = (
                    second[name] / first[name] if scale == "ratio" else second[name] - first[name]
                )
            # A limit that is not reached is open.
            covered.append(not (frame.lower[0] > true or frame.upper[0] < true))
        return covered

    return [rate(column) for column in replicate(once, seed=5).T]


if __name__ == "__main__":
    labels = [f"{name}, {scale}" if scale else name for name, scale in CASES]
    columns = [coverage(*estimator) for estimator in ESTIMATORS.values()]
    print(markdown_table(["Interval", *ESTIMATORS], zip(labels, *columns, strict=True)))

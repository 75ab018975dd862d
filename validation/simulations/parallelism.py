"""How often check_parallelism rejects a true model at the 5% level, with 200 rows."""

import warnings

import numpy as np

import survcpm as sc
from survcpm.likelihoods.links import LINKS
from validation.simulations.harness import markdown_table, rate, replicate

ROWS = 200
RIGHT = "arm + age"


def draw(rng, link, patients=ROWS):
    """`y` follows the link exactly. `time` is a rising function of it, about 30% censored."""
    arm, age, u = rng.integers(0, 2, patients), rng.normal(size=patients), rng.random(patients)
    y = 0.5 * arm + 0.5 * age - LINKS[link].quantile(u, 1 - u)
    limit = 1 + 1.5 * rng.normal(size=patients)
    grade = np.digitize(y, [-1, 0, 0.7, 1.5])
    columns = {"y": y, "time": np.exp(np.clip(np.minimum(y, limit), -700, 700)), "grade": grade}
    return {**columns, "event": y <= limit, "arm": arm, "age": age}


def full(link, left, baseline="free"):
    return lambda rng: sc.cpm(f"{left} ~ {RIGHT}", draw(rng, link), link=link, baseline=baseline)


def efron(rng):
    return sc.cox(f"Surv(time, event) ~ {RIGHT}", draw(rng, "loglog"), method="efron")


def busy(link, method=None, grades=None):
    """Strong effects, a spline and a factor with a rare level; tied, and censored late and hard."""

    def fit(rng):
        data = draw(rng, link)
        site = rng.choice(4, ROWS, p=[0.4, 0.3, 0.2, 0.1])
        y = data["y"] + 0.5 * data["age"] + 0.4 * site
        limit, right = rng.uniform(0.3, 1.2, ROWS), "C(site) + rcs(age, 4) + arm"
        data |= {"site": site, "time": np.ceil(20 * np.clip(np.minimum(y, limit), -9, 9)) + 200}
        data |= {"event": np.ceil(20 * y) <= np.ceil(20 * limit)}
        if grades:
            return sc.cpm(f"y ~ {right}", {**data, "y": np.digitize(y, grades)}, link=link)
        if method:
            return sc.cox(f"Surv(time, event) ~ {right}", data, method=method)
        return sc.cpm(f"Surv(time, event) ~ {right}", data, link=link)

    return fit


def sandwich(method, clustered):
    """Each patient is entered twice, or has a sampling weight."""

    def fit(rng):
        data, formula = draw(rng, "loglog"), f"Surv(time, event) ~ {RIGHT}"
        if not clustered:
            data["w"] = rng.uniform(1, 5, ROWS)
            return sc.cox(formula, data, method=method, weights="w")
        data = {
            name: np.tile(values, 2) for name, values in {**data, "id": np.arange(ROWS)}.items()
        }
        return sc.cox(formula, data, method=method, cluster="id")

    return fit


def rejections(fit):
    """The rates for the first term, the second and the total."""

    def once(rng):
        # A fit with an infinite estimate has no test, and is drawn again.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", sc.InfiniteEstimateWarning)
            while not np.isfinite((fitted := fit(rng)).params).all():
                pass
        return fitted.check_parallelism()["p"].to_numpy()

    p = replicate(once, seed=5)
    assert not np.isnan(p).any()
    return [rate(column < 0.05) for column in p.T[[0, 1, -1]]]


def main():
    designs = {
        **{f"{link}, continuous": full(link, "y") for link in LINKS},
        **{f"{link}, censored": full(link, "Surv(time, event)") for link in LINKS},
        "logit, five grades": full("logit", "grade"),
        **{f"{link}, linear baseline": full(link, "y", "linear") for link in LINKS},
        "Weibull, censored": full("loglog", "Surv(time, event)", "log"),
        "Efron, censored": efron,
        "Efron, factor and spline": busy("loglog", "efron"),
        **{f"{link}, factor and spline": busy(link) for link in LINKS},
        "logit, factor and spline, rare grades": busy("logit", grades=[-3, -2, 0, 1, 4, 4.5]),
        **{f"{m}, each row twice, cluster=": sandwich(m, True) for m in ("efron", "full")},
        **{f"{m}, sampling weights": sandwich(m, False) for m in ("efron", "full")},
    }
    rows = [[name, *rejections(fit)] for name, fit in designs.items()]
    print(markdown_table(["Model", "Arm or factor", "Age or spline", "Total"], rows))


if __name__ == "__main__":
    main()

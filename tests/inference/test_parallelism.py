"""The score test against numerical derivatives of the wider model, written out plainly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import survcpm as sc
from survcpm.likelihoods.links import LINKS

RNG = np.random.default_rng(6)
X = RNG.normal(size=(40, 2))
X -= X.mean(axis=0)
TIME = np.digitize(X @ [0.6, -0.3] + RNG.logistic(size=40), [-1.5, -0.5, 0.5, 1.5]) + 1.0
DATA = {
    "entry": (TIME - 1) * (RNG.random(40) < 0.2),
    "time": TIME,
    "event": (RNG.random(40) < 0.85) | (TIME == 5),
    "a": X[:, 0],
    "b": X[:, 1],
    "id": np.arange(40) // 2,
}


def score_tests(row_terms, theta):
    """The model's and the sandwich's χ² for the last two parameters, which are 0."""
    steps = 1e-4 * np.eye(len(theta))

    def scores(at):
        return np.array([row_terms(at + step) - row_terms(at - step) for step in steps]) / 2e-4

    information = [(scores(theta - h) - scores(theta + h)).sum(axis=1) / 2e-4 for h in steps]
    inverse = np.linalg.inv(information)
    sizes, axes = np.linalg.eigh(own := np.linalg.inv(inverse[-2:, -2:]))
    by_row = own @ (inverse @ scores(theta))[-2:]
    by_cluster, score = by_row.reshape(2, 20, 2).sum(axis=2), by_row.sum(axis=1)
    model = ((axes * sizes.clip(0)) @ axes.T + by_row @ by_row.T) / 2
    return [score @ np.linalg.solve(v, score) for v in (model, by_cluster @ by_cluster.T)]


def totals(fit):
    return [
        fit.check_parallelism(robust=robust).loc["total", "statistic"] for robust in (False, True)
    ]


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("link", LINKS)
def test_a_free_baseline(link, late):
    fit = sc.cpm(f"Surv({'entry, ' * late}time, event) ~ a + b", DATA, link=link, cluster="id")
    cdf = LINKS[link].cdf

    def row_terms(theta):
        def past(time):
            alpha = np.concatenate([[np.inf], theta[:4], [-np.inf]])[time.astype(int)]
            return cdf(alpha + X @ theta[4:6] + X @ theta[6:] * cdf(alpha))

        seen = np.where(DATA["event"], past(TIME - 1) - past(TIME), past(TIME))
        return np.log(seen / past(DATA["entry"] * late))

    expected = score_tests(row_terms, np.concatenate([fit.intercepts, fit.params, [0, 0]]))
    assert_allclose(totals(fit), expected, rtol=1e-4)


@pytest.mark.parametrize("link", LINKS)
def test_a_parametric_baseline(link):
    fit = sc.aft("Surv(entry, time, event) ~ a + b", DATA, link=link, baseline="log", cluster="id")
    link, form = LINKS[link], fit.location_scale()["estimate"]
    rate = np.exp(-form["log_scale"])

    def row_terms(theta):
        level, fall = theta[0] + X @ theta[2:4], theta[1] + X @ theta[4:]
        u, entered = (level - fall * np.log(np.maximum(t, 1)) for t in (TIME, DATA["entry"]))
        seen = np.where(DATA["event"], link.density(u) * fall, link.cdf(u))
        return np.log(seen / np.where(DATA["entry"] > 0, link.cdf(entered), 1))

    theta = rate * np.array([form["Intercept"], 1, form["a"], form["b"], 0, 0])
    assert_allclose(totals(fit), score_tests(row_terms, theta), rtol=1e-4)


def test_a_partial_likelihoods_sandwich_ignores_copies_of_a_cluster():
    data = sc.datasets.veteran().assign(id=range(137))
    once = sc.cox("Surv(time, event) ~ karno + trt", data, method="breslow", robust=True)
    thrice = sc.cox(once.formula, data.loc[[*range(137)] * 3], method="breslow", cluster="id")

    assert_allclose(thrice.check_parallelism(), once.check_parallelism(robust=True), rtol=1e-6)
    plain = [fit.check_parallelism(robust=False)["statistic"] for fit in (once, thrice)]
    assert_allclose(plain[1], 3 * plain[0], rtol=1e-6)


def test_a_patients_start_stop_rows_keep_the_test_of_cox_zph():
    formula, data = "Surv(start, stop, event) ~ age + transplant", sc.datasets.heart()
    plain, clustered = (sc.cox(formula, data, method="efron", cluster=c) for c in (None, "id"))

    assert_allclose(clustered.check_parallelism(), plain.check_parallelism(), rtol=1e-12)


def test_the_full_and_the_partial_likelihood_nearly_agree_on_a_trial():
    formula = "Surv(AVAL, CNSR == 0) ~ TRTP + STRAT1 + rcs(AGE, 4) + SEX"
    full, efron = (sc.cox(formula, sc.datasets.colon(), method=m) for m in ("full", "efron"))

    assert full.check_parallelism()["df"].tolist() == [1, 1, 3, 1, 6]
    assert_allclose(full.check_parallelism()["p"], efron.check_parallelism()["p"], atol=0.02)


def test_whole_weights_equal_repeated_rows_under_a_full_likelihood():
    data = sc.datasets.wine().assign(w=1 + np.arange(72) % 3)
    weighted = sc.cpm("y ~ x1 + x2", data, weights="w")
    repeated = sc.cpm("y ~ x1 + x2", data.loc[data.index.repeat(data["w"])])

    assert_allclose(weighted.check_parallelism(), repeated.check_parallelism(), rtol=1e-6)


def test_too_few_clusters_give_no_test():
    fit = sc.cox("Surv(time, event) ~ karno + age", sc.datasets.veteran(), cluster="trt")

    with pytest.warns(UserWarning, match="total.*too few clusters"):
        assert np.isnan(fit.check_parallelism().loc["total", "p"])

"""Partial likelihoods and sandwich errors against stored values, each of which names its source."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survcpm as sc

CASES = json.loads(Path(__file__).with_name("partial_references.json").read_text("utf-8"))
VETERAN = "Surv(time, event) ~ karno + age + trt"
TRIAL = "Surv(days, dead) ~ arm + age"
efron = partial(sc.cox, method="efron")


def assert_case(name, *parts, rtol=1e-5):
    expected = np.array(CASES[name]["expect"], dtype=float)
    assert_allclose(np.concatenate([np.ravel(part) for part in parts]), expected, rtol, 1e-8)


def data_of(name):
    return pd.DataFrame(CASES[name]["data"])


@pytest.mark.parametrize("method", ["efron", "breslow"])
def test_fits_and_curves(method):
    data = sc.datasets.veteran()
    fit = sc.cox(VETERAN, data, method=method)

    assert_case(method, fit.params, fit.bse, fit.llf, rtol=1e-7)
    curves = fit.predict(data.head(2)).survival([30, 100, 200])
    assert_case(f"curves_{method}", curves[["estimate", "se"]])


def test_strata_bring_efrons_method():
    fit = sc.cox(f"{VETERAN} + strata(site)", sc.datasets.veteran())

    assert fit.method == "efron"
    assert_case("strata", fit.params, fit.bse, fit.llf, rtol=1e-7)


def test_fractional_weights_and_clusters_bring_sandwich_errors():
    weighted = efron(
        VETERAN, sc.datasets.veteran().assign(w=0.5 + np.arange(137) % 4 / 3), weights="w"
    )
    formula = "Surv(start, stop, event) ~ age + surgery + transplant"
    clustered = efron(formula, sc.datasets.heart(), cluster="id")

    assert_case("fractional_weights", weighted.params, weighted.bse)
    assert_case("start_stop_cluster", clustered.params, clustered.bse, clustered.llf)
    assert_case("cluster_sandwich", sc.cpm("y ~ x1 + x2", sc.datasets.wine(), cluster="id").bse)


def test_the_check_of_proportional_hazards_and_the_residuals():
    fit = efron(VETERAN, sc.datasets.veteran())

    assert_case("proportional_hazards_test", fit.check_parallelism()["statistic"])
    assert_case("martingale", fit.residuals("martingale").head(12))
    assert_case("deviance", fit.residuals("deviance").head(12))


TRAPS = {
    "text_event_comparison": partial(efron, "Surv(days, pt_status == 'Dead') ~ arm + age"),
    "near_ties_efron": lambda d: efron(TRIAL, d.eval("days = age_out - age_in")),
    "fractional_weights_efron": partial(efron, TRIAL, weights="copies"),
    "entry_tie_efron": partial(efron, "Surv(joined, days, dead) ~ arm + age"),
    "date_offset_efron": partial(efron, "Surv(days, dead) ~ arm + stamp"),
    "skewed_covariate_efron": partial(efron, "Surv(days, dead) ~ crp"),
    "odd_column_names": partial(efron, "Surv(`follow up`, `is.dead`) ~ `study arm` + `age.years`"),
    "cluster_with_ties": partial(efron, TRIAL, cluster="family"),
}


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_gives_the_right_fit(name):
    fit = TRAPS[name](data_of(name))

    assert_case(name, fit.params, fit.bse)


@pytest.mark.parametrize(
    ("name", "warning"),
    [
        ("missing_group_cox", sc.DroppedRowsWarning),
        ("arm_without_events_efron", sc.InfiniteEstimateWarning),
        ("arms_apart_in_time", sc.InfiniteEstimateWarning),
    ],
)
def test_a_trap_gives_the_right_fit_and_a_warning(name, warning):
    with pytest.warns(warning, match="arm"):
        fit = efron(TRIAL, data_of(name))

    assert_case(name, fit.params, fit.bse)


def test_a_covariate_in_huge_units_keeps_its_digits():
    fit = efron(TRIAL, data_of("huge_scale_efron").eval("age = age * 1e9"))

    assert_case("huge_scale_efron", fit.params * [1, 1e9], fit.bse * [1, 1e9])


def test_residuals_keep_the_order_and_the_labels_of_the_rows():
    data = data_of("shuffled_index_residuals").set_index("row")
    residuals = efron(TRIAL, data).residuals("martingale")

    assert residuals.index.equals(data.index)
    assert_case("shuffled_index_residuals", residuals)

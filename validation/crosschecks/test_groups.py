"""Kaplan-Meier curves and log-rank tests against lifelines."""

import numpy as np
import pytest
from lifelines import KaplanMeierFitter, NelsonAalenFitter
from lifelines.statistics import multivariate_logrank_test
from numpy.testing import assert_allclose

import survcpm as sc
from survcpm.inference import logrank
from survcpm.inputs.sample import grouped_sample
from survcpm.models.nonparametric import sample_table

VETERAN = sc.datasets.veteran()
BY_SITE = "Surv(time, event) ~ site"


def assert_same_curve(ours, theirs, times):
    found = ours.survival(times)
    assert_allclose(found.estimate, theirs.survival_function_at_times(times))
    assert_allclose(found[["lower", "upper"]], theirs.confidence_interval_.asof(times))
    assert ours.median().estimate[0] == theirs.median_survival_time_


def test_kaplan_meier_with_whole_weights():
    data = VETERAN.assign(copies=VETERAN.index % 3 + 1)
    ours = sc.kaplan_meier("Surv(time, event) ~ 1", data, weights="copies")
    theirs = KaplanMeierFitter().fit(data.time, data.event, weights=data.copies)
    assert_same_curve(ours, theirs, np.unique(data.time)[:-1])


def test_kaplan_meier_with_late_entry():
    data = sc.datasets.heart()
    ours = sc.kaplan_meier("Surv(start, stop, event) ~ 1", data)
    theirs = KaplanMeierFitter().fit(data.stop, data.event, entry=data.start)
    assert_same_curve(ours, theirs, np.unique(data.stop))


def test_nelson_aalen():
    times = np.unique(VETERAN.time)
    ours = sc.kaplan_meier("Surv(time, event) ~ 1", VETERAN).cumulative_hazard(times)
    theirs = NelsonAalenFitter(nelson_aalen_smoothing=False).fit(VETERAN.time, VETERAN.event)
    assert_allclose(ours.estimate, theirs.cumulative_hazard_at_times(times))


def their_test(**options):
    return multivariate_logrank_test(VETERAN.time, VETERAN.site, VETERAN.event, **options)


@pytest.mark.parametrize(("rho", "gamma"), [(0, 0), (1, 0), (0, 1), (0.5, 2)])
def test_logrank_with_fleming_harrington_weights(rho, gamma):
    ours = sc.logrank(BY_SITE, VETERAN, rho=rho, gamma=gamma)
    theirs = their_test(weightings="fleming-harrington", p=rho, q=gamma)
    assert_allclose([ours.statistic, ours.pvalue], [theirs.test_statistic, theirs.p_value])


@pytest.mark.parametrize(
    ("name", "emphasis"),
    [("wilcoxon", logrank.gehan), ("tarone-ware", logrank.tarone_ware), ("peto", logrank.peto)],
)
def test_logrank_with_other_weights(name, emphasis):
    sample = grouped_sample(BY_SITE, VETERAN)
    table = sample_table(sample, None)
    ours = logrank.compare_groups(table, sample.groups.codes, 4, emphasis(table))
    assert_allclose(ours.statistic, their_test(weightings=name).test_statistic)

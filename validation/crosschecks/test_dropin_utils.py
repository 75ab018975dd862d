"""The drop-in's utilities and plots beside lifelines'."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, datasets
from matplotlib import pyplot

from validation.crosschecks.dropin_pairs import agree, assert_same, both
from validation.crosschecks.test_dropin_univariate import CASES, load

pytestmark = pytest.mark.filterwarnings("ignore")
pyplot.switch_backend("agg")


@pytest.mark.parametrize("case", CASES)
def test_tables_percentiles_and_concordance(case):
    times, events, groups, extra = load(case)
    times, events, groups = np.asarray(times, float), np.asarray(events), np.asarray(groups, str)
    entry, weights = (extra.get(name) for name in ("entry", "weights"))
    edges = np.linspace(0, times.max() * 1.3, 6)
    for options in ({}, {"collapse": True}, {"intervals": edges}):
        agree(
            lambda p, o=options: p.utils.survival_table_from_events(
                times, events, entry, weights=weights, **o
            )
        )
    table = both(lambda p: p.utils.survival_table_from_events(times, events, weights=weights))[0]
    agree(lambda p: p.utils.survival_events_from_table(table))
    agree(lambda p: p.utils.group_survival_table_from_events(groups, times, events, entry, weights))
    limits = both(lambda p: p.KaplanMeierFitter().fit(times, events))[0].confidence_interval_
    agree(lambda p: p.utils.median_survival_times(limits))
    agree(lambda p: p.utils.qth_survival_times([0.81, 0.33], limits))
    agree(lambda p: p.utils.qth_survival_time(0.61, limits.iloc[:, 0]))
    scores = np.round(np.log(times) + np.random.default_rng(0).normal(size=len(times)), 1)
    agree(lambda p: p.utils.concordance_index(times, scores, events))


def test_percentiles_of_many_predicted_curves():
    rossi = datasets.load_rossi()
    curves = CoxPHFitter().fit(rossi, "week", "arrest").predict_survival_function(rossi)
    agree(lambda p: p.utils.qth_survival_times(0.8, curves).astype(float))


@pytest.mark.parametrize("seed", [0, 7])
def test_cross_validation_draws_the_same_folds(seed):
    rossi = datasets.load_rossi()[["week", "arrest", "age", "prio"]]
    agree(
        lambda p: p.utils.k_fold_cross_validation(
            [CoxPHFitter(), CoxPHFitter(penalizer=1)], rossi, "week", "arrest", k=3, seed=seed
        )
    )


@pytest.mark.parametrize(("freq", "text"), list(product("DWMYh", [False, True])))
def test_dates(freq, text):
    rng = np.random.default_rng(1)
    start = pd.Series(pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(0, 9000, 80), "h"))
    end = (start + pd.to_timedelta(rng.integers(0, 50000, 80), "h")).where(rng.random(80) < 0.8)
    if text:
        start, end = (dates.dt.strftime("%Y-%m-%d %H:%M").fillna("") for dates in (start, end))
    each = pd.Series(pd.date_range("2017-01-01", periods=80, freq="7D"))
    for fill in ("2019-06-01 00:00", pd.Timestamp("2018-01-01"), each):
        agree(lambda p, f=fill: p.utils.datetimes_to_durations(start, end, f, freq))


def subjects(seed):
    rng = np.random.default_rng(seed)
    base = pd.DataFrame({"id": rng.permutation(30), "T": rng.integers(8, 40, 30) / 2})
    base = base.assign(E=rng.random(30) < 0.6, z=rng.normal(size=30), a=rng.integers(0, 3, 30))
    changes = pd.DataFrame(list(product(range(30), range(0, 22, 2))), columns=["id", "t"])
    changes = changes[(rng.random(len(changes)) < 0.4) | (changes["t"] == 0)]
    return base, changes.assign(v=rng.integers(0, 3, len(changes))).sample(frac=1, random_state=0)


@pytest.mark.parametrize("seed", range(3))
def test_long_formats(seed):
    base, changes = subjects(seed)
    agree(lambda p: p.utils.to_long_format(base, "T"))
    agree(lambda p: p.utils.to_episodic_format(base, "T", "E", "id", 3))
    agree(lambda p: p.utils.to_episodic_format(base.drop(columns="id"), "T", "E"))
    matrix = base[["id", "T"]].assign(move=base["a"].where(base["E"]) * 4)
    agree(lambda p: p.utils.covariates_from_event_matrix(matrix, "id"))
    for options in ({}, {"delay": 1}, {"cumulative_sum": True}, {"add_enum": True}):
        theirs, ours = both(
            lambda p, o=options: p.utils.add_covariate_to_timeline(
                p.utils.to_long_format(base, "T"), changes.copy(), "id", "t", "E", **o
            )
        )
        assert_same(theirs, ours)


def drawn(call):
    """What a reader sees: the lines, bands, legend, titles and the table of counts."""
    figure = pyplot.figure()
    ax = call()
    assert ax is figure.axes[0]
    lines = [(x.get_xydata(), x.get_drawstyle(), x.get_marker()) for x in ax.lines]
    bands = [np.unique(band.get_paths()[0].vertices.round(6)).tolist() for band in ax.collections]
    texts = [*(ax.get_legend().texts if ax.get_legend() else []), *ax.texts]
    texts += [label for twin in figure.axes[1:] for label in twin.get_xticklabels()]
    words = [" ".join(text.get_text().split()) for text in texts]
    pyplot.close(figure)
    return lines, bands, words, ax.get_xlabel(), ax.get_ylabel(), ax.get_title(), ax.get_xscale()


@pytest.mark.parametrize(
    "draw",
    [
        lambda p, a, b: a.plot(),
        lambda p, a, b: b.plot(ax=a.plot_survival_function(show_censors=True), title="Flies"),
        lambda p, a, b: a.plot_cumulative_density(at_risk_counts=True, label=a.label),
        lambda p, a, b: a.plot(loc=slice(10, 50), logx=True, ci_show=False),
        lambda p, a, b: a.plot(iloc=slice(2, 9), ci_only_lines=True, ci_legend=True),
        lambda p, a, b: p.plotting.add_at_risk_counts(a, b, ax=a.plot(), labels=["x", "y"]),
        lambda p, a, b: p.plotting.add_at_risk_counts(a, b, ax=a.plot(), rows_to_show=["At risk"]),
        lambda p, a, b: a.plot_loglogs(show_censors=True),
        lambda p, a, b: p.NelsonAalenFitter().fit(a.durations).plot(),
        lambda p, a, b: p.NelsonAalenFitter().fit(a.durations).plot_hazard(bandwidth=19),
        lambda p, a, b: p.ExponentialFitter().fit(a.durations).plot_density(ci_show=False),
        lambda p, a, b: p.plotting.cdf_plot(p.ExponentialFitter().fit(a.durations)),
        lambda p, a, b: p.plotting.rmst_plot(a, t=50),
    ],
)
def test_plots_show_the_same_things(draw):
    flies = datasets.load_waltons()

    def picture(p):
        a, b = (p.KaplanMeierFitter(label=g).fit(f["T"], f["E"]) for g, f in flies.groupby("group"))
        return drawn(lambda: draw(p, a, b))

    agree(picture, rtol=1e-5, atol=2e-6)

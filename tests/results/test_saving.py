"""A loaded fit says what the saved one did, and files of format version 1 keep opening."""

import json
import pickle
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import survcpm as sc

# Each of FITS, written by format version 1 with and without rows. Never write these again.
SAVED = Path(__file__).parent / "saved"
DATA = sc.datasets.veteran().iloc[::2].reset_index(drop=True)
DATA = DATA.assign(
    grade=pd.cut(DATA.time, [0, 30, 100, 999], labels=["early", "middle", "late"]),
    low=DATA.time // 30 * 30,
    high=np.where(DATA.event, DATA.time // 30 * 30 + 30, np.inf),
    entry=DATA.time // 4,
    level=np.where(DATA.time < 20, "<20", DATA.time.astype(str)),
    w=1 + DATA.index % 3 / 2,
    unit=[f"unit {i // 3}" for i in DATA.index],
    spared=DATA.event * (DATA.site != "large"),
    karno=DATA.karno.where(DATA.index != 5),
).set_index(pd.Index([f"patient {i}" for i in DATA.index], name="id"))
NEW, SURV = DATA.iloc[::9], "Surv(time, event)"

FITS = {
    "cox": lambda: sc.cox(f"{SURV} ~ C(arm, reference='test') * karno + rcs(age, 3)", DATA),
    "efron": lambda: sc.cox(
        "Surv(entry, time, event) ~ karno + offset(age / 99) + strata(arm, age > 60)",
        DATA,
        weights="w",
        cluster="unit",
    ),
    "ordinal": lambda: sc.cpm("grade ~ karno + I(site == 'large')", DATA, penalty=sc.Firth()),
    "interval": lambda: sc.aft("Interval(low, high) ~ karno", DATA, penalty=sc.Ridge(2)),
    "assay": lambda: sc.cpm("Assay(level) ~ karno + age", DATA, penalty=sc.ElasticNet(4, 1)),
    "weibull": lambda: sc.aft(f"{SURV} ~ karno + arm", DATA, link="loglog", baseline="log"),
    "spline": lambda: sc.aft(f"{SURV} ~ bs(karno, 3)", DATA, baseline=sc.Spline(3)),
    "random": lambda: sc.cpm("grade ~ karno + (1 | site)", DATA),
    "infinite": lambda: sc.cox("Surv(time, spared) ~ site + karno", DATA),
    "infinite-log": lambda: sc.aft("Surv(time, spared) ~ site + karno", DATA, baseline="log"),
}


def fitted(name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return FITS[name]()


def assert_same(loaded, fit, rows, **tolerance):
    def frames(one):
        at = "middle" if "grade" in one.formula else [30, 90]
        yield one.effects()
        yield one.cov_params()
        yield pd.DataFrame([[one.llf, one.llnull, one.aic, one.nobs, one.n_events]])
        for curves in (one.predict(NEW), one.predict(NEW, marginal=True)):
            yield curves.cdf(at, intervals=rows)
            yield curves.median(intervals=rows)

    assert str(loaded.summary()) == str(fit.summary())
    for got, expected in zip(frames(loaded), frames(fit), strict=True):
        assert_frame_equal(got, expected, **tolerance)


@pytest.mark.parametrize("rows", [False, True])
@pytest.mark.parametrize("name", FITS)
def test_a_loaded_fit_summarises_and_predicts_exactly_as_before(name, rows, tmp_path):
    fit = fitted(name)
    fit.save(tmp_path / "first", rows=rows)
    sc.load(tmp_path / "first").save(tmp_path / "second", rows=rows)
    assert_same(
        pickle.loads(pickle.dumps(sc.load(tmp_path / "second"))), fit, rows, check_exact=True
    )


@pytest.mark.parametrize("rows", [False, True])
@pytest.mark.parametrize("name", FITS)
def test_files_of_version_1_still_open(name, rows):
    loaded = sc.load(SAVED / f"v1-{name}{'-rows' * rows}.survcpm")
    assert_same(loaded, fitted(name), rows, rtol=1e-5, atol=1e-8)


@pytest.mark.parametrize("rows", [False, True])
@pytest.mark.parametrize("options", [{}, {"weights": "w", "cluster": "unit"}])
def test_a_fine_gray_fit_comes_back_as_one(options, rows, tmp_path):
    data = DATA.dropna().assign(cause=lambda d: d.event * (1 + d.age % 2))
    fit = sc.fine_gray("Surv(time, cause) ~ karno + strata(arm)", data, cause=2, **options)
    fit.save(tmp_path / "fit", rows=rows)
    loaded = sc.load(tmp_path / "fit")
    assert type(loaded) is type(fit)
    assert str(loaded.summary()) == str(fit.summary())
    assert_frame_equal(
        *(one.predict(NEW).cdf([30, 90], intervals=rows) for one in (loaded, fit)), check_exact=True
    )


def test_rows_bring_back_labels_and_diagnostics(tmp_path):
    fit = fitted("cox")
    fit.save(tmp_path / "fit", rows=True)
    loaded = sc.load(tmp_path / "fit")
    assert loaded.dropped.tolist() == ["patient 5"]
    assert loaded.residuals().to_dict() == fit.residuals().to_dict()
    assert_frame_equal(loaded.standardize("arm").rmst(99), fit.standardize("arm").rmst(99))


@pytest.mark.parametrize("name", ["efron", "random", "infinite"])
def test_by_default_no_label_and_no_row_is_written(name, tmp_path):
    fit = fitted(name)
    fit.save(tmp_path / "fit")
    with zipfile.ZipFile(tmp_path / "fit") as archive:
        text = archive.read("record.json").decode()
        shapes = [np.load(archive.open(n)).shape for n in archive.namelist() if n.endswith("npy")]
    assert not any(label in text for label in ("patient", "unit 1"))
    assert not any(fit.nobs in shape for shape in shapes)


@pytest.mark.parametrize(
    "call",
    [
        lambda fit: fit.predict(NEW).survival(30),
        lambda fit: fit.predict(NEW).rmst(30, versus=0),
        lambda fit: fit.predict(NEW).median(),
        lambda fit: fit.standardize("arm"),
        lambda fit: fit.residuals(),
        lambda fit: fit.check_parallelism(),
        lambda fit: fit.anova(),
        lambda fit: fit.concordance(),
        lambda fit: fit.conf_int(method="profile"),
        lambda fit: fit.save("never", rows=True),
    ],
)
def test_what_needs_the_rows_says_so(call):
    for name in ("cox", "weibull"):
        with pytest.raises(sc.DataError, match="rows=True"):
            call(sc.load(SAVED / f"v1-{name}.survcpm"))


def test_intercepts_need_no_rows():
    loaded = sc.load(SAVED / "v1-cox.survcpm")
    assert_allclose(loaded.intercepts, fitted("cox").intercepts, rtol=1e-6)
    assert "rows=True" in repr(loaded.predict(NEW))


def test_a_limit_that_would_give_rows_away_is_not_saved_without_them(tmp_path):
    with pytest.warns(sc.InfiniteEstimateWarning):
        fit = sc.cpm("y ~ x", {"x": range(20), "y": [0] * 10 + [1] * 10})
    with pytest.raises(sc.DataError, match="rows=True"):
        fit.save(tmp_path / "fit")
    assert not list(tmp_path.iterdir())


def test_a_cut_off_damaged_or_newer_file_is_refused(tmp_path):
    whole, path = (SAVED / "v1-cox.survcpm").read_bytes(), tmp_path / "fit"
    flipped = whole.replace(b'"llf": -', b'"llf":  ')
    for content in (b"", whole[:100], whole[:-1], flipped, pickle.dumps({})):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="cut off, damaged"):
            sc.load(path)
    for version, message in [(2, "newer survcpm"), (1, "damaged")]:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(
                "record.json", json.dumps({"format": "survcpm fit", "version": version})
            )
        with pytest.raises(ValueError, match=message):
            sc.load(path)

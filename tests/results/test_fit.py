import copy
import pickle
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtr

import survcpm as sc

FORMULA = "Surv(AVAL, CNSR == 0) ~ C(TRTP, reference='Obs') + AGE"
DRUG = "TRTP[T.Lev+5FU]"  # It lengthens life.
PATIENTS = {"TRTP": ["Obs", "Lev+5FU"], "AGE": [50, 70]}


@pytest.fixture(scope="module")
def fit():
    return sc.cox(FORMULA, sc.datasets.colon())


def readings(fit):
    survival = fit.predict(PATIENTS).survival([365, 1826])[["estimate", "se"]]
    tables = [fit.params, fit.bse, fit.cov_params(), fit.intercepts, fit.effects(), survival]
    return np.concatenate([np.ravel(table) for table in [*tables, fit.llf, fit.llnull]])


def test_the_attributes_of_a_fit_cannot_be_set(fit):
    for name in ("params", "llf", "anything"):
        with pytest.raises(AttributeError):
            setattr(fit, name, 0)


def test_changing_what_a_fit_returned_leaves_the_fit_alone(fit):
    before = readings(fit)
    for table in (fit.params, fit.bse, fit.cov_params(), fit.intercepts, fit.effects()):
        with suppress(ValueError):  # Read-only is as good as a copy.
            table.iloc[:] = 0.0
        table.index.name = "spoilt"

    assert_array_equal(readings(fit), before)
    assert fit.params.index.name != "spoilt"


@pytest.mark.parametrize("clone", [lambda fit: pickle.loads(pickle.dumps(fit)), copy.deepcopy])
def test_a_copy_reads_the_same_before_and_after_use(fit, clone):
    unused = clone(sc.cox(FORMULA, sc.datasets.colon()))

    assert_array_equal(readings(unused), readings(fit))
    assert_array_equal(readings(clone(fit)), readings(fit))


def test_later_changes_to_the_data_do_not_reach_a_fit():
    colon = sc.datasets.colon().assign(w=1.5, o=lambda d: d["AGE"] / 100, id=np.arange(619) // 3)
    data = {name: np.array(colon[name], float) for name in ("AVAL", "CNSR", "AGE", "w", "o", "id")}
    data["TRTP"] = np.array(colon["TRTP"])
    options = {"weights": "w", "cluster": "id"}
    expected = sc.cox(f"{FORMULA} + offset(o)", copy.deepcopy(data), **options)
    fit = sc.cox(f"{FORMULA} + offset(o)", data, **options)

    for column in data.values():
        column[:] = column[0]

    assert str(fit.summary()) == str(expected.summary())
    assert_array_equal([*fit.bse, fit.llnull], [*expected.bse, expected.llnull])
    assert_array_equal(fit.residuals("martingale"), expected.residuals("martingale"))


def test_fitting_leaves_the_data_as_they_were():
    data = sc.datasets.colon()
    sc.cox(FORMULA, data).summary()

    pd.testing.assert_frame_equal(data, sc.datasets.colon())


def test_limits_and_p_values_are_walds(fit):
    reach = 1.6448536269514722 * fit.bse
    limits = np.c_[fit.params - reach, fit.params + reach]

    assert_allclose(fit.conf_int(alpha=0.1)[["lower", "upper"]], limits)
    assert_allclose(fit.effects(alpha=0.1)[["lower", "upper"]], np.exp(limits))
    assert_allclose(fit.pvalues, 2 * ndtr(-abs(fit.params / fit.bse)))
    assert_allclose(np.diag(fit.cov_params()), fit.bse**2)


@pytest.mark.parametrize(
    ("link", "measure", "scale"),
    [
        ("loglog", "hazard ratio", np.log),
        ("logit", "odds ratio", lambda survival: survival / (1 - survival)),
        ("cloglog", "reverse hazard ratio", lambda survival: np.log1p(-survival)),
    ],
)
def test_a_ratio_is_that_of_the_predicted_curves(link, measure, scale):
    fit = sc.aft(FORMULA, sc.datasets.colon(), link=link)
    control, drug = fit.predict(PATIENTS | {"AGE": [60, 60]}).survival(1000)["estimate"]
    effects = fit.effects()

    assert drug > control
    assert fit.params[DRUG] > 0
    assert effects.columns.name == measure
    assert_allclose(effects.loc[DRUG, "estimate"], scale(drug) / scale(control))
    assert (effects["lower"] < effects["upper"]).all()


def test_cox_and_the_loglog_model_have_opposite_signs_and_the_same_hazard_ratios(fit):
    loglog = sc.cpm(FORMULA, sc.datasets.colon(), link="loglog")

    assert fit.params[DRUG] < 0
    assert_allclose(fit.params, -loglog.params)
    assert_allclose(fit.effects(), loglog.effects())


def test_a_free_probit_gives_shifts_and_no_time_ratio():
    fit = sc.aft(FORMULA, sc.datasets.colon())

    assert fit.effects().columns.name == "shift"
    assert_allclose(fit.effects()["estimate"], fit.params)


def test_per_sets_the_unit_of_one_term(fit):
    assert_allclose(fit.effects(per={"AGE": 10})["estimate"], np.exp(fit.params * [1, 10]))
    with pytest.raises(sc.DataError, match="Did you mean 'AGE'"):
        fit.effects(per={"age": 10})


def test_a_spline_has_one_effect_from_its_lower_to_its_upper_quartile():
    data = sc.datasets.veteran()
    fit = sc.cox("Surv(time, event) ~ rcs(karno, 4)", data)
    quartiles = {"karno": np.quantile(data["karno"], [0.25, 0.75])}
    lower, upper = fit.predict(quartiles).cumulative_hazard(100)["estimate"]

    assert_allclose(fit.effects()["estimate"], [upper / lower])


def test_the_summary_says_what_was_fitted_to_which_rows():
    data = sc.datasets.colon()
    data["AGE"] = data["AGE"].where(data.index > 1)  # One death and one censored row.
    with pytest.warns(sc.DroppedRowsWarning, match="'AGE' in 2"):
        fit = sc.cox(FORMULA, data)
    text, ratio = str(fit.summary()), fit.effects().loc[DRUG, "estimate"]

    assert (fit.nobs, fit.n_events, fit.dropped.tolist()) == (617, 290, [0, 1])
    assert "617 rows used: 290 events, 327 censored; 2 left out" in text
    for part in ("full likelihood", "TRTP = Obs", "Hazard ratio", 'method="efron"'):
        assert part in text
    row = next(line for line in text.splitlines() if line.startswith(DRUG))
    assert row.split()[1:5] == ["Lev+5FU", "vs", "Obs", f"{ratio:.3f}"]


def test_labels_stay_text_in_a_notebook():
    data = sc.datasets.colon().replace({"SEX": {"M": "M<b>"}})
    page = sc.cox(f"{FORMULA} + SEX", data).summary()._repr_html_()

    assert "M&lt;b&gt;" in page
    assert "M<b>" not in page


def test_a_stratum_with_one_value_has_no_intercept():
    rows = {"y": [0, 1, 1, 0, 1, 0, 0, 1] * 8 + [1] * 3, "x": np.arange(67) % 5}
    fit = sc.cpm("y ~ x + strata(s)", rows | {"s": ["a"] * 64 + ["b"] * 3})
    assert fit.intercepts.index.tolist() == [("a", 1)]

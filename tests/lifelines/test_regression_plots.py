import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from survcpm.lifelines import CoxPHFitter, WeibullAFTFitter
from survcpm.lifelines.exceptions import ConvergenceWarning

ODD = r"$\bad$"


@pytest.fixture
def df():
    plt.switch_backend("agg")
    rng = np.random.default_rng(0)
    df = pd.DataFrame({ODD: rng.normal(size=41), "n": np.arange(41), "g": list("abb" * 13 + "ab")})
    yield df.assign(T=rng.exponential(size=41), E=np.arange(41) % 5 > 0)
    plt.close("all")


def test_forest_draws_the_limits_and_names_an_infinite_estimate(df):
    with pytest.warns(ConvergenceWarning):
        model = CoxPHFitter().fit(df.assign(g=~df.E & (df.n < 12)), "T", "E")
    ax = model.plot([ODD, "g"], hazard_ratios=True)
    ax.figure.canvas.draw()
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["g (no finite estimate)", ODD]
    bar = ax.containers[0][2][0].get_segments()[1]
    assert_allclose(bar[:, 0], np.exp(model.confidence_intervals_.loc[ODD]))


@pytest.mark.parametrize("fitter", [CoxPHFitter, WeibullAFTFitter])
def test_partial_effects_hold_the_others_at_their_median_or_commonest_level(fitter, df):
    model = fitter().fit(df, "T", "E", formula=f"`{ODD}` + n + g")
    ax = model.plot_partial_effects_on_outcome(ODD, [-1, 1])
    ax.figure.canvas.draw()
    rows = pd.DataFrame({ODD: [-1, 1, df[ODD].median()], "n": 20, "g": "b"})
    assert [line.get_label() for line in ax.lines] == [f"{ODD}=-1", f"{ODD}=1", "baseline"]
    assert_allclose(
        [line.get_ydata() for line in ax.lines], model.predict_survival_function(rows).T
    )


def test_each_checked_covariate_gets_two_panels_of_its_residuals(df):
    model = CoxPHFitter().fit(df, "T", "E", strata="g")
    (first, _), _ = model.check_assumptions(df, show_plots=True, plot_n_bootstraps=2)
    first.figure.canvas.draw()
    points = first.collections[0].get_offsets()
    assert_allclose(points[:, 1], model.compute_residuals(df, "scaled_schoenfeld")[ODD])
    assert len(first.lines) == 4
    assert len(model.plot_partial_effects_on_outcome("n", [1, 2])) == 2

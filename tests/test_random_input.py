"""A sample of what `make fuzz` runs at length."""

import pytest

import survcpm as sc
from validation import fuzz, random_fits


@pytest.mark.parametrize("first", range(0, 300, 50))
def test_random_fits_end_in_a_certified_maximum_or_one_of_our_errors(first):
    endings = [random_fits.run_one(seed) for seed in range(first, first + 50)]

    assert endings.count("maximum") >= 20


@pytest.mark.parametrize("target", fuzz.TARGETS)
def test_random_text_and_files_are_read_rightly_or_refused_with_one_of_our_errors(target):
    endings, faults = fuzz.try_seeds(target, range(100))

    assert faults == {}
    assert endings["read"] >= 40


def test_a_cauchit_random_intercept_with_several_peaks_is_refused():
    # The ascent followed a lower peak of one cluster, and stopped short of the maximum.
    function, formula, table, options = random_fits.random_call(19463)

    # Rounding decides whether the ascent fails there, or ends and is then found out.
    with pytest.raises(sc.ConvergenceError, match=r"several likely values|No maximum .* \(1 \| id"):
        function(formula, table, **options)


@pytest.mark.parametrize(
    "seed",
    [
        53972,  # A penalised spline whose shape is open.
        102435,  # Firth's penalty, and a stratum's scale shrinks to 0.
        122860,  # Under delayed entry the likelihood levels off, with information near 1e-15.
    ],
)
def test_a_point_on_a_level_stretch_is_not_returned_as_a_finite_fit(seed):
    assert random_fits.run_one(seed) != "maximum"


def test_a_cluster_too_heavy_for_the_precision_is_refused():
    function, formula, table, options = random_fits.random_call(100475)
    with pytest.raises(sc.DataError, match="rows, past the limit of 10,000,000"):
        function(formula, table, **options)

"""A sample of what `make fuzz` runs at length."""

import pytest

from validation import fuzz, random_fits


@pytest.mark.parametrize("first", range(0, 300, 50))
def test_random_fits_end_in_a_certified_maximum_or_one_of_our_errors(first):
    endings = [random_fits.run_one(seed) for seed in range(first, first + 50)]

    assert endings.count("maximum") >= 20


@pytest.mark.parametrize("target", fuzz.TARGETS, ids=lambda target: target.__name__)
def test_random_text_is_read_or_refused_with_one_of_our_errors(target):
    endings, faults = fuzz.try_batch(target, 0, size=200)

    assert faults == {}
    assert endings["read"] > 0

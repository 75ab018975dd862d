import numpy as np
import pytest
from numpy.testing import assert_allclose

from survcpm.kernels.censored import COUPLING, LOWER_MASS, UPPER_MASS
from survcpm.likelihoods import coarse_inverse, implicit, linked


def block_and_matrix(size, parts=1):
    """Strong links between neighbours, as of exact rows, and weak long ones within each part."""
    rng, width = np.random.default_rng(size), size // parts
    upper = np.r_[np.arange(size), rng.integers(0, size, size)]
    lower = upper + np.r_[np.ones(size, dtype=int), rng.integers(2, width, size)]
    lower[lower // width != upper // width] = -1
    derivatives = np.zeros((5, 2 * size))
    derivatives[COUPLING] = np.repeat([size**2 / 10, 3.0], size) * (lower >= 0)
    derivatives[UPPER_MASS], derivatives[LOWER_MASS] = 0.3, 0.2 * (lower >= 0)
    unit = np.eye(size + 1)[:, :size]
    above, below = unit[upper], unit[lower]
    matrix = sum(
        (rows.T * derivatives[kind]) @ rows
        for rows, kind in ((above - below, COUPLING), (above, UPPER_MASS), (below, LOWER_MASS))
    )
    rows = rng.normal(size=(2, 2 * size)), upper.astype(np.int32), lower.astype(np.int32), None
    return linked.LinkedBlock(rows, derivatives, size, 1e-10), matrix


@pytest.mark.parametrize("size", [30, 400])
def test_factoring_and_iterating_both_solve(size):
    block, matrix = block_and_matrix(size)
    assert_allclose(block.solved_border, np.linalg.solve(matrix, block.border), atol=1e-9)


def test_merging_cuts_adds_their_rows_and_columns():
    block, matrix = block_and_matrix(30)
    kept, vector = np.arange(30) % 3 != 1, np.arange(20.0)
    spread = np.eye(20)[kept.cumsum() - 1]
    assert_allclose(block.merged(kept).times(vector), spread.T @ matrix @ spread @ vector)
    assert_allclose(block.merged(kept).border, spread.T @ block.border)


@pytest.mark.parametrize("parts", [1, 4])
def test_entries_of_a_large_inverse_are_solved_for(parts, monkeypatch):
    monkeypatch.setattr(implicit, "_LARGEST_INVERSE", 150)
    block, matrix = block_and_matrix(400, parts)
    i, j = np.arange(0, 400, 23)[:, None], np.arange(5, 400, 31)
    assert_allclose(block.inverse_entries(i, j), np.linalg.inv(matrix)[i, j], atol=1e-11)


def test_a_coarse_inverse_gives_variances_and_those_of_neighbours_gaps(monkeypatch):
    monkeypatch.setattr(implicit, "_LARGEST_INVERSE", 0)
    monkeypatch.setattr(coarse_inverse, "_ANCHORS", 150)
    block, matrix = block_and_matrix(400)
    every, exact = np.arange(400), np.linalg.inv(matrix)
    found = block.inverse_entries(every[:, None], every)

    assert len(block.coarse.at_anchors) < 160
    assert_allclose(found, exact, atol=1e-3 * exact.max())
    gaps, exact_gaps = (np.diff(np.diff(v), axis=0).diagonal() for v in (found, exact))
    assert_allclose(gaps, exact_gaps, rtol=1e-3)

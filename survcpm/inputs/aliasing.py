"""The columns of a matrix that a model can use, for callers that drop the rest and go on."""

import numpy as np

from survcpm.arrays import Floats, Ints

# Wider than the margins at which a fit refuses a column, so that what passes here is accepted.
_CONSTANT = 1e-12
_REDUNDANT = 1e-10


def varying_columns(x: Floats) -> Ints:
    """The positions of the columns of x, of shape (n, p), that differ by more than rounding."""
    least, most = x.min(axis=0), x.max(axis=0)
    return np.flatnonzero(most - least > _CONSTANT * np.maximum(most, -least))


def independent_columns(x: Floats) -> Ints:
    """Those that a constant and the columns before them do not determine."""
    varying = varying_columns(x)
    centred = x.T[varying]
    centred -= centred.mean(axis=1, keepdims=True)
    centred /= np.abs(centred).max(axis=1, keepdims=True)
    moments = centred @ centred.T
    # Cholesky's method, passing over each column that has no variance left.
    factor = np.zeros(moments.shape)
    for j in range(len(varying)):
        left = moments[j, j:] - factor[:j, j] @ factor[:j, j:]
        if left[0] > _REDUNDANT * moments[j, j]:
            factor[j, j:] = left / np.sqrt(left[0])
    return varying[factor.diagonal() > 0]

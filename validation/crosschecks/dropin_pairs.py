"""Run one call through lifelines and through the drop-in, and compare all that comes back."""

import contextlib
import io
import warnings

import lifelines
import lifelines.plotting
import lifelines.statistics
import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import survcpm.lifelines


def both(call):
    """`call(package)` for lifelines and for the drop-in."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return call(lifelines), call(survcpm.lifelines)


def printed(call):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        call()
    return text.getvalue()


def assert_same(theirs, ours, rtol=1e-9, atol=1e-11, where=""):
    """The same type, labels, dtypes and text, and nearly the same numbers."""
    if isinstance(theirs, pd.DataFrame | pd.Series):
        check = getattr(pd.testing, f"assert_{'frame' if theirs.ndim == 2 else 'series'}_equal")
        check(ours, theirs, rtol=rtol, atol=atol, check_exact=False, obj=where or "result")
    elif isinstance(theirs, tuple | list):
        assert type(ours) is type(theirs), where
        for a, b in zip(theirs, ours, strict=True):
            assert_same(a, b, rtol, atol, where)
    elif theirs is None or isinstance(theirs, str):
        assert ours == theirs, where
    else:
        assert np.shape(ours) == np.shape(theirs), where
        assert isinstance(ours, np.ndarray) == isinstance(theirs, np.ndarray), where
        if np.asarray(theirs).dtype.kind in "OU":
            assert list(ours) == list(theirs), where
        else:
            assert_allclose(ours, theirs, rtol=rtol, atol=atol, err_msg=where)


def agree(call, **tolerances):
    assert_same(*both(call), **tolerances)


def assert_same_members(theirs, ours, skip=(), **tolerances):
    """Every public attribute that lifelines can give agrees, and every method exists."""
    compared = 0
    for name in dir(theirs):
        if name.startswith("_") or name in skip:
            continue
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                value = getattr(theirs, name)
        except (AttributeError, KeyError, NotImplementedError):
            continue
        if callable(value):
            assert callable(getattr(ours, name)), name
        else:
            assert_same(value, getattr(ours, name), where=name, **tolerances)
            compared += 1
    assert compared

"""Frames built from arrays that are known to fit, without the checks of pandas' constructor.

Those checks take longer than a Kaplan-Meier estimate of a few thousand rows.
"""

from collections.abc import Hashable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_MOST_KEPT_LABELS = 1_000

if int(pd.__version__.partition(".")[0]) >= 3:
    from pandas.api.internals import create_dataframe_from_blocks as _from_blocks  # type: ignore[import-not-found, unused-ignore]

    def _apart(kept: pd.Index) -> pd.Index:
        return kept.view()

else:
    from pandas._libs.internals import BlockPlacement  # type: ignore[import-not-found, unused-ignore]
    from pandas.core.internals import BlockManager  # type: ignore[import-not-found, unused-ignore]
    from pandas.core.internals.blocks import ensure_block_shape, get_block_type  # type: ignore[import-not-found, unused-ignore]

    def _apart(kept: pd.Index) -> pd.Index:
        """Here scripts can write to `columns.values`, which must not rename later results."""
        return kept._simple_new(kept._data.copy(), kept.name)  # type: ignore[attr-defined]

    def _from_blocks(blocks: Any, index: pd.Index, columns: pd.Index) -> pd.DataFrame:
        """The same, for the versions before it was public."""
        made = []
        for values, places in blocks:
            shaped = values if values.ndim == 2 else ensure_block_shape(values, 2)
            made.append(get_block_type(values.dtype)(shaped, BlockPlacement(places), 2))
        manager = BlockManager(made, [columns, index], verify_integrity=False)
        return pd.DataFrame._from_mgr(manager, manager.axes)  # type: ignore[attr-defined]


def index_of(labels: Sequence[Hashable] | pd.Index, name: str | None = None) -> pd.Index:
    """An index of these labels. Simulations ask for the same one again and again."""
    small = type(labels) is tuple and len(labels) <= _MOST_KEPT_LABELS
    # Equal moments can lie in different time zones.
    if not small or (labels and isinstance(labels[0], datetime)):
        return pd.Index(labels, name=name, tupleize_cols=False)
    return _apart(_kept_index(name, *labels))


@lru_cache(maxsize=256, typed=True)  # The labels 1, 1.0 and True are equal, but print otherwise.
def _kept_index(name: str | None, *labels: Hashable) -> pd.Index:
    return pd.Index(labels, dtype=None if labels else object, name=name, tupleize_cols=False)


def frame_of(
    columns: pd.Index, parts: Sequence[Any], index: pd.Index | None = None
) -> pd.DataFrame:
    """A frame that takes over these arrays, which nothing else may keep.

    A part is one column, or an array of numbers with a column in each of its rows.
    """
    blocks, start = [], 0
    for part in parts:
        if type(part) is np.ndarray:
            values = part if part.ndim == 2 else part[None]
            stop = start + len(values)
        else:
            values, stop = part, start + 1
        blocks.append((values, np.arange(start, stop)))
        start = stop
    if index is None:
        index = pd.RangeIndex.from_range(range(values.shape[-1]))
    return _from_blocks(blocks, index, columns)


def column_of(labels: pd.Index) -> Any:
    """The array behind an index, as `frame_of` takes it once it is copied or repeated."""
    plain = isinstance(labels.dtype, np.dtype) and labels.dtype.kind not in "mM"
    return labels.values if plain else labels.array


def tiled(values: NDArray[Any], times: int) -> Any:
    """A column that runs through these values again and again."""
    if values.dtype.kind in "biuf":
        return values[None].repeat(times, axis=0).ravel()
    return column_of(pd.Index(np.tile(values, times), tupleize_cols=False))

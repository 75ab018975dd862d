"""The pieces of an error message: which rows, which values, and what was probably meant."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from survcpm.arrays import Bools

_SHOWN = 5
_LONGEST_VALUE = 60


def name_rows(labels: pd.Index, flagged: Bools) -> str:
    """Count and name the flagged rows, as in ``2 rows (14, 87)``."""
    positions = np.flatnonzero(flagged)
    first = labels[positions[: _SHOWN + 1]].tolist()
    return f"{len(positions):,} row{'' if len(positions) == 1 else 's'} ({name_values(first)})"


def name_values(values: Sequence[object], shown: int = _SHOWN) -> str:
    """List the first few values, with texts in quotes so that stray spaces can be seen."""
    texts = [repr(value) if isinstance(value, str) else str(value) for value in values[:shown]]
    return ", ".join([*map(shorten, texts), *["..."] * (len(values) > shown)])


def shorten(text: str, longest: int = _LONGEST_VALUE) -> str:
    """Cut a text that would swamp the message."""
    return text if len(text) <= longest else text[: longest - 3] + "..."


def suggest(name: str, known: Iterable[str]) -> str:
    """Return `` Did you mean ...?`` with the nearest known name, or nothing if none is near."""
    from difflib import get_close_matches

    by_folded = {candidate.casefold(): candidate for candidate in known}
    folded = name.casefold()
    # A looser match would answer "pspline" with "sin".
    nearest = get_close_matches(folded, by_folded, n=1, cutoff=0.65) or sorted(
        (longer for longer in by_folded if len(folded) > 2 and folded in longer), key=len
    )
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""

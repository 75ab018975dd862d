"""Cross-validation of any object with lifelines' `fit` and `score`."""

from typing import Any

import numpy as np
import pandas as pd


def k_fold_cross_validation(
    fitters: Any,
    df: pd.DataFrame,
    duration_col: str,
    event_col: str | None = None,
    k: int = 5,
    scoring_method: str = "log_likelihood",
    fitter_kwargs: dict[str, Any] | None = None,
    seed: int | None = None,
) -> list[Any]:
    """The score in each of `k` folds that share the events evenly; a list of these for a list.

    A seed, given here or to ``np.random.seed``, gives the folds that it gives in lifelines.
    """
    if not 2 <= k <= len(df):
        raise ValueError(f"k={k!r} must lie from 2 to the number of rows, {len(df):,}.")
    models = list(fitters) if isinstance(fitters, list | tuple) else [fitters]
    order = (np.random if seed is None else np.random.RandomState(seed)).permutation(len(df))
    events = np.ones(len(df)) if event_col is None else df[event_col].to_numpy()
    order = order[events[order].argsort()]
    folds = np.arange(len(df)) % k
    scores: list[list[float]] = [[] for _ in models]
    for fold in range(k):
        training, testing = df.take(order[folds != fold]), df.take(order[folds == fold])
        for model, own in zip(models, scores, strict=True):
            model.fit(
                training, duration_col=duration_col, event_col=event_col, **(fitter_kwargs or {})
            )
            own.append(model.score(testing, scoring_method=scoring_method))
    return scores[0] if len(models) == 1 else scores

"""The regression fitters' plots, in lifelines' look."""

from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from survcpm.arrays import Floats, Ints
from survcpm.inference.schoenfeld import smooth
from survcpm.inference.wald import wald_limits
from survcpm.inputs.messages import name_values
from survcpm.lifelines.checks import open_alpha
from survcpm.plots.canvas import PLAIN_TEXT
from survcpm.results.text import percent

_ERROR_BARS = {
    "color": "k",
    "markerfacecolor": "white",
    "markeredgewidth": 1.25,
    "elinewidth": 1.25,
    "capsize": 3,
}
_SHORT_NAMES = {"c": "color", "mfc": "markerfacecolor", "mew": "markeredgewidth"}


def choose(names: Sequence[Any], wanted: Any) -> Ints:
    """The positions of the wanted names, in the order that they were asked for."""
    wanted = [wanted] if np.ndim(wanted) == 0 else list(wanted)
    if unknown := [name for name in wanted if name not in names]:
        raise KeyError(f"The model has no {name_values(unknown)}; it has {name_values(names, 12)}.")
    return np.array([j for name in wanted for j, own in enumerate(names) if own == name], int)


@np.errstate(all="ignore")
def forest(
    labels: Sequence[Any],
    coef: Floats,
    se: Floats,
    alpha: float,
    axis: str,
    ratios: bool,
    ax: Axes | None,
    style: dict[str, Any],
) -> Axes:
    """The first label is at the bottom. An infinite estimate is named, and not drawn."""
    ax = plt.gca() if ax is None else ax
    values = np.array([coef, *wald_limits(coef, np.nan_to_num(se), open_alpha(alpha))])
    values = np.where(np.isfinite(coef), np.exp(values) if ratios else values, np.nan)
    values[np.isinf(values)] = np.nan
    options: dict[str, Any] = _ERROR_BARS | (
        {"fmt": "s"} if "marker" not in style else {"fmt": " "}
    )
    options |= {_SHORT_NAMES.get(name, name): value for name, value in style.items()}
    places = np.arange(len(labels))
    ax.errorbar(values[0], places, xerr=np.abs(values[1:] - values[0]), **options)
    ax.axvline(float(ratios), linestyle="dashed", linewidth=1, alpha=0.65, color="k")
    texts = [
        str(label) if np.isfinite(value) else f"{label} (no finite estimate)"
        for label, value in zip(labels, coef, strict=True)
    ]
    ax.set_yticks(places, texts, **PLAIN_TEXT)
    if not np.isfinite(coef).all():
        ax.set_ylim(-0.5, len(labels) - 0.5)
    ax.set_xlabel(f"{axis} ({percent(alpha)} CI)")
    return ax


def partial_effects(
    predict: Callable[[pd.DataFrame], pd.DataFrame],
    centre: dict[Any, Any],
    covariates: Any,
    values: Any,
    baseline: str | None,
    style: dict[str, Any],
) -> Axes:
    """Draw `centre` with each of `values` in its place, and then under the label `baseline`."""
    names = [covariates] if np.ndim(covariates) == 0 else list(covariates)
    choose(list(centre), names)
    settings = np.array(values, dtype=object)
    settings = settings[:, None] if settings.ndim == 1 else settings
    if settings.shape[1:] != (len(names),):
        raise ValueError(
            f"Each of the values must have {len(names)} parts: one for each covariate."
        )
    changes = [dict(zip(names, setting, strict=True)) for setting in settings]
    labels = [", ".join(f"{name}={value}" for name, value in row.items()) for row in changes]
    if len(names) > 1 and np.array_equal(settings, np.eye(len(names))):
        labels = [f"{name}=1" for name in names]
    curves = predict(pd.DataFrame([*(centre | row for row in changes), centre]))
    ax: Any = curves.iloc[:, :-1].set_axis(labels, axis=1).plot(**style)
    if baseline is not None:
        drawstyle = style.get("drawstyle", "default")
        ax.plot(curves.index, curves.iloc[:, -1], ":k", drawstyle=drawstyle, label=baseline)
    if style.get("legend", True):
        plt.setp(ax.legend().get_texts(), **PLAIN_TEXT)
    return ax


def residual_trends(
    name: Any, scaled: Floats, scales: dict[str, Floats], p: Floats, resamples: int
) -> list[Axes]:
    """A new figure of the residuals against each scale of time, smoothed and resampled."""
    figure, axes = plt.subplots(1, len(scales), layout="constrained")
    figure.suptitle(f"Scaled Schoenfeld residuals of '{name}'", fontsize=14, **PLAIN_TEXT)
    random, n = np.random.default_rng(0), len(scaled)
    for ax, (transform, at), own_p in zip(axes, scales.items(), p, strict=True):
        grid = np.linspace(at.min(), at.max(), 100)
        ax.scatter(at, scaled, alpha=0.75)
        ax.plot(grid, smooth(at, scaled, np.ones(n), None, grid)[0], color="k", linewidth=2)
        for _ in range(resamples):
            counts = np.bincount(random.integers(n, size=n), minlength=n).astype(float)
            ax.plot(grid, smooth(at, scaled, counts, None, grid)[0], color="k", alpha=0.3)
        ax.axhline(0, linestyle="dashed", linewidth=1)
        ax.set_xlabel(f"{transform}-transformed time\n(p={own_p:.4f})")
    return list(axes)

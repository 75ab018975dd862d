"""lifelines' data sets are not offered: a loader imports, and says where to find its data."""

from typing import Any

from survcpm.lifelines.unavailable import refusing_function


def __getattr__(name: str) -> Any:
    if not name.startswith("load_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return refusing_function(
        f"datasets.{name}",
        f"Keep `from lifelines.datasets import {name}`, whose frames work here, or use the data "
        "in survcpm.datasets.",
    )

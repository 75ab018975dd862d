"""lifelines' generators of data are not offered."""

from typing import Any

from survcpm.lifelines.unavailable import refusing_function


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return refusing_function(
        f"generate_datasets.{name}",
        "Keep the import from lifelines.generate_datasets, whose data work here, or use NumPy.",
    )

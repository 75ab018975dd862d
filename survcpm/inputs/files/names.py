"""Find columns among a file's names, whatever their letter case and spacing."""

from collections.abc import Sequence

from survcpm.errors import DataError, FormulaError
from survcpm.inputs.messages import name_values, suggest
from survcpm.inputs.texts import fold


def fold_name(name: str) -> str:
    return fold(name).replace("_", "").replace("\u200b", "")


def describe_lacking(names: list[str], columns: list[str]) -> str:
    """Say which of the columns are not among the names, if any."""
    present, sought = set(map(fold_name, names)), set(map(fold_name, columns))
    if not (absent := [name for name in columns if fold_name(name) not in present]):
        return ""
    spare = [name for name in names if name and fold_name(name) not in sought]
    return f"The file has no column {name_values(absent)}.{suggest(absent[0], spare)}"


def find_columns(
    names: list[str], columns: list[str], optional: Sequence[str], subject: str = "The file"
) -> dict[str, int]:
    """The position of each column, and of each optional one that is there."""
    if lacking := describe_lacking(names, columns):
        raise FormulaError(f"{lacking} Its columns are {name_values(names, 30)}.")
    folded, positions = list(map(fold_name, names)), {}
    for name in (*columns, *optional):
        # The exact spelling comes first, so that columns `t` and `T` can both be asked for.
        found = [j for j, own in enumerate(names) if own == name]
        found = found or [j for j, own in enumerate(folded) if own == fold_name(name)]
        if len(found) > 1:
            raise DataError(
                f"{subject} has '{name}' more than once (columns "
                f"{', '.join(str(j + 1) for j in found)}). Give each column its own name."
            )
        if found:
            positions[name] = found[0]
    return positions

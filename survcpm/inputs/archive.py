"""A zip file of JSON and plain arrays. Reading one runs no code."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from survcpm.errors import DataError

_RECORD = "record.json"


def pack(record: dict[str, Any]) -> bytes:
    """`record` nests dicts, lists, texts, numbers and numeric arrays."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:

        def store(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            if not isinstance(value, np.ndarray):
                return str(value)  # A label that JSON has no type for.
            name = f"{len(archive.filelist)}.npy"
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.save(member, value, allow_pickle=False)
            return {"npy": name}

        archive.writestr(zipfile.ZipInfo(_RECORD), json.dumps(record, default=store, indent=1))
    return buffer.getvalue()


def unpack(path: Path, kind: str, newest: int) -> dict[str, Any]:
    """Read a record of this "format", with a "version" up to `newest`. Lists become tuples."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                record = json.loads(archive.read(_RECORD))
                ours = record["format"] == kind
                if ours and 1 <= record["version"] <= newest:
                    return _restored(record, archive)
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, *MALFORMED):
            ours = False
    if not ours:
        raise damaged(path, kind)
    raise DataError(
        f"'{path}' has format version {record['version']}, from a newer survcpm: this one reads up "
        f"to version {newest}. Upgrade survcpm."
    )


# What reading a record of the wrong shape can raise.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RuntimeError)


def damaged(path: Path, kind: str) -> DataError:
    return DataError(
        f"'{path}' is not a whole {kind}: it is cut off, damaged, or another kind of file. "
        "Copy or save it again."
    )


def _restored(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return tuple(_restored(item, archive) for item in value)
    if not isinstance(value, dict):
        return value
    if value.keys() == {"npy"}:
        # Reading the member whole checks its checksum.
        return np.load(io.BytesIO(archive.read(value["npy"])), allow_pickle=False)
    return {key: _restored(item, archive) for key, item in value.items()}

"""Write files whole or not at all, and never over an input."""

import contextlib
import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Mapping
from itertools import combinations
from pathlib import Path

from survcpm.errors import DataError


def check_targets(paths: Iterable[Path], protect: Iterable[Path] = ()) -> None:
    """Refuse outputs that are one file, or an input, under any name or through any link."""
    paths = list(paths)
    for source in protect:
        for path in paths:
            if _same_file(path, source):
                raise DataError(f"Cannot write '{path}': it is the input. Choose another name.")
    for first, second in combinations(paths, 2):
        if _same_file(first, second):
            raise DataError(f"'{first}' and '{second}' are one file. Give each output its own.")


def _same_file(first: Path, second: Path) -> bool:
    first, second = Path(os.path.realpath(first)), Path(os.path.realpath(second))
    with contextlib.suppress(OSError):
        return first == second or first.samefile(second)
    return False


def write_whole(contents: Mapping[Path, bytes], protect: Iterable[Path] = ()) -> None:
    """Write every file in full beside its place, and only then move them all there."""
    check_targets(contents, protect)
    drafts: dict[Path, tuple[Path, Path]] = {}
    try:
        for path, content in contents.items():
            target = Path(os.path.realpath(path))
            _check_replaceable(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = target.with_name(f".{secrets.token_hex(8)}.part")
            drafts[path] = draft, target
            draft.write_bytes(content)
            if target.exists():
                shutil.copymode(target, draft)
        for path in drafts:
            os.replace(*drafts[path])
    except OSError as error:
        raise DataError(f"Cannot write '{path}': {error.strerror}. Choose another place.") from None
    finally:
        for draft, _ in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink()


def _check_replaceable(target: Path) -> None:
    if not target.exists():
        return
    if not target.is_file():
        raise OSError(errno.EINVAL, "It is a folder or a device, not a file")
    # This fails for a file that is read-only or, on Windows, open in Word or Excel.
    target.open("ab").close()

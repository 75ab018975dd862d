"""What was validated, and on what. It names no user, host or folder."""

import hashlib
import platform
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

import numpy as np

import survcpm
from survcpm.kernels.threads import thread_count

_LIBRARIES = ("numpy", "scipy", "pandas", "formulaic", "narwhals", "scikit-learn", "lifelines")
_SHIPPED = {".py", ".so", ".pyd", ".csv", ".json"}


def describe_environment() -> dict[str, str]:
    blas = np.show_config("dicts").get("Build Dependencies", {}).get("blas", {})
    return {
        "Run at": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "survcpm": survcpm.__version__,
        "SHA-256 of its code and data": _package_digest(),
        "Python": f"{platform.python_implementation()} {platform.python_version()}",
        "System": platform.platform(),
        "Threads": str(thread_count()),
        "NumPy's BLAS": f"{blas.get('name', 'unknown')} {blas.get('version', '')}",
        **{name: _version(name) for name in _LIBRARIES},
    }


def _version(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return "not installed"


def _package_digest() -> str:
    root, digest = Path(survcpm.__file__).parent, hashlib.sha256()
    for path in sorted(path for path in root.rglob("*") if path.suffix in _SHIPPED):
        digest.update(path.relative_to(root).as_posix().encode())
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()

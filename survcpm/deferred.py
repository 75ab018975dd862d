"""SciPy's modules, each imported when a name in it is first used.

Importing any of them takes many times as long as a small fit, which needs none.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["lapack", "linalg", "special"]


class _Deferred:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):  # Tools that inspect a module's globals ask for such names.
            raise AttributeError(name)
        return vars(self).setdefault(name, getattr(import_module(self._module), name))


if TYPE_CHECKING:
    from scipy import linalg, special
    from scipy.linalg import lapack
else:
    lapack = _Deferred("scipy.linalg.lapack")
    linalg = _Deferred("scipy.linalg")
    special = _Deferred("scipy.special")

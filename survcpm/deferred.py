"""Large libraries, each imported when a name in it is first used.

Importing any of them takes many times as long as a small fit, which needs none.
"""

from importlib import import_module
from threading import RLock
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = ["lapack", "linalg", "load", "optimize", "sparse", "special"]

# Two threads that enter such a package by different modules each find the other's half made.
_IMPORTING = RLock()


def load(module: str) -> ModuleType:
    with _IMPORTING:
        return import_module(module)


class _Deferred:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):  # Tools that inspect a module's globals ask for such names.
            raise AttributeError(name)
        return vars(self).setdefault(name, getattr(load(self._module), name))


if TYPE_CHECKING:
    from scipy import linalg, optimize, sparse, special
    from scipy.linalg import lapack
else:
    lapack = _Deferred("scipy.linalg.lapack")
    linalg = _Deferred("scipy.linalg")
    optimize = _Deferred("scipy.optimize")
    sparse = _Deferred("scipy.sparse")
    special = _Deferred("scipy.special")

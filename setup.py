"""Builds the Cython kernels. Everything else is in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# These let loops with selects be vectorised, and leave infinities and NaN alone.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math"]
# Only plain sums may be reordered: other kernels rely on the order in which they round.
REORDER_SUMS = ["-fassociative-math", "-fno-signed-zeros"]


class BuildKernels(build_ext):
    def build_extensions(self):
        if self.compiler.compiler_type != "msvc":
            for extension in self.extensions:
                reorder = REORDER_SUMS if extension.name.endswith(".products") else []
                extension.extra_compile_args = FLAGS + reorder
        self.parallel = os.cpu_count()
        super().build_extensions()


setup(
    ext_modules=cythonize(
        [
            Extension(f"survcpm.kernels.{source.stem}", [source.as_posix()])
            for source in sorted(Path("survcpm/kernels").glob("*.pyx"))
        ],
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    cmdclass={"build_ext": BuildKernels},
)

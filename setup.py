"""Builds the Cython kernels. Everything else is in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# For the Makefile: "skip" where it compiles them itself, and "sanitize" for a checked build.
KERNELS = os.environ.get("SURVCPM_KERNELS")
SOURCES = [] if KERNELS == "skip" else sorted(Path("survcpm/kernels").glob("*.pyx"))
SANITIZE = KERNELS == "sanitize"
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]

# These let loops with selects be vectorised, and leave infinities and NaN alone.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math"]
# Only plain sums may be reordered: other kernels rely on the order in which they round.
REORDER_SUMS = ["-fassociative-math", "-fno-signed-zeros"]


class BuildKernels(build_ext):
    def build_extensions(self):
        for extension in self.extensions:
            if SANITIZE:
                # Python's own -fwrapv would hide signed overflow, which MSVC does not define.
                flags = ["-Og", "-g1", "-fno-wrapv", "-DSURVCPM_PLAIN"]
                extension.extra_compile_args = flags + SANITIZERS
                extension.extra_link_args = SANITIZERS
            elif self.compiler.compiler_type != "msvc":
                reorder = REORDER_SUMS if extension.name.endswith(".products") else []
                extension.extra_compile_args = FLAGS + reorder
        self.parallel = os.cpu_count()
        super().build_extensions()


setup(
    ext_modules=cythonize(
        [Extension(f"survcpm.kernels.{source.stem}", [source.as_posix()]) for source in SOURCES],
        compiler_directives={
            "language_level": 3,
            "boundscheck": SANITIZE,
            "wraparound": False,
            "initializedcheck": SANITIZE,
            "cdivision": True,
            "auto_pickle": False,
            "show_performance_hints": not SANITIZE,
        },
    ),
    cmdclass={"build_ext": BuildKernels},
)

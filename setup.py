"""Builds the compiled core. Everything else is declared in pyproject.toml.

docs/install.md describes the environment variables that are read here.
"""

import os
import shlex
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError, OptionError, PlatformError

CORE = Path("csom/_core")
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")
NO_OPENMP = (
    "The compiler cannot build OpenMP code. With Clang, install libomp, and set "
    "CSOM_OPENMP_PREFIX to the folder that holds its include/ and lib/ if it is not found."
)
PROBE = """
#include <omp.h>
#ifndef _OPENMP
#error the compiler ignored the OpenMP flag
#endif
int main(void) { return omp_get_max_threads(); }
"""


class Flags(NamedTuple):
    compile: list[str]
    link: list[str]


class BuildCore(build_ext):
    def build_extensions(self) -> None:
        # Exact distances must round alike everywhere, so the compiler may not fuse them.
        if self.compiler.compiler_type == "msvc":
            flags = ["/O2", "/std:c11", "/fp:precise"]
        else:
            flags = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-wrapv"]
        openmp = self.openmp_flags()
        overrides = shlex.split(os.environ.get("CSOM_CFLAGS", ""))
        for extension in self.extensions:
            extension.extra_compile_args += flags + openmp.compile + overrides
            extension.extra_link_args += openmp.link
        super().build_extensions()

    def openmp_flags(self) -> Flags:
        wanted = os.environ.get("CSOM_OPENMP") or "auto"
        if wanted not in ("auto", "require", "off"):
            raise OptionError(f"CSOM_OPENMP must be auto, require or off; got {wanted!r}.")
        if wanted != "off":
            for flags in self.openmp_candidates():
                if self.can_build_with(flags):
                    return flags
            if wanted == "require":
                raise PlatformError(f"CSOM_OPENMP=require is set. {NO_OPENMP}")
            self.warn(f"csom will run on one thread. {NO_OPENMP}")
        return Flags([], [])

    def openmp_candidates(self) -> Iterator[Flags]:
        if self.compiler.compiler_type == "msvc":
            yield Flags(["/openmp"], [])
        elif prefix := os.environ.get("CSOM_OPENMP_PREFIX"):
            yield libomp_flags(prefix)
        else:
            yield Flags(["-fopenmp"], ["-fopenmp"])
            if sys.platform == "darwin":
                # The environment's own copy comes first: two copies in one process can abort it.
                places = sys.base_prefix, "/opt/homebrew/opt/libomp", "/usr/local/opt/libomp"
                yield from (libomp_flags(p) for p in places if Path(p, "include/omp.h").exists())

    def can_build_with(self, flags: Flags) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text(PROBE)
            try:
                objects = self.compiler.compile([str(probe)], folder, extra_postargs=flags.compile)
                # Unlike modules, executables are linked without LDFLAGS unless given them.
                link = shlex.split(os.environ.get("LDFLAGS", "")) + flags.link
                self.compiler.link_executable(objects, "probe", folder, extra_postargs=link)
            except (CompileError, LinkError):
                return False
        return True


def libomp_flags(prefix: str) -> Flags:
    """Apple's Clang refuses -fopenmp, but its front end knows it and can use LLVM's runtime."""
    return Flags(
        ["-Xpreprocessor", "-fopenmp", f"-I{prefix}/include"],
        [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lomp"],
    )


def files(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in CORE.glob(pattern))


def extension(source: str) -> Extension:
    name = Path(source).stem
    return Extension(
        f"csom._core.{name}",
        [source, *(files("simd/*.c") if name == "runtime" else [])],
        depends=files("simd/*.h"),
        include_dirs=[CORE.as_posix()],
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else [],
        py_limited_api=STABLE_ABI,
    )


setup(
    ext_modules=cythonize(
        [extension(source) for source in files("*.pyx")],
        build_dir="build",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
            "auto_pickle": False,
            "freethreading_compatible": True,
        },
    ),
    cmdclass={"build_ext": BuildCore},
    options={
        "build_ext": {"parallel": os.cpu_count()},
        "bdist_wheel": {"py_limited_api": "cp311"} if STABLE_ABI else {},
    },
)

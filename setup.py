"""Builds the compiled core. Everything else is declared in pyproject.toml."""

import os
import sysconfig
import tempfile
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

CORE = Path("csom/_core")
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")


class BuildCore(build_ext):
    def build_extensions(self) -> None:
        if self.compiler.compiler_type == "msvc":
            flags, link_flags = ["/O2", "/std:c11", "/fp:precise", "/openmp"], []
        else:
            # Exact distances must round alike everywhere, so the compiler may not fuse them.
            flags = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-wrapv"]
            link_flags = self.openmp_flags()
        for extension in self.extensions:
            extension.extra_compile_args += flags + link_flags
            extension.extra_link_args += link_flags
        super().build_extensions()

    def openmp_flags(self) -> list[str]:
        flags = ["-fopenmp"]
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text("#include <omp.h>\nint main(void) { return omp_get_max_threads(); }\n")
            try:
                objects = self.compiler.compile([str(probe)], folder, extra_postargs=flags)
                self.compiler.link_executable(objects, "probe", folder, extra_postargs=flags)
            except (CompileError, LinkError):
                self.warn("this compiler has no OpenMP, so csom will run on one thread")
                return []
        return flags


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
        },
    ),
    cmdclass={"build_ext": BuildCore},
    options={
        "build_ext": {"parallel": os.cpu_count()},
        "bdist_wheel": {"py_limited_api": "cp311"} if STABLE_ABI else {},
    },
)

"""What this machine has: cores, vector instructions, and a measured float32 peak."""

import ctypes
import os
import platform
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from numpy._core._multiarray_umath import __cpu_features__ as CPU_FEATURES

THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
HAS_AVX2 = CPU_FEATURES.get("AVX2", False)
HAS_AVX512 = CPU_FEATURES.get("AVX512F", False)


def describe() -> str:
    processor = _proc_field("/proc/cpuinfo", "model name") or platform.machine()
    return f"{processor}, {THREADS} threads, Python {platform.python_version()}"


def peak_flops() -> float:
    """Time a loop of nothing but multiply-adds on every core; needs GCC or Clang."""
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(THREADS) as pool:
        library = Path(folder, "peak.so")
        flags = ["-O3", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC"]
        source = Path(__file__).with_name("peak.c")
        subprocess.run([os.environ.get("CC", "cc"), *flags, source, "-o", library], check=True)
        multiply_add = ctypes.CDLL(str(library)).multiply_add
        multiply_add.restype = ctypes.c_double

        def trial() -> float:
            start = time.perf_counter()
            flops = sum(pool.map(multiply_add, [20_000_000] * THREADS))
            return flops / (time.perf_counter() - start)

        return max(trial() for _ in range(10))


def peak_memory() -> int | None:
    """Return the most bytes this process has held so far, where the system tells.

    ``getrusage`` will not do: its figure starts from the parent's peak.
    """
    kilobytes = _proc_field("/proc/self/status", "VmHWM")
    return int(kilobytes.split()[0]) * 1024 if kilobytes else None


def _proc_field(path: str, name: str) -> str | None:
    lines = Path(path).read_text().splitlines() if os.path.exists(path) else []
    return next((line.partition(":")[2].strip() for line in lines if line.startswith(name)), None)

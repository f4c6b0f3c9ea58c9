"""What this installation runs on."""

from __future__ import annotations

import numpy as np

from csom._core import runtime


def show_config() -> None:
    """Print the versions, SIMD target and threads in use, for bug reports and benchmarks."""
    import platform

    from csom import __version__

    facts = {
        "csom": __version__,
        "NumPy": np.__version__,
        "Python": platform.python_version(),
        "Platform": platform.platform(),
        "SIMD target": f"{runtime.simd_target()} (available: {', '.join(runtime.simd_targets())})",
        "OpenMP": "yes" if runtime.has_openmp() else "no (this build runs on one thread)",
        "Threads": runtime.default_threads(),
    }
    for name, value in facts.items():
        print(f"{name + ':':<13}{value}")

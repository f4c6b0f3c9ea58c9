"""Race csom against other self-organizing-map packages: ``python -m benchmarks --help``.

The parent process prepares data (``workloads``), installs the peers (``environments``), hands one
job at a time to a fresh process (``runner`` -> ``worker`` -> ``contestants``), judges the answers
with plain NumPy (``scoring``) and prints what the ``suites`` make of them (``tables``).
"""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / "benchmarks" / ".cache"

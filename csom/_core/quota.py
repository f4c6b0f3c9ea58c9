"""How many CPUs this process may use. OpenMP runtimes overlook a container's quota."""

import math
import os
from collections.abc import Iterator


def usable_cpus(membership: str = "/proc/self/cgroup", mount: str = "/sys/fs/cgroup") -> int:
    """The least of the CPU affinity and the quota of every enclosing control group."""
    affinity = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    cpus = len(affinity) if affinity else os.cpu_count() or 1
    return min([cpus, *_quotas(membership, mount)])


def _quotas(membership: str, mount: str) -> Iterator[int]:
    for line in _read(membership).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            root, files = mount, ["cpu.max"]
        elif "cpu" in controllers.split(","):
            root, files = f"{mount}/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        parts = group.rstrip("/").split("/")
        for depth in range(len(parts)):
            folder = root + "/".join(parts[: depth + 1])
            limit = " ".join(_read(f"{folder}/{name}") for name in files).split()
            if len(limit) == 2 and limit[0].isdigit():  # "max" and "-1" mean no quota
                yield math.ceil(int(limit[0]) / int(limit[1]))


def _read(path: str) -> str:
    try:
        with open(path) as file:
            return file.read()
    except OSError:
        return ""

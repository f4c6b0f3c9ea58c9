import os

import pytest

from csom._core.quota import usable_cpus


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "100000 100000\n"}, 1),
        ("0::/", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/", {"cpu.max": "max 100000\n"}, 64),
        ("0::/pod/job", {"pod/cpu.max": "20000 10000", "pod/job/cpu.max": "max 10000"}, 2),
        (
            "2:cpu,cpuacct:/host/path",
            {"cpu/cpu.cfs_quota_us": "5", "cpu/cpu.cfs_period_us": "10"},
            1,
        ),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "10\n"}, 64),
        ("", {}, 64),
    ],
)
def test_a_quota_limits_the_cpus_of_a_large_host(
    tmp_path, monkeypatch, membership, files, expected
):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cpus(str(tmp_path / "membership"), str(tmp_path)) == expected

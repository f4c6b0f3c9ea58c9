"""One epoch of online training against other packages."""

from benchmarks.contestants import online_packages, ours
from benchmarks.runner import Runner
from benchmarks.suites import (
    EXTRAPOLATED,
    put_errors,
    put_speedups,
    put_timings,
    thousands_per_second,
)
from benchmarks.tables import Table
from benchmarks.workloads import MIXTURES


def run(runner: Runner) -> list[Table]:
    rates = Table("Online training: thousand steps/s", [EXTRAPOLATED])
    quality = Table(
        "Online training: QE / TE after one epoch",
        [
            "sparse-som and numbasom cut the neighbourhood. sparse-som starts from a narrower "
            "one; numbasom has its own start and schedule.",
            EXTRAPOLATED,
        ],
    )
    for workload in runner.select(MIXTURES[:3]):
        online = [runner.time(each, workload) for each in ours.with_avx2(ours.ONLINE)]
        peers = runner.time_slow_peers(online_packages.ALL, workload)
        put_timings(rates, workload, online + peers, thousands_per_second(workload))
        put_speedups(rates, workload, online, peers, "the fastest peer")
        put_errors(quality, workload, online + peers)
    return [rates, quality]

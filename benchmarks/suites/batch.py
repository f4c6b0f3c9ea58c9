"""Ten batch epochs, and csom's default fit, against other packages and tuned scripts."""

from benchmarks.contestants import EPOCHS, FINAL_SIGMA, batch_packages, ours, scripts
from benchmarks.runner import Runner
from benchmarks.suites import EXTRAPOLATED, put_errors, put_speedups, put_timings
from benchmarks.tables import Cell, Table
from benchmarks.workloads import MIXTURES, REAL, TINY

# Rounding flips near ties and the maps drift apart, so equal algorithms agree only in quality.
QE_TOLERANCE = 0.01
TE_TOLERANCE = 0.02


def run(runner: Runner) -> list[Table]:
    times = Table(f"Batch training, {EPOCHS} epochs, and the default fit: seconds", [EXTRAPOLATED])
    speedups = Table("Batch training: times faster")
    quality = Table(
        f"Batch training: QE / TE at final sigma {FINAL_SIGMA}",
        [
            f"Full batch runs agree when QE is within {QE_TOLERANCE:.0%} of csom's and TE within "
            f"{TE_TOLERANCE}. The default fit is another algorithm, and is not held to that.",
            EXTRAPOLATED,
        ],
    )
    for workload in runner.select([*MIXTURES, TINY, *REAL]):
        slow = batch_packages.SLOW if runner.all_peers or workload.name == TINY.name else []
        batch = [runner.time(each, workload) for each in ours.with_avx2(ours.BATCH)]
        default = [runner.time(each, workload) for each in ours.with_avx2(ours.DEFAULT)]
        packages = runner.time_slow_peers(batch_packages.FAST + slow, workload)
        tuned = runner.time_peers(scripts.BATCH, workload)

        put_timings(times, workload, batch + default + packages + tuned, float)
        put_speedups(speedups, workload, batch + default, packages, "the fastest package")
        put_speedups(speedups, workload, batch, tuned, "the best script")
        put_errors(quality, workload, default)
        figures = put_errors(quality, workload, batch + packages + tuned)
        quality.put("**agreement**", workload.name, _agreement(figures))
    return [times, speedups, quality]


def _agreement(figures: dict[str, tuple[float, float]]) -> Cell:
    if ours.BATCH.name not in figures or len(figures) < 2:
        return Cell("not checked")
    our_qe, our_te = figures[ours.BATCH.name]
    apart = [
        name
        for name, (qe, te) in figures.items()
        if not (abs(qe - our_qe) <= QE_TOLERANCE * our_qe and abs(te - our_te) <= TE_TOLERANCE)
    ]
    return Cell(f"**not** {'; '.join(apart)}" if apart else "all agree", apart)

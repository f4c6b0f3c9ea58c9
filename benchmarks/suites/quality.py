"""How good csom's maps of small real tables are, beside figures recorded for other packages."""

from itertools import product

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.preprocessing import scale

from benchmarks import scoring
from benchmarks.runner import Runner
from benchmarks.tables import Cell, Table, errors, log

SEEDS = range(5)
FINAL_SIGMAS = (0.35, 0.4, 0.425, 0.475, 0.5, 0.525, 0.55, 0.6, 0.65, 0.7, 0.73, 0.75, 0.77)
STARTS = (1, 32)

# QE and TE on digits, wine and cancer: medians of 5 seeds on each package's default or README
# settings. They were recorded once, and are not measured again here.
RECORDED = {
    "ubukit 0.3.0, batch": ((14.75, 0.078), (1.477, 0.028), (2.181, 0.111)),
    "chi-som": ((16.64, 0.017), (1.704, 0.006), (2.401, 0.023)),
    "R kohonen": ((15.72, 0.066), (1.532, 0.079), (2.181, 0.158)),
    "Somoclu": ((15.48, 0.097), (1.345, 0.208), (2.238, 0.120)),
    "fastersom": ((16.21, 0.053), (1.351, 0.191), (2.099, 0.236)),
    "MiniSom, 10 epochs": ((14.79, 0.284), (1.329, 0.242), (1.964, 0.332)),
}


def run(runner: Runner) -> list[Table]:
    problems = {
        "digits": (load_digits().data, (20, 20)),
        "wine": (scale(load_wine().data), (8, 8)),
        "cancer": (scale(load_breast_cancer().data), (11, 11)),
    }
    measured = Table(f"Map quality: csom's QE / TE, median of {len(SEEDS)} seeds")
    versus = Table(
        "Map quality: the setting with the lowest TE that beats a peer in both figures",
        ["The peers' figures are recorded reference values, not measured in this run."],
    )
    for column, (name, (X, shape)) in enumerate(problems.items()):
        log(f"{name}: sweeping the final sigma and n_init")
        measured.put("**default**", name, errors(*_median_errors(X, shape)))
        sweep = {
            f"sigma {sigma}, n_init {n}": _median_errors(X, shape, sigma=(None, sigma), n_init=n)
            for n, sigma in product(STARTS, FINAL_SIGMAS)
        }
        for setting, figures in sweep.items():
            measured.put(setting, name, errors(*figures))
        for peer, recorded in RECORDED.items():
            versus.put(peer, f"{name}, recorded", errors(*recorded[column]))
            versus.put(peer, f"{name}, csom", _best_winner(sweep, *recorded[column]))
    return [measured, versus]


def _median_errors(X: np.ndarray, shape: tuple[int, int], **parameters) -> tuple[float, float]:
    import csom  # nothing is timed here, so it can share this process

    maps = (csom.SOM(shape, random_state=seed, **parameters).fit(X) for seed in SEEDS)
    qe, te = np.median([scoring.map_errors(X, som.codebook_, shape) for som in maps], axis=0)
    return float(qe), float(te)


def _best_winner(sweep: dict[str, tuple[float, float]], peer_qe: float, peer_te: float) -> Cell:
    winners = [(te, qe, name) for name, (qe, te) in sweep.items() if qe < peer_qe and te < peer_te]
    if not winners:
        return Cell("**none**")
    te, qe, setting = min(winners)
    return Cell(f"{errors(qe, te).text} ({setting})", {"qe": qe, "te": te, "setting": setting})

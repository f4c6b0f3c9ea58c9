"""Time csom in two environments, and fail if the first is over 5% slower.

Usage: compare_speed.py WHEEL_PYTHON SOURCE_PYTHON
"""

import json
import statistics
import subprocess
import sys
import timeit

ROUNDS = 7
TOLERANCE = 1.05


def measure() -> dict[str, float]:
    import numpy as np

    import csom

    X = np.random.default_rng(0).normal(size=(100_000, 32)).cumsum(axis=1).astype(np.float32)
    som, row = csom.SOM((20, 20)).fit(X), X[:1]
    jobs = {
        "batch fit": lambda: csom.SOM((20, 20), algorithm="batch", epochs=10).fit(X),
        "online fit": lambda: csom.SOM((20, 20), algorithm="online", epochs=1).fit(X),
        "predict": lambda: [som.predict(X) for _ in range(5)],
        "predict one row": lambda: [som.predict(row) for _ in range(20_000)],
    }
    return {name: min(timeit.repeat(job, number=1, repeat=3)) for name, job in jobs.items()}


def compare(wheel: str, source: str) -> None:
    def run(python: str) -> dict[str, float]:
        return json.loads(subprocess.check_output([python, __file__]))

    # Taking turns spreads any other load on the machine over both.
    rounds = [(run(wheel), run(source)) for _ in range(ROUNDS)]
    ratios = []
    for job in rounds[0][0]:
        ours, theirs = (min(pair[side][job] for pair in rounds) for side in (0, 1))
        ratios.append(ours / theirs)
        print(f"{job:16} wheel {ours:.4f} s   source {theirs:.4f} s   ratio {ratios[-1]:.3f}")
    print(f"geometric mean of the ratios: {statistics.geometric_mean(ratios):.3f}")
    if max(ratios) > TOLERANCE:
        sys.exit("The wheel is over 5% slower. If the machine was busy, run this step again.")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        compare(*sys.argv[1:])
    else:
        print(json.dumps(measure()))

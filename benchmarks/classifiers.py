"""Train one 20x20 classifier in its own environment, and print its accuracy and seconds.

Usage: ``python -m benchmarks.classifiers NAME SPLIT.npz STEPS``. Imports are not timed.
"""

import json
import sys
import time
from collections import Counter
from functools import partial

import numpy as np

SIDE = 20


def ours(steps: int, target_weight: float = 0.0):
    from csom import SOMClassifier

    model = SOMClassifier((SIDE, SIDE), target_weight=target_weight)
    return lambda X, y, new: model.fit(X, y).predict(new)


def minisom(steps: int):
    from minisom import MiniSom

    def classify(X, y, new):
        som = MiniSom(SIDE, SIDE, X.shape[1], sigma=3, learning_rate=0.5, random_seed=0)
        som.random_weights_init(X)
        som.train(X, steps, random_order=True)
        labels = {unit: votes.most_common(1)[0][0] for unit, votes in som.labels_map(X, y).items()}
        commonest = Counter(y).most_common(1)[0][0]
        return np.array([labels.get(som.winner(row), commonest) for row in new])

    return classify


def susi(steps: int):
    from susi import SOMClassifier

    model = SOMClassifier(
        SIDE, SIDE, n_iter_unsupervised=steps, n_iter_supervised=steps, n_jobs=-1, random_state=0
    )
    return lambda X, y, new: model.fit(X, y).predict(new)


CLASSIFIERS = {
    "csom": ours,
    "csom-shaped": partial(ours, target_weight=0.5),
    "minisom": minisom,
    "susi": susi,
}

if __name__ == "__main__":
    name, path, steps = sys.argv[1:]
    classify, split = CLASSIFIERS[name](int(steps)), dict(np.load(path))
    start = time.perf_counter()
    predicted = classify(split["X"], split["y"], split["new"])
    print(json.dumps([np.mean(predicted == split["truth"]), time.perf_counter() - start]))

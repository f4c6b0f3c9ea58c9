"""Train maps on handwritten digits and on a photo's pixels, and print how they did."""

import time

import numpy as np
from sklearn.datasets import load_digits, load_sample_image

import csom


def train(name: str, X: np.ndarray, som: csom.SOM) -> csom.SOM:
    started = time.perf_counter()
    som.fit(X)
    milliseconds = 1000 * (time.perf_counter() - started)
    print(
        f"\n{name}: {len(X):,} rows of {X.shape[1]} features on {som.topology_}\n"
        f"  trained in {milliseconds:.0f} ms, quantization error {som.quantization_error(X):.2f}, "
        f"topographic error {som.topographic_error(X):.3f}"
    )
    return som


def print_commonest_labels(som: csom.SOM, labels: np.ndarray) -> None:
    votes = np.zeros((som.topology_.n_units, labels.max() + 1), dtype=int)
    np.add.at(votes, (som.labels_, labels), 1)
    cells = np.where(votes.any(axis=1), votes.argmax(axis=1).astype(str), ".")
    print("  the commonest digit on each unit:\n")
    for number, row in enumerate(som.topology_.reshape(cells)):
        print("    " + " " * (number % 2) + " ".join(row))


def main() -> None:
    csom.show_config()

    digits = load_digits()
    som = train("Digits", digits.data, csom.SOM((14, 24), "hexagonal"))
    print_commonest_labels(som, digits.target)

    pixels = load_sample_image("china.jpg").reshape(-1, 3).astype(np.float32)
    train("Photo pixels", pixels, csom.SOM((32, 32)))


if __name__ == "__main__":
    main()

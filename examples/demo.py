"""Train maps on handwritten digits and on a photo's pixels, print how they did, and draw them."""

import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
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
    palette = train("Photo pixels", pixels, csom.SOM((32, 32)))

    figure = Figure((11, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(2, 1))
    csom.plot.codebook(som, ax=left).set_title("digits")
    csom.plot.codebook(palette, ax=right).set_title("the photo's colours")
    picture = Path("demo.png").resolve()
    figure.savefig(picture, bbox_inches="tight")
    print(f"\nBoth maps are drawn in {picture}")
    print("To watch one train: .venv/bin/python -c 'import csom; csom.plot.demo()'")


if __name__ == "__main__":
    main()

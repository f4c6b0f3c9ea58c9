"""Draw the pictures of the documentation: ``python examples/gallery.py [FOLDER]``."""

import io
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_wine

import csom
from csom import plot

DPI = 80
DIGITS, WINE = load_digits(), load_wine()
CULTIVARS = np.char.add("cultivar ", (WINE.target + 1).astype(str))


def sheet(titles: list[str], n_cols: int, size: tuple[float, float]) -> tuple[Figure, list]:
    n_rows = len(titles) // n_cols
    figure, axes = plt.subplots(n_rows, n_cols, figsize=size, layout="constrained")
    figure.get_layout_engine().set(h_pad=0.1, w_pad=0.1)
    for ax, title in zip(axes.flat, titles, strict=True):
        ax.set_title(title, fontsize="medium")
    return figure, list(axes.flat)


def blobs(n_blobs: int, n_features: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(1)
    groups = rng.integers(n_blobs, size=3000)
    centres = rng.normal(0, 3, (n_blobs, n_features))
    return centres[groups] + rng.normal(size=(len(groups), n_features)), groups


def ring(n_rows: int = 600) -> np.ndarray:
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, n_rows)
    return np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.07, (n_rows, 2))


def tree() -> csom.Graph:
    """Three branches from every unit, one circle for each level."""
    levels = [np.zeros((1, 2))]
    for depth in (1, 2, 3):
        angles = (np.arange(3**depth) + 0.5) * (2 * np.pi / 3**depth)
        levels.append(depth * np.column_stack([np.cos(angles), np.sin(angles)]))
    return csom.Graph.from_edges(
        [(unit, (unit - 1) // 3) for unit in range(1, 40)], np.vstack(levels)
    )


def wine_map() -> csom.SOM:
    return csom.SOM((7, 10), "hexagonal", scale="standard").fit(WINE.data)


def colour_map() -> csom.SOM:
    return csom.SOM((13, 17), "hexagonal").fit(np.random.default_rng(0).random((5000, 3)))


def overview() -> Figure:
    titles = ["U-matrix: ridges part clusters", "handwritten digits", "random colours"]
    figure, axes = sheet(titles, 3, (10.5, 2.65))
    plot.u_matrix(csom.SOM((18, 24), "hexagonal").fit(blobs(6, 8)[0]), colorbar=False, ax=axes[0])
    plot.codebook(csom.SOM((9, 12), "hexagonal").fit(DIGITS.data), ax=axes[1])
    plot.codebook(colour_map(), ax=axes[2])
    return figure


def planes() -> Figure:
    X, _ = blobs(5, 8)
    som = csom.SOM((12, 16), "hexagonal").fit(X)
    titles = ["u_matrix", "u_matrix(between=True)", "hits", "values, of metrics.unit_errors"]
    figure, axes = sheet(titles, 2, (9, 6))
    plot.u_matrix(som, ax=axes[0])
    plot.u_matrix(som, between=True, ax=axes[1])
    plot.hits(som, X, ax=axes[2])
    plot.values(som, csom.metrics.unit_errors(som, X), label="mean error", ax=axes[3])
    return figure


def components() -> Figure:
    return plot.components(wine_map(), [0, 1, 4, 6, 9, 12], names=WINE.feature_names)


def rows() -> Figure:
    som = wine_map()
    titles = ["samples, over u_matrix", "pies", "codebook as profiles, and borders", "clusters"]
    figure, axes = sheet(titles, 2, (9, 6.2))
    plot.samples(som, WINE.data, CULTIVARS, ax=plot.u_matrix(som, colorbar=False, ax=axes[0]))
    plot.pies(som, WINE.data, CULTIVARS, ax=axes[1])
    groups = csom.cluster(som, WINE.data, n_clusters=3)
    plot.borders(som, groups, ax=plot.codebook(som, ax=axes[2]))
    # Named after their commonest cultivar, the clusters get its colour too.
    found = groups.predict(WINE.data)
    commonest = np.array([np.bincount(WINE.target[found == group]).argmax() for group in range(3)])
    plot.clusters(som, [f"mostly {1 + c}" for c in commonest[groups.unit_labels]], ax=axes[3])
    return figure


def labels() -> Figure:
    figure, axes = sheet(
        ["classes: each unit's commonest", "names: wine's 13 features"], 2, (9, 3.3)
    )
    som = csom.SOM((12, 16), "hexagonal").fit(DIGITS.data)
    plot.labels(som, DIGITS.data, DIGITS.target, ax=plot.u_matrix(som, colorbar=False, ax=axes[0]))
    features = ((WINE.data - WINE.data.mean(axis=0)) / WINE.data.std(axis=0)).T
    som = csom.SOM((5, 7), "hexagonal").fit(features)
    plot.labels(som, features, WINE.feature_names, ax=axes[1])
    return figure


def topologies() -> Figure:
    X, _ = blobs(5, 8)
    maps = {
        "rectangular": csom.SOM((12, 18)),
        "toroidal-hexagonal, tiled=True": csom.SOM((14, 18), "toroidal-hexagonal"),
        "spherical": csom.SOM((1, 362), "spherical"),
        "ring": csom.SOM((1, 40), "ring"),
        "chain": csom.SOM((1, 30), "chain"),
        "a Graph (a tree)": csom.SOM(topology=tree()),
    }
    figure, axes = sheet(list(maps), 3, (10, 4.8))
    for (name, som), ax in zip(maps.items(), axes, strict=True):
        plot.u_matrix(som.fit(X), tiled="tiled" in name, colorbar=False, ax=ax)
    return figure


def trajectory() -> Figure:
    rng = np.random.default_rng(0)

    def on_torus(angles: np.ndarray) -> np.ndarray:
        return np.hstack([np.cos(angles), np.sin(angles)])

    def on_sphere(points: np.ndarray) -> np.ndarray:
        return points / np.linalg.norm(points, axis=1, keepdims=True)

    figure, axes = sheet(["across a torus's seam", "round a sphere"], 2, (9.5, 3.1))
    time = np.linspace(0, 1, 40)[:, None]
    som = csom.SOM((10, 16), "toroidal").fit(on_torus(rng.uniform(0, 2 * np.pi, (3000, 2))))
    plot.trajectory(som, on_torus(time * (7.5, 4)), ax=axes[0])
    som = csom.SOM((1, 252), "spherical").fit(on_sphere(rng.normal(size=(3000, 3))))
    path = np.hstack([np.cos(5.5 * time), np.sin(5.5 * time), time - 0.5])
    # Turned, so that the path runs from west to east on this map.
    path = path @ np.linalg.lstsq(som.topology_.points, som.codebook_, rcond=None)[0]
    plot.trajectory(som, on_sphere(path), ax=axes[1])
    return figure


def meshes() -> Figure:
    square = np.random.default_rng(0).random((800, 2))
    titles = ["a ring of 16 units", "sigma too small from the start", "wine, 13 features"]
    figure, axes = sheet(titles, 3, (10.5, 3.9))
    plot.mesh(csom.SOM((1, 16), "ring").fit(ring()), ring(), ax=axes[0])
    rushed = csom.SOM((10, 10), algorithm="online", init="random", sigma=0.8, random_state=2)
    plot.mesh(rushed.fit(square), square, ax=axes[1])
    som = csom.SOM((5, 7), scale="standard", sigma=(None, 1)).fit(WINE.data)
    plot.mesh(som, WINE.data, ax=axes[2])
    return figure


def training() -> Figure:
    som = csom.SOM((10, 14), algorithm="online", epochs=30).fit(DIGITS.data)
    figure, axes = plt.subplots(2, 2, figsize=(9, 4.8), layout="constrained")
    plot.history(som, DIGITS.data, ax=axes)
    plot.neighborhood(som, ax=axes[1, 1])
    return figure


def comparison() -> Figure:
    return plot.comparison(csom.compare(WINE.data, shape=(6, 8), scale="standard"))


def demo() -> Figure:
    window = plot.demo("twist", show=False)
    window.run.advance(window.run.n_steps - 1)
    window.step()
    return window.figure


def save(figure: Figure, path: Path) -> None:
    """Write a PNG with a palette, which takes under half the bytes."""
    full = io.BytesIO()
    figure.savefig(full, format="png", dpi=DPI, bbox_inches="tight")
    plt.close(figure)
    pixels = np.asarray(Image.open(full).convert("RGB"))
    colours, where, counts = np.unique(
        pixels.reshape(-1, 3), axis=0, return_inverse=True, return_counts=True
    )
    # Pillow's own palettes tint flat greys, which would falsify a colour scale.
    palette = KMeans(min(255, len(colours)), n_init=1, max_iter=10, random_state=0)
    palette.fit(colours.astype(float), sample_weight=counts)
    image = Image.fromarray(palette.labels_.astype(np.uint8)[where].reshape(pixels.shape[:2]))
    image.putpalette(palette.cluster_centers_.round().astype(np.uint8).tobytes())
    image.save(path, optimize=True)


def main(folder: Path) -> None:
    plt.switch_backend("agg")
    folder.mkdir(parents=True, exist_ok=True)
    maps = (overview, planes, components, rows, labels, topologies, trajectory)
    for draw in (*maps, meshes, training, comparison, demo):
        save(draw(), folder / f"{draw.__name__}.png")
    som = csom.SOM((8, 8), algorithm="online", init="random", epochs=40)
    plot.animate(som, ring(200), folder / "training.gif", max_frames=10, fps=3, dpi=56)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1] / "docs" / "gallery")

"""Sources of rows. Each is a function of a random generator and the table's size."""

import gzip
import os
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.datasets import load_sample_images

from benchmarks.environments import Unavailable

CLUSTERS = 20
CENTRE_SPREAD = 3.0
LATENT_DIMENSIONS = 8
NOISE = 0.2  # of a feature's spread within one cluster
PATCH_SIDE = 6
DEBIAN_FASHION_MNIST = "/usr/share/datasets/fashion-mnist"


def gaussian(rng: np.random.Generator, rows: int, features: int) -> np.ndarray:
    """No structure at all: nothing for a search to prune."""
    return rng.standard_normal((rows, features), dtype=np.float32)


def uniform(rng: np.random.Generator, rows: int, features: int) -> np.ndarray:
    return rng.random((rows, features), dtype=np.float32)


def blobs(rng: np.random.Generator, rows: int, features: int) -> np.ndarray:
    """Round clusters of unit spread that fill every dimension."""
    centres = CENTRE_SPREAD * gaussian(rng, CLUSTERS, features)
    return centres[rng.integers(CLUSTERS, size=rows)] + gaussian(rng, rows, features)


def mixture(rng: np.random.Generator, rows: int, features: int) -> np.ndarray:
    """Blobs in a few latent dimensions, mapped linearly to the features, plus noise."""
    latent = min(features, LATENT_DIMENSIONS)
    embedding = gaussian(rng, latent, features) / latent**0.5
    return blobs(rng, rows, latent) @ embedding + NOISE * gaussian(rng, rows, features)


def fashion_mnist(rng: np.random.Generator, rows: int, features: int) -> np.ndarray:
    pixels = _fashion_file("train-images-idx3-ubyte.gz", header_bytes=16)
    return pixels.reshape(-1, features)[:rows] / np.float32(255)


def fashion_labels() -> np.ndarray:
    return _fashion_file("train-labels-idx1-ubyte.gz", header_bytes=8)


def _fashion_file(name: str, header_bytes: int) -> np.ndarray:
    path = Path(os.environ.get("FASHION_MNIST", DEBIAN_FASHION_MNIST), name)
    if not path.exists():
        raise Unavailable(
            "run `apt-get install dataset-fashion-mnist`, "
            f"or set FASHION_MNIST to a folder that holds {path.name}"
        )
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header_bytes)


def photo_pixels(rng: np.random.Generator, rows: int, features: int) -> np.ndarray:
    pixels = np.reshape(load_sample_images().images, (-1, features))
    return rng.choice(pixels, rows, replace=False) / np.float32(255)


def photo_patches(rng: np.random.Generator, rows: int, features: int) -> np.ndarray:
    photos = np.stack(load_sample_images().images)
    patches = sliding_window_view(photos, (PATCH_SIDE, PATCH_SIDE), axis=(1, 2))
    photo, top, left = (rng.integers(size, size=rows) for size in patches.shape[:3])
    return patches[photo, top, left].reshape(rows, features) / np.float32(255)

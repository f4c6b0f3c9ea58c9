"""The prototypes themselves: as colours, thumbnails or profiles."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from csom import _checks
from csom._map import Map
from csom._som import SOM
from csom._types import Floats
from csom.plot import _canvas, _inputs
from csom.plot._cells import Cells

_KINDS = ("auto", "colors", "images", "profiles")
_SMALLEST_GUESSED_SIDE = 8
_MOSAIC_PIXELS = 3000
_RGB_NAMES = (["r", "g", "b"], ["red", "green", "blue"])


def codebook(
    som: SOM,
    kind: str = "auto",
    *,
    image_shape: tuple[int, ...] | None = None,
    tiled: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw every prototype in its cell.

    Parameters
    ----------
    som : SOM
    kind : {"auto", "colors", "images", "profiles"}, default "auto"
        "auto" takes three features from 0 to 1 or 255 for RGB, and a square number of 64 or more
        for an image, unless the columns have other names. A profile is a line through the
        features: on one scale, or each on its own range if the map was fitted with ``scale``.
    image_shape : (height, width) or (height, width, 3), optional
        How to fold a prototype into a thumbnail.
    tiled : bool, default False
        Repeat a torus or cylinder along the axes that wrap.
    ax : Axes, optional
    """
    fitted, cells = _inputs.map_and_cells(som, tiled)
    prototypes = fitted.codebook.astype(np.float64)
    if _checks.choice("kind", kind, _KINDS) == "auto":
        kind = "images" if image_shape is not None else guessed_kind(fitted)
    if image_shape is not None and kind != "images":
        raise ValueError(f"image_shape has no effect with kind={kind!r}. Leave one of them out.")
    if kind == "colors":
        colours = as_rgb(prototypes, white_of(prototypes))
        ax = _canvas.map_axes(cells, ax)
        _canvas.add_cells(ax, cells, facecolors=_canvas.per_piece(cells, colours))
    elif kind == "images":
        images = prototypes.reshape(-1, *_checked_shape(image_shape, prototypes.shape[1]))
        ax = _canvas.map_axes(cells, ax)
        _draw_thumbnails(ax, cells, images)
    else:
        ax = _canvas.overlay_axes(cells, ax)
        _draw_profiles(ax, cells, prototypes, shared=fitted.space.factors is None)
    return ax


def guessed_kind(fitted: Map) -> str:
    """Return what the prototypes most likely are."""
    prototypes, names = fitted.codebook, fitted.space.names
    n_features = prototypes.shape[1]
    may_be_rgb = names is None or [str(name).lower() for name in names] in _RGB_NAMES
    may_be_rgb &= fitted.space.metric != "cosine"  # directions have lost their brightness
    if n_features == 3 and may_be_rgb and prototypes.min() >= 0 and prototypes.max() <= 255:
        return "colors"
    square = _square_shape(n_features)
    if names is None and square is not None and square[0] >= _SMALLEST_GUESSED_SIDE:
        return "images"
    return "profiles"


def white_of(prototypes: np.ndarray) -> float:
    """Return the value that stands for full brightness."""
    return 1.0 if prototypes.max() <= 1 + 1e-6 else 255.0


def as_rgb(prototypes: np.ndarray, white: float) -> Floats:
    if prototypes.shape[-1] != 3:
        raise ValueError(
            f"Colours need 3 features, but the map has {prototypes.shape[-1]}. Use kind='profiles'."
        )
    return np.clip(prototypes / white, 0, 1)


def _square_shape(n_features: int) -> tuple[int, ...] | None:
    for channels in ((), (3,)):
        side = math.isqrt(n_features // math.prod(channels))
        if math.prod((side, side, *channels)) == n_features:
            return side, side, *channels
    return None


def _checked_shape(given: tuple[int, ...] | None, n_features: int) -> tuple[int, ...]:
    shape = _square_shape(n_features) if given is None else np.atleast_1d(given).tolist()
    is_image = shape is not None and len(shape) > 1 and tuple(shape[2:]) in ((), (3,))
    if shape is None or not is_image or math.prod(shape) != n_features:
        raise ValueError(
            f"image_shape must be (height, width) or (height, width, 3) with {n_features} values "
            f"in all, not {given!r}."
        )
    return tuple(_checks.count("Each side of image_shape", side) for side in shape)


def _unit_range(array: Floats, axis: int | None = None) -> Floats:
    spread = np.ptp(array, axis=axis)
    return np.where(spread, (array - array.min(axis=axis)) / np.where(spread, spread, 1), 0.5)


def _draw_thumbnails(ax: Axes, cells: Cells, images: Floats) -> None:
    """Paste all thumbnails into one image, which draws far quicker than one artist each."""
    if images.ndim == 3:
        rgb = 0.94 * (1 - _unit_range(images))[..., None]  # dark ink on the blank cells' grey
    else:
        rgb = as_rgb(images, white_of(images)) if images.min() >= 0 else _unit_range(images)
    pixels = np.round(255 * rgb).astype(np.uint8)
    shape = np.array(images.shape[1:3])
    low, high = cells.bounds
    crisp = shape.max() * math.ceil(48 / shape.max()) / np.median(cells.boxes)
    scale = min(crisp, _MOSAIC_PIXELS / (high - low).max())
    height, width = np.ceil((high - low)[::-1] * scale).astype(int) + 1
    mosaic = np.full((height, width, 4), (255, 255, 255, 0), dtype=np.uint8)
    for index, centre in enumerate(cells.repeated(cells.centres)):
        unit = index % len(images)
        size = np.maximum(np.round(shape / shape.max() * cells.boxes[unit] * scale), 1).astype(int)
        top, left = np.maximum(np.round((centre - low)[::-1] * scale - size / 2), 0).astype(int)
        rows, cols = (
            ((np.arange(n) + 0.5) * m / n).astype(int) for n, m in zip(size, shape, strict=True)
        )
        box = mosaic[top : top + size[0], left : left + size[1]]
        box[..., :3], box[..., 3] = pixels[unit][np.ix_(rows, cols)], 255
    limits = ax.get_xlim(), ax.get_ylim()
    extent = (low[0], low[0] + width / scale, low[1] + height / scale, low[1])
    # Marks drawn later take the mosaic for the map, and so put no blank cells over it.
    ax.imshow(mosaic, extent=extent, origin="upper", gid="cells")
    ax.set(xlim=limits[0], ylim=limits[1])


def _draw_profiles(ax: Axes, cells: Cells, prototypes: Floats, shared: bool) -> None:
    heights = _unit_range(prototypes, None if shared else 0)
    if heights.shape[1] == 1:
        heights = np.repeat(heights, 2, axis=1)
    across = np.broadcast_to(np.linspace(-0.5, 0.5, heights.shape[1]), heights.shape)
    # The map's y axis points down, and high values belong at the top.
    shapes = np.stack([across, 0.5 - heights], axis=2) * (1.35 * cells.radii)[:, None, None]
    lines = list(cells.repeated(cells.centres[:, None] + shapes))
    width = float(np.clip(16 / math.sqrt(len(lines)), 0.3, 1.4))
    profiles = LineCollection(lines, colors=_canvas.SECOND, linewidths=width, gid="profiles")
    ax.add_collection(profiles, autolim=False)

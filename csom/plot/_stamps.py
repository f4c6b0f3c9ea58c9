"""The cells of a lattice as one matplotlib artist."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.artist import allow_rasterization
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.collections import PolyCollection
from matplotlib.transforms import AffineDeltaTransform, Bbox

from csom.plot._cells import LatticeCells

_MOST_PIXELS_PER_CELL = 6


class Stamps(PolyCollection):
    """One outline stamped at many offsets, which spares matplotlib a path for every unit.

    Where cells are hardly larger than pixels, each pixel looks up its cell instead: the picture
    is the same, and much quicker.
    """

    def __init__(self, ax: Axes, cells: LatticeCells, **style: Any) -> None:
        super().__init__(
            [cells.template],
            offsets=cells.repeated(cells.positions),
            offset_transform=ax.transData,
            transform=AffineDeltaTransform(ax.transData),  # type: ignore[arg-type]
            **style,
        )
        self._ax, self._cells = ax, cells

    @allow_rasterization
    def draw(self, renderer: RendererBase) -> None:
        to_pixels = self._ax.transData
        cell = Bbox.unit().transformed(to_pixels)
        is_tiny = abs(cell.width * cell.height) <= _MOST_PIXELS_PER_CELL
        if not (is_tiny and isinstance(renderer, RendererAgg) and self.get_visible()):
            super().draw(renderer)
            return
        left, bottom, right, top = np.round(self._ax.bbox.extents).astype(int)
        pixels = np.stack(np.meshgrid(np.arange(left, right), np.arange(bottom, top)), axis=2) + 0.5
        units = self._cells.locate(to_pixels.inverted().transform(pixels.reshape(-1, 2)))
        self.update_scalarmappable()
        colours = np.round(255 * np.asarray(self.get_facecolor())).astype(np.uint8)
        image = colours[units % len(colours)] * (units >= 0)[:, None]
        context = renderer.new_gc()
        renderer.draw_image(context, left, bottom, image.reshape(*pixels.shape[:2], 4))
        context.restore()
        self.stale = False

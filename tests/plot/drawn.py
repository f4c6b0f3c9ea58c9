"""Read back what is on the axes, from matplotlib's artists alone."""

import numpy as np
from matplotlib.path import Path

import csom


def random_map(shape=(4, 7), topology="hexagonal", n_features=4):
    codebook = np.random.default_rng(0).random((shape[0] * shape[1], n_features))
    return csom.SOM.from_codebook(codebook, shape, topology)


def artists(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def artist(ax, gid="cells"):
    (only,) = artists(ax, gid)
    return only


def polygons(ax, gid="cells"):
    collection = artist(ax, gid)
    outlines = [path.vertices[:-1] for path in collection.get_paths()]
    if len(outlines) == 1:
        return [outlines[0] + offset for offset in collection.get_offsets()]
    return outlines


def area(polygon):
    x, y = polygon.T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


def cells_at(ax, points):
    """Return the one polygon that each point is in."""
    inside = np.array([Path(polygon).contains_points(points) for polygon in polygons(ax)])
    assert (inside.sum(axis=0) == 1).all()
    return inside.argmax(axis=0)


def values_at(ax, points):
    return artist(ax).get_array()[cells_at(ax, points)]


def units_at(som, points):
    """Return the unit in whose cell each point lies."""
    return values_at(csom.plot.values(som, np.arange(len(som.codebook_)), colorbar=False), points)


def places(som):
    """Return a point in each unit's cell: its position, unless that is on a cut or shared."""
    topology = som.topology_
    if isinstance(topology, csom.Graph):
        return csom.plot._cells.cells_of(topology).centres
    if isinstance(topology, csom.Spherical):
        return topology.positions * 0.99 + (1e-4, 0)
    return topology.positions


def pixels(figure):
    figure.canvas.draw()
    return np.array(figure.canvas.buffer_rgba())


def pixels_at(ax, points):
    image = pixels(ax.figure)
    x, y = ax.transData.transform(points).astype(int).T
    return image[len(image) - 1 - y, x, :3]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def is_unclipped(figure):
    figure.canvas.draw()
    used = figure.get_tightbbox()
    return (used.min > -0.01).all() and (used.max < figure.get_size_inches() + 0.01).all()

"""Batches of convex polygons, ``(n, corners, 2 or 3)``, padded by repeating the last corner."""

from __future__ import annotations

import numpy as np

from csom._types import Floats, Units

_DISC_CORNERS = 24


def regular(n_corners: int, radius: float, turn: float = 0.0) -> Floats:
    """Return one regular polygon round the origin, its first corner at the angle `turn`."""
    angles = turn + np.arange(n_corners) * (2 * np.pi / n_corners)
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def padded(polygons: Floats, n_corners: int) -> Floats:
    """Return the same polygons with `n_corners` corners each."""
    return polygons[:, np.minimum(np.arange(n_corners), polygons.shape[1] - 1)]


def clipped(polygons: Floats, heights: Floats) -> Floats:
    """Keep the part of each polygon where a linear function, given at the corners, is >= 0."""
    next_corners, next_heights = np.roll(polygons, -1, axis=1), np.roll(heights, -1, axis=1)
    is_cut = heights * next_heights < 0
    share = heights / np.where(is_cut, heights - next_heights, 1)
    cuts = polygons + share[..., None] * (next_corners - polygons)
    n, n_corners, n_axes = polygons.shape
    candidates = np.stack([polygons, cuts], axis=2).reshape(n, 2 * n_corners, n_axes)
    is_new = (polygons != next_corners).any(axis=2)
    is_kept = np.stack([(heights >= 0) & is_new, is_cut], axis=2).reshape(n, 2 * n_corners)
    counts = is_kept.sum(axis=1, keepdims=True)
    slots = np.minimum(np.arange(counts.max(initial=1)), counts - 1)
    chosen = np.take_along_axis(np.argsort(~is_kept, axis=1, kind="stable"), slots, axis=1)
    return np.take_along_axis(candidates, chosen[..., None], axis=1)


def areas_and_centroids(polygons: Floats) -> tuple[Floats, Floats]:
    """Return the area and the centre of mass of each plane polygon."""
    here = polygons - polygons[:, :1]
    ahead = np.roll(here, -1, axis=1)
    doubled = cross(here, ahead)
    total = doubled.sum(axis=1)
    moments = ((here + ahead) * doubled[..., None]).sum(axis=1)
    return np.abs(total) / 2, polygons[:, 0] + moments / (3 * np.where(total, total, 1))[:, None]


def clearances(polygons: Floats, points: Floats) -> Floats:
    """Return the distance from each point to the outline of its polygon."""
    here = polygons - points[:, None]
    along = np.roll(here, -1, axis=1) - here
    squares = (along**2).sum(axis=2)
    share = np.clip(-(here * along).sum(axis=2) / np.where(squares, squares, 1), 0, 1)
    return np.linalg.norm(here + share[..., None] * along, axis=2).min(axis=1)


def cross(a: Floats, b: Floats) -> Floats:
    """Return the cross product of plane vectors: positive if `b` lies anticlockwise of `a`."""
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def separated(points: Floats) -> Floats:
    """Move points that coincide a little apart, so that no unit hides another."""
    spacing = (np.ptp(points, axis=0).max() or 1.0) / np.sqrt(len(points))
    _, places, counts = np.unique(
        np.round(points / spacing, 6), axis=0, return_inverse=True, return_counts=True
    )
    points = points.copy()
    for place in np.flatnonzero(counts > 1):
        points[places.ravel() == place] += regular(counts[place], spacing / 4)
    return points


def voronoi(points: Floats) -> Floats:
    """Return the part of a disc round each point that is nearer to it than to any other."""
    from scipy.spatial import KDTree

    tree = KDTree(points)
    gaps = tree.query(points, k=2)[0][:, 1] if len(points) > 1 else np.ones(1)
    reach = 0.75 * float(np.quantile(gaps, 0.9))
    cells = np.tile(regular(_DISC_CORNERS, reach), (len(points), 1, 1))
    pairs = tree.query_pairs(2 * reach, output_type="ndarray")
    pairs = np.concatenate([pairs, pairs[:, ::-1]])
    pairs = pairs[np.argsort(pairs[:, 0], kind="stable")]
    turns = np.arange(len(pairs)) - np.searchsorted(pairs[:, 0], pairs[:, 0])
    for turn in range(turns.max(initial=-1) + 1):
        own, rival = pairs[turns == turn].T
        away = (points[rival] - points[own])[:, None]
        cut = clipped(cells[own], ((away / 2 - cells[own]) * away).sum(axis=2))
        cells = padded(cells, max(cells.shape[1], cut.shape[1]))
        cells[own] = padded(cut, cells.shape[1])
    return cells + points[:, None]


def sphere_pieces(points: Floats) -> tuple[Floats, Units]:
    """Return the Voronoi cells of unit vectors, cut along the date line, and each piece's point.

    The sign of y, a zero's included, tells on which side of the date line a corner is drawn.
    """
    from scipy.spatial import SphericalVoronoi

    diagram = SphericalVoronoi(points)
    diagram.sort_vertices_of_regions()
    most = max(map(len, diagram.regions))
    cells = diagram.vertices[[ring + ring[-1:] * (most - len(ring)) for ring in diagram.regions]]
    cells[np.abs(cells) < 1e-12] = 0
    x, y = cells[..., 0], cells[..., 1]
    is_whole = (x > 0).all(axis=1)
    pieces, owners = [cells[is_whole]], [np.flatnonzero(is_whole)]
    for side in (1.0, -1.0):
        units = np.flatnonzero(~is_whole & (side * y > 0).any(axis=1))
        half = clipped(cells[units], side * y[units])
        half[..., 1] = np.copysign(half[..., 1], side)
        pieces.append(half)
        owners.append(units)
    most = max(piece.shape[1] for piece in pieces)
    corners = np.concatenate([padded(piece, most) for piece in pieces])[:, :, None]
    # Great circles are curves on the map, and the longer the more so.
    shares = np.linspace(0, 1, max(3, round(120 / np.sqrt(len(points)))), endpoint=False)[:, None]
    arcs = corners * (1 - shares) + np.roll(corners, -1, axis=1) * shares
    return normalized(arcs.reshape(len(arcs), -1, 3)), np.concatenate(owners)


def normalized(vectors: Floats) -> Floats:
    """Scale vectors to length 1; a zero stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths, lengths, 1)

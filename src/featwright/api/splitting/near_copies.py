"""Find rows that were copied with a little noise. Like duplicates, they are free answers."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.stats import rankdata

from featwright.formulas import group_codes
from featwright.formulas.evaluation import finite
from featwright.formulas.lookup import first_rows
from featwright.kinds import Floats, Indices
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds

_FEWEST_POINTS, _MOST_ROWS, _MOST_COLUMNS, _PROBES = 60, 20_000, 30, 200
_MOST_NEIGHBOURS, _LINKS, _AXES = 200, 8, 12
# A row is in a clump if it has neighbours within some radius, and no more within these multiples.
_MOATS = (1.4, 2.0, 4.0, 8.0)
# Of rows that are scattered along a line, at most this share over the multiple are in clumps.
_BY_CHANCE = 0.7
# Rows are crowded if their nearest neighbour is within this share of the usual distance.
_CROWDED = 0.42


class Clumps(NamedTuple):
    """A code for each row's clump. Where clumps touch, `cores` has codes for the closest rows."""

    codes: Indices
    cores: Indices | None = None


def near_copies(data: Dataset, seed: int) -> Clumps | None:
    """Join the rows that are far closer to each other than chance would put them, if many are."""
    # Rows of one category are alike without being copies, so only numbers count.
    names = [name for name in data.usable if data.columns[name].dtype.kind == "f"]
    if len(names) < 2:
        return None
    rng = np.random.default_rng(seed)
    axes = [_scaled(data.columns[name]) for name in names[:_MOST_COLUMNS]]
    originals = group_codes([reduce(np.add, map(np.multiply, axes, rng.normal(size=len(axes))))])
    distinct = first_rows(originals)
    if len(distinct) < _FEWEST_POINTS:
        return None
    sample = _points(axes, distinct[Folds(seed=seed).some(len(distinct), _MOST_ROWS)])
    distances = _to_neighbours(sample, rng)
    shuffled = _to_neighbours(rng.permuted(sample, axis=0), rng)
    if radius := _radius_of_moats(distances, shuffled):
        return Clumps(_linked(_points(axes, distinct), radius)[originals])
    # Where the noise is large, clumps touch. Each row is still unusually close to another.
    nearest = np.median(distances[:, 0])
    if nearest > _CROWDED * np.median(shuffled[:, 0]):
        return None
    usual = float(np.median(_to_neighbours(_redrawn(sample, rng), rng)[:, 0]))
    if nearest > _CROWDED * usual:
        return None
    points = _points(axes, distinct)
    return Clumps(_linked(points, usual)[originals], _linked(points, usual / 2)[originals])


def _redrawn(points: Floats, rng: np.random.Generator) -> Floats:
    """New points with the same columns and about the same correlations: a Gaussian copula."""
    ranks = rankdata(points, axis=0)
    ranks = (ranks - ranks.mean(axis=0)) / (ranks.std(axis=0) + 1e-12)
    strengths, axes = np.linalg.eigh(ranks.T @ ranks / len(ranks))
    drawn = rng.normal(size=points.shape) @ (axes * np.sqrt(strengths.clip(0))).T
    return np.take_along_axis(np.sort(points, axis=0), drawn.argsort(0).argsort(0), axis=0)


def _scaled(column: Floats) -> Floats:
    """The column on a common scale, with its outliers pulled in and its blanks in the middle."""
    values = finite(column)
    known = values[np.isfinite(values)]
    low, middle, high = np.quantile(known, [0.002, 0.5, 0.998]) if len(known) else (0, 0, 0)
    values = np.where(np.isnan(values), middle, values).clip(low, high) - middle
    values /= np.abs(values).max() or 1.0
    return values / (values.std() or 1.0)


def _points(axes: Sequence[Floats], rows: Indices) -> Floats:
    return np.column_stack([axis[rows] for axis in axes])


def _radius_of_moats(distances: Floats, shuffled: Floats) -> float | None:
    """The radius at which most rows are in clumps, if more are than by chance.

    Coarse columns make clumps of their own, which remain when each column is `shuffled`.
    """
    radii = np.geomspace(max(distances[:, 0].min(), 1e-6), distances.max() + 1e-6, 60)
    limits = _BY_CHANCE / np.array(_MOATS)[:, None]
    shares = _shares_in_clumps(distances, radii) - 2 * _shares_in_clumps(shuffled, radii)
    shares[shares <= limits] = 0
    # Of radii that do equally well, the widest leaves out the fewest copies.
    best = shares.max(axis=0)
    return float(radii[best >= 0.97 * best.max()].max()) if best.any() else None


def _to_neighbours(points: Floats, rng: np.random.Generator) -> Floats:
    """For some of the points, the distances to their nearest others, in order."""
    probes = points[rng.permutation(len(points))[:_PROBES]]
    squares = np.square(points).sum(axis=1) - 2 * probes @ points.T
    count = min(_MOST_NEIGHBOURS, len(points) // 20)
    nearest = np.sort(np.partition(squares, count, axis=1)[:, : count + 1], axis=1)
    return np.sqrt(nearest[:, 1:] - nearest[:, :1])


def _shares_in_clumps(distances: Floats, radii: Floats) -> Floats:
    """As [moat, radius], the share of rows that have neighbours, and then none for so far."""
    within = np.array([np.searchsorted(each, radii, side="right") for each in distances])
    beyond = np.take_along_axis(np.pad(distances, [(0, 0), (0, 1)]), within, axis=1)
    return np.array([((within > 0) & (beyond > moat * radii)).mean(axis=0) for moat in _MOATS])


def _linked(points: Floats, radius: float) -> Indices:
    """Join each point to its nearest within the radius. A tree is quick on a few axes only."""
    _, axes = np.linalg.eigh(np.cov(points.T))
    projected = points @ axes[:, -_AXES:]
    _, nearest = KDTree(projected).query(projected, _LINKS, eps=0.5, distance_upper_bound=radius)
    rows, places = np.nonzero(nearest < len(points))
    others = nearest[rows, places]
    squares = np.zeros(len(rows))
    for axis in points.T:
        squares += np.square(axis[rows] - axis[others])
    near = squares <= radius**2
    links = coo_array((np.ones(near.sum()), (rows[near], others[near])), (len(points),) * 2)
    return group_codes([connected_components(links, directed=False)[1]])

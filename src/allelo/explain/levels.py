"""Each variable as a list of levels, so that its effect is a table whatever its kind."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.interpolate import BSpline  # slow to import

from allelo.arrays import Codes, Floats, Ints
from allelo.space import Space

GRID = 101  # levels along a curve
FEWEST_FOR_A_CURVE = 5  # values; with fewer, each has an effect of its own
MOST_SPLINES = 12
POINTS_PER_COEFFICIENT = 4


class Levels(NamedTuple):
    """Points in terms of levels.

    Attributes:
        values: For each variable, the value that each level stands for.
        sizes: The numbers of levels. A variable that can be absent has one more, the last.
        curves: For each variable whose effect is a smooth curve, the positions of its levels from 0 to 1.
        points, best: The level of each variable in each point, and in the best point.
    """

    values: list[Sequence[Any]]
    sizes: Ints
    curves: dict[int, Floats]
    points: Codes
    best: Codes


def as_coded(space: Space, points: Codes, best: Codes) -> Levels:
    """A level for each listed value."""
    return Levels([getattr(each, "values", ()) for each in space.variables], space.sizes.copy(), {}, points, best)


def for_regression(space: Space, points: Codes, best: Codes) -> Levels:
    """An ordered variable with more values than the data can tell apart becomes a curve over a grid."""
    values, sizes, curves, *_ = as_coded(space, points, best)
    rows = np.vstack([points, best])
    levels = np.where(space.continuous, 0, rows).astype(np.int32)
    many = space.sizes >= max(coefficients(len(points), len(space)), FEWEST_FOR_A_CURVE)
    if curved := np.flatnonzero(space.continuous | (space.ordered & many)).tolist():
        grid = space.at(np.linspace(0, 1, GRID)[:, None] * space.ordered)
        along_grid = space.positions(grid)
        along_rows = space.positions(rows)
        for i in curved:
            entries, first = np.unique(grid[:, i], return_index=True)
            curves[i] = along_grid[first, i]
            values[i] = [space.variables[i].value(entry) for entry in entries.tolist()]
            sizes[i] = len(entries)
            levels[:, i] = np.searchsorted((curves[i][1:] + curves[i][:-1]) / 2, along_rows[:, i])
    if space.conditions:
        sizes[list(space.conditions)] += 1
        levels = np.where(space.active(rows), levels, sizes - 1)
    return Levels(values, sizes, curves, levels[:-1], levels[-1])


def coefficients(points: int, variables: int) -> int:
    """How many the data can support for each variable."""
    return max(points // (POINTS_PER_COEFFICIENT * variables), 3)


def basis(levels: Levels, i: int, splines: int | None = None) -> Floats:
    """Functions of a variable's level, one a column, which add up to 1.

    A curve has B-splines, by default as many as the data support. Any other variable has an indicator for each
    level that was tried.
    Being absent counts as average, so that a whole branch's effect goes to the variable that chooses the branch.
    """
    size = len(levels.values[i])
    if i in levels.curves:
        columns = _splines(levels.curves[i], splines or min(MOST_SPLINES, coefficients(*levels.points.shape)))
    else:
        tried = np.unique(levels.points[levels.points[:, i] < size, i])
        count = max(len(tried), 1)
        columns = np.full((size, count), 1 / count)  # an untried level is an average one too
        columns[tried] = np.eye(len(tried), count)
    return np.vstack([columns, columns.mean(axis=0)])[: levels.sizes[i]]


def _splines(positions: Floats, count: int) -> Floats:
    degree = min(count - 1, 3)
    knots = np.pad(np.linspace(0, 1, count - degree + 1), degree, "edge")
    return np.asarray(BSpline.design_matrix(positions.clip(0, 1), knots, degree).toarray())


def products(a: Floats, b: Floats) -> Floats:
    """Each column of one matrix times each column of another."""
    return (a[:, :, None] * b[:, None, :]).reshape(len(a), -1)

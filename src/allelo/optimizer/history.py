"""Results as a table: the history that a run gives out, and the known results that users bring."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allelo import checks
from allelo.arrays import Bools, Codes, Ints
from allelo.ranking.goal import VALUE, Goal
from allelo.space import Point, Space
from allelo.space.choices import Choices
from allelo.space.variables import Variable
from allelo.trials.log import Log
from allelo.trials.measurement import Measurement, outcomes_of

EVALUATION = "evaluation"


def table(log: Log, rows: Ints) -> NDArray[np.void]:
    space, goal = log.space, log.goal
    points = log.archive.points[rows]
    active = space.active(points)
    variables = {
        column: _column(variable, points[:, i], active[:, i]) if space.named else points[:, i].astype(np.int32)
        for i, (column, variable) in enumerate(zip(space.columns, space.variables, strict=True))
    }
    own: dict[str, NDArray[Any]] = {EVALUATION: log.archive.numbers[rows]}
    outcomes = _outcomes(log, rows) if goal.named else {}
    if len(goal.objectives) == 1 and VALUE not in outcomes:
        own[VALUE] = goal.sign() * log.scores(rows)[:, 0]
    columns = {beside(name, variables): data for name, data in own.items()} | variables
    for name, data in outcomes.items():
        columns[beside(name, columns)] = data
    history = np.empty(len(rows), [(name, data.dtype) for name, data in columns.items()])
    for name, data in columns.items():
        history[name] = data
    return history


def start_points(space: Space, start: Any) -> list[Codes]:
    """From none, one point or several."""
    if isinstance(start, Mapping) or not isinstance(start, Iterable):
        points = [] if start is None else [start]
    elif (points := list(start)) and not space.named and np.ndim(points[0]) == 0:
        points = [points]
    rows = [space.encode(point, "start") for point in points]
    for point, row in zip(points, rows, strict=True):
        if not space.allows_one(row):
            raise ValueError(f"start breaks a constraint, as {space.breach(row)}: {point!r}")
    return rows


def known_results(space: Space, goal: Goal, known: Any) -> list[tuple[Codes, Measurement]]:
    """From (point, value) pairs, a DataFrame, or a run's history."""
    if hasattr(known, "columns"):
        if known.columns.has_duplicates:
            raise ValueError(f"known has two columns named {known.columns[known.columns.duplicated()][0]!r}")
        known = known.dropna(how="all")
        singles = {name: str for name, kind in known.dtypes.items() if kind == np.float32}
        known = known.astype(singles).astype(dict.fromkeys(singles, float))  # so that a float32 0.2 is 0.2
        cells = known.astype(object).where(known.notna(), math.nan)
        pairs = _pairs(space, goal, {str(name): cells[name].tolist() for name in known.columns})
    elif isinstance(known, np.ndarray) and known.dtype.names:
        pairs = _pairs(space, goal, {name: known[name].tolist() for name in known.dtype.names})
    elif isinstance(known, list) and known and all(isinstance(row, Mapping) for row in known):
        names = dict.fromkeys(name for row in known for name in row)
        pairs = _pairs(space, goal, {str(name): [row.get(name) for row in known] for name in names})
    else:
        try:
            pairs = [(point, value) for point, value in (() if known is None else known)]
        except TypeError, ValueError:
            raise TypeError("known must be a list of (point, value) pairs, a DataFrame or a history") from None
    results = []
    for k, (point, value) in enumerate(pairs):
        outcomes = outcomes_of(value, goal.names)
        try:
            goal.scores(outcomes)
        except ValueError as error:
            raise ValueError(f"known, row {k}: {error}") from None
        results.append((space.encode(point, f"known, row {k}"), Measurement(outcomes)))
    return results


def beside(name: str, taken: Iterable[str]) -> str:
    """A column's name, with underscores after it if that name is taken."""
    return beside(f"{name}_", taken) if name in taken else name


def _column(variable: Variable, entries: Codes, exists: Bools) -> NDArray[Any]:
    """Numbers, if the variable always exists and has only one type of them. Otherwise objects, with None for absent."""
    if isinstance(variable, Choices):
        values, codes = variable.values, entries.astype(np.intp)
    else:
        values, codes = [*map(variable.value, entries.tolist())], np.arange(len(entries))
    if exists.all() and {type(value) for value in values} in ({int}, {float}, {bool}):
        return np.array(values)[codes]
    return np.fromiter([*values, None], object)[np.where(exists, codes, -1)]


def _outcomes(log: Log, rows: Ints) -> dict[str, NDArray[Any]]:
    results = [log.measurement(row).outcomes for row in rows.tolist()]
    columns = {}
    for name in dict.fromkeys([*log.goal.names, *(name for outcomes in results for name in outcomes)]):
        values = [outcomes.get(name) for outcomes in results]
        is_numeric = {type(value) for value in values} <= {int, float, type(None)}
        is_exact = all(type(value) is not int or abs(value) <= 2**53 for value in values)
        columns[name] = np.array(values, float) if is_numeric and is_exact else np.fromiter(values, object, len(values))
    return columns


def _pairs(space: Space, goal: Goal, columns: dict[str, list[Any]]) -> list[tuple[Point, dict[str, Any]]]:
    """A column for each variable, and the others are outcomes."""
    names = space.columns
    for i, name in enumerate(names):
        if name not in columns and i not in space.conditions and i not in space.previously:
            raise ValueError(f"known has no column {name!r}{checks.suggestion(name, columns)}")
    outcomes = {
        name[:-1] if name[:-1] in names and name.endswith("_") else name: cells
        for name, cells in columns.items()
        if name not in names and name.rstrip("_") != EVALUATION
    }
    if not goal.named and VALUE not in outcomes and len(outcomes) == 1:
        outcomes = {VALUE: next(iter(outcomes.values()))}
    if missing := [name for name in goal.names if name not in outcomes]:
        hint = checks.suggestion(missing[0], outcomes) or f"; rename the one of {list(outcomes)} that holds it"
        raise ValueError(f"known has no column for the outcome {missing[0]!r}{hint}")
    if goal.named and VALUE not in goal.names and EVALUATION in columns:
        outcomes.pop(VALUE, None)  # a history's copy of its objective
    return [
        (
            _point(space, {i: columns[name][row] for i, name in enumerate(names) if name in columns}),
            {name: cells[row] for name, cells in outcomes.items()},
        )
        for row in range(len(outcomes[goal.names[0]]))
    ]


def _point(space: Space, cells: dict[int, Any]) -> Point:
    """An empty cell is the choice None, or else absent. The cell of a conditional variable may hold any filler."""
    if not space.named:
        return list(cells.values())
    point = {space.names[i]: space.variables[i].value(entry) for i, entry in space.previously.items()}
    for i, cell in cells.items():
        is_empty = cell is None or (isinstance(cell, float) and math.isnan(cell))
        value = None if is_empty else cell
        if space.variables[i].find(value) is not None or not (is_empty or i in space.conditions):
            point[space.names[i]] = value
    return point

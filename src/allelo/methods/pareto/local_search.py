"""Pareto local search (Paquete, Chiarandini and Stützle 2004) on an exact model of each outcome."""

from typing import NamedTuple

import numpy as np

from allelo.arrays import Codes, Floats
from allelo.kernels.jit import kernel, lean
from allelo.kernels.native import copy
from allelo.kernels.random import Stream, below
from allelo.methods.factors.terms import Table, has_cell
from allelo.ranking.fitness import INFEASIBLE

ROOM = 500  # points in the front; beyond that, a newcomer takes a random place
ROUNDING = 1e-9  # scores count in typical deviations


class PredictedFront(NamedTuple):
    points: Codes
    gains: Floats
    errors: Floats  # of the model, at the start that each point descends from


@kernel
def local_search(
    table: Table, weights: Floats, starts: Codes, scores: Floats, objectives: int, steps: int, stream: Stream
) -> Codes:
    """The predicted front. The search visits each start, and then kicks random points of the front and visits those.

    Args:
        table: The terms.
        weights: A row a term and a column a score: first the gains, then the slacks of limits.
        starts: Points whose scores are known.
        scores: Theirs. Predictions are counted from them, so a missing term does little harm nearby.
        objectives: The number of gains.
        steps: The kicks to make. Each visit tries all single changes.
        stream: Random numbers.
    """
    columns = weights.shape[1]
    front = PredictedFront(
        np.empty((ROOM, starts.shape[1]), starts.dtype), np.empty((ROOM, objectives)), np.empty((ROOM, columns))
    )
    count = 0
    point = np.empty_like(starts[0])
    total = np.empty(columns)
    error = np.empty(columns)
    neighbours = np.empty((len(table.variable), columns))  # the scores after a change to each cell
    gains = np.empty(objectives)
    for step in range(len(starts) + steps):
        if step < len(starts):
            copy(starts[step], point)
        else:
            parent = below(stream, count)
            copy(front.points[parent], point)
            copy(front.errors[parent], error)
            _kick(table, point, stream)
        _predict(table, weights, point, total, neighbours)
        if step < len(starts):
            copy(scores[step], error)
            _add(total, -1, error)
        _add(error, 1, total)

        for cell in range(len(neighbours)):
            _add(total, 1, neighbours[cell])
            _gains(neighbours[cell], gains)
            if not _is_dominated(front.gains[:count], gains):
                count = _drop_dominated(front, count, gains)
                row = count if count < ROOM else below(stream, ROOM)
                count = min(count + 1, ROOM)
                _put(front, row, point, gains, error)
                front.points[row, table.variable[cell]] = cell - table.offsets[table.variable[cell]]
    return front.points[:count]


@lean
def _kick(table: Table, point: Codes, stream: Stream) -> None:
    """Redraw the variables of a random term, which is what gets past a trap."""
    for cell in table.cells[below(stream, len(table.cells))]:
        if cell >= 0:
            i = table.variable[cell]
            point[i] = below(stream, table.offsets[i + 1] - table.offsets[i])


@lean
def _predict(table: Table, weights: Floats, point: Codes, total: Floats, changed: Floats) -> None:
    """Write the sum of a point's terms to `total`, and what each single change would add to its row of `changed`."""
    total[:] = 0
    changed[:] = 0
    for term in range(len(table.cells)):
        lacking = 0
        last = 0
        for cell in table.cells[term]:
            if cell < 0:
                break
            if not has_cell(table, point, cell):
                lacking += 1
                last = cell
        if lacking == 1:
            _add(weights[term], 1, changed[last])
        elif lacking == 0:
            _add(weights[term], 1, total)
            for cell in table.cells[term]:
                if cell < 0:
                    break
                i = table.variable[cell]
                for other in range(table.offsets[i], table.offsets[i + 1]):
                    if other != cell:
                        _add(weights[term], -1, changed[other])


@lean
def _add(source: Floats, sign: int, target: Floats) -> None:
    for k in range(len(source)):
        target[k] += sign * source[k]


@lean
def _gains(scores: Floats, gains: Floats) -> None:
    miss = 0.0
    for slack in scores[len(gains) :]:
        miss += max(-slack - ROUNDING, 0)
    for k in range(len(gains)):
        gains[k] = INFEASIBLE * miss if miss else scores[k]


@lean
def _as_good(gains: Floats, others: Floats) -> bool:
    as_good = True
    for k in range(len(gains)):
        as_good &= gains[k] >= others[k] - ROUNDING
    return as_good


@lean
def _is_dominated(front: Floats, gains: Floats) -> bool:
    """Or equalled."""
    row = 0
    while row < len(front) and not _as_good(front[row], gains):
        row += 1
    return row < len(front)


@lean
def _drop_dominated(front: PredictedFront, count: int, gains: Floats) -> int:
    """The last row fills each gap. Gives the number of rows that are left."""
    for row in range(count - 1, -1, -1):
        if _as_good(gains, front.gains[row]):
            count -= 1
            _put(front, row, front.points[count], front.gains[count], front.errors[count])
    return count


@lean
def _put(front: PredictedFront, row: int, point: Codes, gains: Floats, error: Floats) -> None:
    copy(point, front.points[row])
    copy(gains, front.gains[row])
    copy(error, front.errors[row])

"""Simulated annealing on a sum of terms, for a model that is too entangled to solve exactly."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from allelo.arrays import Bools, Codes, Ints, starts
from allelo.kernels.jit import lean
from allelo.kernels.native import copy
from allelo.kernels.random import Stream, below, uniform
from allelo.methods.factors.terms import MAX_ORDER, Table, Terms, has_cell
from allelo.methods.metropolis import acceptance

COOLING = 0.15  # the last temperature over the first
TERM_MOVES = 8  # one move in so many makes or undoes all the changes of a term, which is what gets past a trap


def anneal(terms: Terms, start: Codes, steps: int, heat: float, stream: Stream) -> Codes:
    """A point that the model rates no lower than `start`.

    Args:
        terms: The model, with at least one term.
        start: The first point.
        steps: The number of moves to try.
        heat: The first temperature, as a multiple of the median weight.
        stream: Random numbers.
    """
    table = terms.filled_table
    temperature = heat * float(np.sort(abs(table.weights[: terms.count]))[terms.count // 2])
    index = _index(table, start)
    used_cells = np.flatnonzero(np.diff(index.first))
    annealed = start.copy()
    walk = Walk(start.copy(), annealed, np.empty(MAX_ORDER, np.int64), np.empty(MAX_ORDER, np.int64))
    _anneal(
        table, index._replace(lacking=index.lacking.copy()), used_cells, terms.anchor, walk, steps, temperature, stream
    )
    point = start.copy()
    _partition_crossover(table, index, point, annealed, start, point == annealed, np.empty(len(point), np.int64))
    return point


class Index(NamedTuple):
    """What it takes to find the gain of a move from only the terms that it touches."""

    first: Ints  # by cell: where its terms start in `terms`
    terms: NDArray[np.uint32]
    lacking: NDArray[np.int32]  # by term: how many of its changes the present point lacks


class Walk(NamedTuple):
    point: Codes
    best: Codes  # of the second half of the run
    moved: Ints  # the variables of the present move
    before: Ints  # and their values before it


def _index(table: Table, point: Codes) -> Index:
    terms, places = np.nonzero(table.cells >= 0)
    cells = table.cells[terms, places]
    variables = table.variable[cells]
    is_lacking = table.offsets[variables] + point[variables] != cells
    return Index(
        first=starts(np.bincount(cells, minlength=len(table.variable))),
        terms=terms[cells.argsort(kind="stable")].astype(np.uint32),
        lacking=np.bincount(terms[is_lacking], minlength=len(table.cells)).astype(np.int32),
    )


@lean
def _assign(table: Table, index: Index, point: Codes, i: np.int64, value: np.int64) -> float:
    """Change one variable, and give the gain. Callers pass int64, or it would be compiled for each type."""
    old = table.offsets[i] + point[i]
    new = table.offsets[i] + value
    gain = 0.0
    for term in index.terms[index.first[old] : index.first[old + 1]]:
        gain -= table.weights[term] * (index.lacking[term] == 0)
        index.lacking[term] += 1
    for term in index.terms[index.first[new] : index.first[new + 1]]:
        index.lacking[term] -= 1
        gain += table.weights[term] * (index.lacking[term] == 0)
    point[i] = value
    return gain


@lean
def _anneal(
    table: Table,
    index: Index,
    used_cells: Ints,
    anchor: Codes,
    walk: Walk,
    steps: int,
    temperature: float,
    stream: Stream,
) -> None:
    point, best, moved, before = walk
    cooling = COOLING ** (1 / steps)
    height = 0.0
    record = -np.inf
    for step in range(steps):
        temperature *= cooling

        # Make the changes of a term or a single change, or undo them if the point has them.
        whole = step % TERM_MOVES == 0
        term = below(stream, len(table.cells)) if whole else -1
        first = table.cells[term, 0] if whole else used_cells[below(stream, len(used_cells))]
        undo = index.lacking[term] == 0 if whole else has_cell(table, point, first)
        count = 0
        gain = 0.0
        for k in range(MAX_ORDER if whole else 1):
            cell = table.cells[term, k] if whole else first
            if cell < 0:
                break
            i = np.int64(table.variable[cell])
            moved[k] = i
            before[k] = point[i]
            count += 1
            gain += _assign(table, index, point, i, anchor[i] if undo else cell - table.offsets[i])

        if gain >= 0 or uniform(stream) < acceptance(-gain, temperature):  # a gain needs no random number
            height += gain
            if height > record and 2 * step > steps:
                record = height
                copy(point, best)
        else:
            for k in range(count):
                _assign(table, index, point, moved[k], np.int64(before[k]))


@lean
def _partition_crossover(
    table: Table, index: Index, point: Codes, other: Codes, before: Codes, seen: Bools, component: Ints
) -> None:
    """The variables in which two points differ fall into components that share no term. Take each from the better.

    `point` starts as a copy of `before`, and `seen` as the variables in which it agrees with `other`.
    """
    for root in range(len(point)):
        if seen[root]:
            continue

        # Search the component breadth first, and take the other point's values on the way.
        component[0] = root
        seen[root] = True
        size = 1
        visited = 0
        gain = 0.0
        while visited < size:
            i = component[visited]
            visited += 1
            gain += _assign(table, index, point, i, np.int64(other[i]))
            for term in index.terms[index.first[table.offsets[i]] : index.first[table.offsets[i + 1]]]:
                for cell in table.cells[term]:
                    if cell >= 0 and not seen[table.variable[cell]]:
                        component[size] = table.variable[cell]
                        seen[table.variable[cell]] = True
                        size += 1

        if gain <= 0:
            for i in component[:size]:
                _assign(table, index, point, i, np.int64(before[i]))

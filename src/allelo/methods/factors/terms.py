"""An objective written as a sum of terms, each over a set of changes from an anchor point.

A change gives one variable another value than the anchor's. It is stored as a cell: the values of all variables lie end
to end, so value j of variable i is cell `offsets[i] + j`.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from allelo.arrays import Codes, Floats, Ints, starts
from allelo.kernels.jit import lean
from allelo.models.model import Inspectable, shares

MAX_ORDER = 7  # changes in one term

type Changes = tuple[int, ...]  # sorted cells
type Scope = tuple[int, ...]  # sorted variables
type Entries = list[tuple[tuple[int, ...], float]]  # the terms over one scope: each has values, and a weight


class Table(NamedTuple):
    """The terms as arrays, for compiled code. The terms that share a first cell form a linked list."""

    offsets: Ints
    variable: NDArray[np.int32]  # of each cell
    head: NDArray[np.int32]  # by cell: the first term in its list, or -1
    next: NDArray[np.int32]  # by term: the next in its list, or -1
    cells: NDArray[np.int32]  # by term, padded with -1
    weights: Floats  # by term


class Terms(Inspectable):
    """A term adds its weight to each point that has all of its changes. One over two or more proves a dependency.

    Args:
        sizes: The number of values of each variable.
        anchor: The point that changes are counted from.
        base: The anchor's value.
    """

    def __init__(self, sizes: Ints, anchor: Codes, base: float) -> None:
        self.sizes = sizes
        self.anchor = anchor
        self.base = base
        self.count = 0
        self.table = Table(
            offsets=starts(sizes),
            variable=np.repeat(np.arange(len(sizes), dtype=np.int32), sizes),
            head=np.full(sizes.sum(), -1, np.int32),
            next=np.empty(64, np.int32),
            cells=np.empty((64, MAX_ORDER), np.int32),
            weights=np.empty(64),
        )
        values = np.arange(sizes.sum()) - self.table.offsets[self.table.variable]
        self._values = values.astype(anchor.dtype)  # by cell

    def add(self, changes: Changes, weight: float) -> None:
        if self.count == len(self.table.weights):
            self._double_capacity()
        table = self.table
        table.cells[self.count] = changes + (-1,) * (MAX_ORDER - len(changes))
        table.weights[self.count] = weight
        table.next[self.count] = table.head[changes[0]]
        table.head[changes[0]] = self.count
        self.count += 1

    def drop_interactions_below(self, limit: float) -> None:
        weights = self.table.weights[: self.count]
        is_interaction = self.table.cells[: self.count, 1] >= 0
        weights[is_interaction & (abs(weights) < limit)] = 0

    def point(self, changes: Changes | list[int] | Ints) -> Codes:
        """The anchor with some changes made."""
        cells = np.asarray(changes, np.int64)
        point = self.anchor.copy()
        point[self.table.variable[cells]] = self._values[cells]
        return point

    def changes(self, point: Codes) -> Ints:
        """The changes that lead from the anchor to a point."""
        return np.asarray((self.table.offsets[:-1] + point)[point != self.anchor])

    def predict(self, point: Codes) -> float:
        return self.base + _total(self.table, point)

    @property
    def filled_table(self) -> Table:
        """Without the spare rows of cells."""
        return self.table._replace(cells=self.table.cells[: self.count])

    def listed(self, first: int = 0) -> list[Changes]:
        """The changes of each term, from one on."""
        return [tuple(cell for cell in row if cell >= 0) for row in self.table.cells[first : self.count].tolist()]

    def by_scope(self) -> dict[Scope, Entries]:
        """The terms, grouped by their variables."""
        cells = self.table.cells[: self.count]
        variables = self.table.variable[cells]
        values = cells - self.table.offsets[variables]
        orders = (cells >= 0).sum(axis=1)
        columns = (variables, values, orders, self.table.weights[: self.count])
        scopes = defaultdict(list)
        for scope, codes, order, weight in zip(*(column.tolist() for column in columns), strict=True):
            if weight:
                scopes[tuple(scope[:order])].append((tuple(codes[:order]), weight))
        return scopes

    def dense(self, scope: Scope, entries: Entries) -> Floats:
        """One item of `by_scope`, as an array with an axis for each variable."""
        table = np.zeros(self.sizes[list(scope)])
        for values, weight in entries:
            table[values] = weight
        return table

    def linkage(self) -> list[list[int]]:
        """The sets of variables that are proved to interact. They may overlap."""
        return [list(scope) for scope in sorted(self.by_scope()) if len(scope) > 1]

    def marginals(self) -> Floats:
        """All of the probability is on the anchor, since this model samples nothing."""
        return shares(self.anchor[None], self.table.offsets)

    def _double_capacity(self) -> None:
        table = self.table
        self.table = table._replace(
            next=np.tile(table.next, 2), cells=np.tile(table.cells, (2, 1)), weights=np.tile(table.weights, 2)
        )


@lean
def has_cell(table: Table, point: Codes, cell: int) -> bool:
    i = table.variable[cell]
    return bool(table.offsets[i] + point[i] == cell)


@lean
def _total(table: Table, point: Codes) -> float:
    """The sum of the weights of the terms that a point has."""
    total = 0.0
    for i in range(len(point)):
        term = table.head[table.offsets[i] + point[i]]
        while term >= 0:
            present = True
            for cell in table.cells[term, 1:]:
                if cell < 0 or not present:
                    break
                present = has_cell(table, point, cell)
            total += table.weights[term] * present
            term = table.next[term]
    return total

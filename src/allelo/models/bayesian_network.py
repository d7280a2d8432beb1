"""The model of BOA, the tree EDA and MIMIC: each variable is drawn given the values of its parents."""

from collections.abc import Callable
from graphlib import TopologicalSorter
from typing import Any

import numpy as np

from allelo.arrays import Codes, Floats, Ints, starts
from allelo.kernels.jit import kernel
from allelo.kernels.random import Stream, below, new_stream
from allelo.models.model import Inspectable, shares

NONE = -1  # fills up a variable's row of parents
type Learner = Callable[[Codes, Ints], Ints]  # from the selected points and the sizes to a row of parents a variable


class BayesianNetwork(Inspectable):
    """The conditional distributions are those of the selected points.

    Args:
        sizes: The number of values of each variable.
        structure: A row of parents for each variable, filled up with -1; or a function that learns them in each fit.
        seed: Shuffles the variables for that function, so that ties favour no position.
    """

    def __init__(self, sizes: Ints, structure: Ints | Learner, seed: int = 0) -> None:
        self.sizes = np.asarray(sizes, np.int64)
        self._learn = structure if callable(structure) else None
        self._rng = np.random.default_rng(seed)
        self._connect(np.full((len(sizes), 1), NONE) if callable(structure) else structure)

    def fit(self, selected: Codes) -> None:
        self.selected = selected
        if self._learn:
            shuffled = self._rng.permutation(len(self.sizes))
            learned = self._learn(selected.take(shuffled, axis=1), self.sizes[shuffled])
            self._connect(np.where(learned == NONE, NONE, shuffled[learned])[np.argsort(shuffled)])

    def sample(self, rng: np.random.Generator, count: int) -> Codes:
        columns = np.ascontiguousarray(self.selected.T)
        drawn = _sample(columns, self.sizes, self._parents, self._order, new_stream(rng), count)
        return np.ascontiguousarray(drawn.T)

    @property
    def parents(self) -> dict[Any, list[Any]]:
        """The parents of each variable, by name."""
        names = self.names or range(len(self.sizes))
        return {names[child]: [names[i] for i in parents] for child, parents in self._graph.items()}

    def linkage(self) -> list[list[int]]:
        """Each variable with its parents. These groups may overlap, and a variable with no edge stands alone."""
        has_children = set(self._parents.ravel().tolist())
        return [sorted([i, *parents]) for i, parents in self._graph.items() if parents or i not in has_children]

    def marginals(self) -> Floats:
        return shares(self.selected, starts(self.sizes))

    def _connect(self, parents: Ints) -> None:
        self._parents = parents
        self._graph = {child: [i for i in row if i != NONE] for child, row in enumerate(parents.tolist())}
        self._order = np.array(list(TopologicalSorter(self._graph).static_order()))


@kernel
def _sample(selected: Codes, sizes: Ints, parents: Ints, order: Ints, stream: Stream, count: int) -> Codes:
    """Copy each value from a random selected point with the same parents' values, or from any if there is none.

    Both tables have a row for each variable.
    """
    rows = selected.shape[1]
    drawn = np.empty((len(sizes), count), selected.dtype)
    values = np.empty(rows, selected.dtype)
    for i in order:
        # Sort the variable's selected values by the setting of its parents.
        settings, possible = _settings(selected, sizes, parents[i])
        first = np.zeros(possible + 1, np.int64)  # where each setting's values start
        for setting in settings:
            first[setting] += 1
        for setting in range(possible):
            first[setting + 1] += first[setting]
        for row in range(rows):
            first[settings[row]] -= 1
            values[first[settings[row]]] = selected[i, row]

        settings, _ = _settings(drawn, sizes, parents[i])
        for k, setting in enumerate(settings):
            donors = first[setting + 1] - first[setting]
            drawn[i, k] = values[first[setting] + below(stream, donors) if donors else below(stream, rows)]
    return drawn


@kernel
def _settings(table: Codes, sizes: Ints, parents: Ints) -> tuple[Ints, int]:
    """The parents' values in each point as one number, and how many such numbers there can be."""
    settings = np.zeros(table.shape[1], np.int64)
    possible = 1
    for parent in parents:
        if parent != NONE:
            possible *= sizes[parent]
            for k in range(len(settings)):
                settings[k] = settings[k] * sizes[parent] + table[parent, k]
    return settings, possible

"""The Bayesian optimization algorithm (BOA) of Pelikan, Goldberg and Cantú-Paz (1999), for any alphabet.

The score of a network is the Bayesian information criterion. With N selected points, giving variable X with parents
Z another parent Y gains

    N · I(X; Y | Z) - penalty · log2(N)/2 · (settings of Z) · (values of X - 1) · (values of Y - 1)  bits.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from graphlib import CycleError
from typing import Any

import numpy as np

from allelo import checks
from allelo.arrays import Codes, Ints
from allelo.kernels.jit import kernel
from allelo.methods.method import Context
from allelo.methods.multivariate import MultivariateEDA
from allelo.models.bayesian_network import NONE, BayesianNetwork
from allelo.models.entropy import LEAST_GAIN, Columns, clear, columns_of, fuse, information

MOST_SETTINGS = 2**20  # of one variable's parents in a fixed network


@dataclass(frozen=True)
class BOA(MultivariateEDA):
    """Learn a Bayesian network from the selected points, and draw each variable given its parents.

    Args:
        population, tournament, replacement, selection, window: See `MultivariateEDA`.
        max_parents: The most parents of a variable. By default only the score limits them.
        penalty: Multiplies the cost of a larger network. Above 1, fewer edges are spurious and more are missed.
        network: A dict from variables to lists of their parents, to fix the network instead of learning it.
    """

    max_parents: int | None = None
    penalty: float = 1.0
    network: Mapping[Any, Sequence[Hashable]] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.real("penalty", self.penalty, 0)
        if self.max_parents is not None:
            checks.whole("max_parents", self.max_parents, least=0)
        if not isinstance(self.network, Mapping | None):
            raise TypeError(f"network must be a dict from variables to lists of their parents, not {self.network!r}")

    def new_model(self, context: Context) -> BayesianNetwork:
        if self.network is not None:
            return _fixed_network(self.network, context)
        most = len(context.sizes) if self.max_parents is None else self.max_parents
        learn = partial(learn_network, max_parents=most, penalty=float(self.penalty))
        return BayesianNetwork(context.sizes, learn, int(context.rng.integers(2**63)))


def learn_network(selected: Codes, sizes: Ints, max_parents: int, penalty: float) -> Ints:
    columns = columns_of(selected, np.arange(len(sizes) + 2) % len(sizes))  # with two to spare
    return _add_edges(columns, sizes, max_parents, penalty)


@kernel
def _add_edges(columns: Columns, sizes: Ints, max_parents: int, penalty: float) -> Ints:
    """Add the edge that gains most, until none gains. Each variable remembers only its best next parent."""
    n = len(sizes)
    rows = columns.symbols.shape[1]
    weight = penalty * np.log2(rows) / 2
    parents = np.full((n, min(max_parents, int(np.log2(rows)))), NONE)  # more would outgrow the rows
    candidates = np.empty(n, np.int64)
    gains = np.empty(n)
    for child in range(n):
        candidates[child], gains[child] = _best_parent(columns, sizes, weight, parents, child)
    while gains.max() > LEAST_GAIN:
        child = int(gains.argmax())
        if not _descends(parents, candidates[child], child):  # since it was found, other edges may have barred it
            parents[child, (parents[child] != NONE).sum()] = candidates[child]
        candidates[child], gains[child] = _best_parent(columns, sizes, weight, parents, child)
    return parents


@kernel
def _best_parent(columns: Columns, sizes: Ints, weight: float, parents: Ints, child: int) -> tuple[int, float]:
    """The next parent that gains most and makes no cycle, and its gain. No table has more cells than there are rows."""
    best = NONE
    best_gain = LEAST_GAIN
    if (parents[child] != NONE).all():
        return best, best_gain
    present = len(sizes)  # a spare column for Z
    family = len(sizes) + 1  # and one for X with Z
    clear(columns, present)
    clear(columns, family)
    settings = 1
    for parent in parents[child]:
        if parent != NONE:
            fuse(columns, present, parent)
            settings *= sizes[parent]
    fuse(columns, family, present)
    fuse(columns, family, child)
    uncertainty = columns.entropies[family] - columns.entropies[present]  # no parent can explain more
    for parent in range(len(sizes)):
        cost = weight * settings * (sizes[child] - 1) * (sizes[parent] - 1)
        if settings * sizes[child] * sizes[parent] > columns.symbols.shape[1] or uncertainty - cost <= best_gain:
            continue
        gain = information(columns, family, parent) - information(columns, present, parent) - cost
        if gain > best_gain and not _descends(parents, parent, child):
            best = parent
            best_gain = gain
    return best, best_gain


@kernel
def _descends(parents: Ints, variable: int, ancestor: int) -> bool:
    """Whether a variable is the ancestor itself, or edges lead to it from there."""
    seen = np.zeros(len(parents), np.bool_)
    stack = np.empty(len(parents), np.int64)
    stack[0] = variable
    height = 1
    while height:
        height -= 1
        if stack[height] == ancestor:
            return True
        for parent in parents[stack[height]]:
            if parent != NONE and not seen[parent]:
                seen[parent] = True
                stack[height] = parent
                height += 1
    return False


def _fixed_network(network: Mapping[Hashable, Sequence[Hashable]], context: Context) -> BayesianNetwork:
    rows = {}
    for child, names in network.items():
        if isinstance(names, str) or not hasattr(names, "__iter__"):
            raise TypeError(f"network must give a list of parents for variable {child!r}, not {names!r}")
        row = sorted({context.position(name, "network") for name in names})
        settings = math.prod(context.sizes[row].tolist())
        checks.whole(f"the number of settings of the parents of {child!r}", settings, 1, MOST_SETTINGS)
        rows[context.position(child, "network")] = row
    parents = np.full((len(context.sizes), max(map(len, rows.values()), default=0)), NONE)
    for i, row in rows.items():
        parents[i, : len(row)] = row
    try:
        return BayesianNetwork(context.sizes, parents)
    except CycleError as error:
        children = {context.position(child, "network"): child for child in network}
        cycle = " -> ".join(repr(children[i]) for i in error.args[1])
        raise ValueError(f"network has a cycle: {cycle}") from None

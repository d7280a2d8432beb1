"""A linkage tree: nested clusters of variables, joined by average normalised mutual information."""

from typing import NamedTuple

import numpy as np

from allelo.arrays import Bools, Codes, Floats, Ints
from allelo.kernels.argmax import argmax
from allelo.kernels.jit import kernel, lean
from allelo.models.entropy import Columns, columns_of, information

BLOCK = 600  # variables in one table of similarities
IDENTICAL = 1 - 1e-9


class Tree(NamedTuple):
    leaves: Ints  # the variables, so ordered that each cluster is a run of them
    clusters: Ints  # [cluster]: start, stop


class Nodes(NamedTuple):
    """The first n are leaves, and each merge makes one more."""

    children: Ints  # [node]: left, right
    size: Ints  # the leaves under each
    start: Ints  # the place of the first of them
    kept: Bools  # clusters that always vary together appear only as one


def linkage_tree(points: Codes, variables: Ints) -> Tree:
    """Ties go by the order of `variables`. Past `BLOCK` of them, it is a forest over blocks of related ones."""
    columns = columns_of(points, variables)
    n = len(variables)
    order = np.arange(n) if n <= BLOCK else _nearest_first(columns)
    found = []
    for start in range(0, n, BLOCK):
        block = order[start : start + BLOCK]
        table = np.empty((len(block), len(block)))
        _fill_similarities(columns, block, table)
        leaves, clusters = agglomerate(table)
        block[:] = block[leaves]
        found.append(start + clusters)
    clusters = np.concatenate(found)
    is_part = clusters[:, 1] - clusters[:, 0] < n  # copying everything would only clone the donor
    return Tree(variables[order], clusters[is_part])


def agglomerate(table: Floats) -> Tree:
    """Average linkage (UPGMA) on a table of similarities, which it overwrites."""
    n = len(table)
    count = 2 * n - 1
    nodes = Nodes(np.empty((count, 2), int), np.ones(count, int), np.zeros(count, int), np.ones(count, bool))
    _merge(table, nodes, node=np.arange(n), chain=np.empty(n, int))
    clusters = np.array([nodes.start, nodes.start + nodes.size]).T
    return Tree(nodes.start[:n].argsort(), clusters[nodes.kept])


@lean
def _merge(table: Floats, nodes: Nodes, node: Ints, chain: Ints) -> None:
    """By a chain of nearest neighbours. `node` has the node that each row of the table stands for."""
    children, size, start, kept = nodes
    n = len(table)
    length = 0
    a = n - 1
    for parent in range(n, 2 * n - 1):
        # Follow nearest neighbours until the last two are each other's.
        if length == 0:
            chain[0] = a  # the row of the newest node
            length = 1
        while True:
            a = chain[length - 1]
            b = argmax(table[a])
            if length > 1 and table[a, chain[length - 2]] >= table[a, b]:
                break
            chain[length] = b
            length += 1
        b = chain[length - 2]
        length -= 2

        # Merge row b into row a.
        children[parent, 0] = node[a]
        children[parent, 1] = node[b]
        size[parent] = size[node[a]] + size[node[b]]
        kept[node[a]] = kept[node[b]] = table[a, b] < IDENTICAL
        share = size[node[a]] / size[parent]
        for other in range(n):
            table[a, other] = table[other, a] = share * table[a, other] + (1 - share) * table[b, other]
            table[other, b] = -1
        table[a, a] = table[a, b] = -1
        node[a] = parent

    # From the root down, lay each node's children side by side.
    for parent in range(2 * n - 2, n - 1, -1):
        left = children[parent, 0]
        start[left] = start[parent]
        start[children[parent, 1]] = start[parent] + size[left]


@lean
def _fill_similarities(columns: Columns, block: Ints, table: Floats) -> None:
    for a in range(len(block)):
        table[a, a] = -1
        for b in range(a):
            table[a, b] = table[b, a] = _similarity(columns, block[a], block[b])


@lean
def _similarity(columns: Columns, a: int, b: int) -> float:
    shared = information(columns, a, b)
    joint = columns.entropies[a] + columns.entropies[b] - shared
    return float(max(shared / joint, 0.0)) if joint > 1e-9 else 0.0


@kernel
def _nearest_first(columns: Columns) -> Ints:
    """The order in which Prim's algorithm would span the columns: it keeps related ones together, with no table."""
    order = np.arange(len(columns.kinds))
    pull = np.zeros(len(columns.kinds))
    for place in range(1, len(order)):
        for k in range(place, len(order)):
            pull[k] = max(pull[k], _similarity(columns, order[place - 1], order[k]))
        k = place + argmax(pull[place:])
        order[place], order[k] = order[k], order[place]
        pull[k] = pull[place]
    return order

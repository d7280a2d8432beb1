"""Splits a sum of tables into parts that are independent when every value is equally likely."""

from collections import defaultdict
from itertools import combinations

import numpy as np

from allelo.arrays import Codes, Floats

type Scope = tuple[int, ...]
type Tables = dict[Scope, Floats]  # each has an axis for each variable of its scope


def components(tables: Tables) -> Tables:
    """The functional analysis of variance: for each set of variables, what no smaller set accounts for."""
    parts: Tables = {}
    for scope, table in tables.items():
        for size in range(1, len(scope) + 1):
            for kept in combinations(range(len(scope)), size):
                part = table.mean(axis=tuple(axis for axis in range(len(scope)) if axis not in kept))
                for axis in range(size):
                    part = part - part.mean(axis=axis, keepdims=True)
                key = tuple(scope[axis] for axis in kept)
                parts[key] = parts.get(key, 0) + part
    return parts


def shares(parts: Tables, presence: Floats) -> tuple[Floats, defaultdict[Scope, float]]:
    """Of the variance: each variable's, with an interaction's split evenly, and each pair's.

    `presence` is the share of the space in which each variable exists.
    """
    variances = {scope: float(part.var() * presence[list(scope)].min()) for scope, part in parts.items()}
    total = sum(variances.values()) or 1.0
    singles = np.zeros(len(presence))
    pairs = defaultdict[Scope, float](float)
    for scope, variance in variances.items():
        singles[list(scope)] += variance / total / len(scope)
        for pair in combinations(scope, 2):
            pairs[pair] += variance / total
    return singles, pairs


def changes_at(tables: Tables, point: Codes, sizes: list[int]) -> list[Floats]:
    """For each variable and value, how the sum changes if that variable alone takes that value."""
    changes = [np.zeros(size) for size in sizes]
    for scope, table in tables.items():
        for i in scope:
            line = table[tuple(slice(None) if j == i else point[j] for j in scope)]
            changes[i] += line - line[point[i]]
    return changes

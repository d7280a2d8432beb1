"""Splits a sum of tables into parts that are independent when every value is equally likely."""

from itertools import combinations

import numpy as np

from allelo.arrays import Codes, Floats

Scope = tuple[int, ...]
Tables = dict[Scope, Floats]  # each has an axis for each variable of its scope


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


def changes_at(tables: Tables, point: Codes, sizes: list[int]) -> list[Floats]:
    """For each variable and value, how the sum changes if that variable alone takes that value."""
    changes = [np.zeros(size) for size in sizes]
    for scope, table in tables.items():
        for i in scope:
            line = table[tuple(slice(None) if j == i else point[j] for j in scope)]
            changes[i] += line - line[point[i]]
    return changes

"""The exact optimum of a sum of tables, by dynamic programming over the variables in their order.

It is the yardstick that the exact model is judged by, so it shares no code with that model's bucket elimination.
"""

from collections.abc import Callable, Sequence

import numpy as np

from allelo.arrays import Floats, Ints

MOST_CELLS = 2**28  # of all the steps' tables together
MOST_STEP_CELLS = 2**24


def solve(n: int, r: int, scopes: Sequence[Sequence[int]], table_of: Callable[[int], Floats]) -> Ints | None:
    """A best point, or None if finding one would take too much memory.

    Args:
        n, r: The number of variables, and of the values of each.
        scopes: The variables of each table, in rising order.
        table_of: Gives the table with a number, with an axis for each of its variables.
    """
    starting: list[list[int]] = [[] for _ in range(n)]  # the tables whose first variable each is
    for k, scope in enumerate(scopes):
        starting[scope[0]].append(k)

    # The frontier of variable i: itself, and the later ones that share a table with it or with an earlier one.
    frontiers: list[list[int]] = []
    frontier: list[int] = []
    cells = 0
    for i in range(n):
        frontier = sorted({i, *frontier[1:]}.union(*(scopes[k] for k in starting[i])))
        frontiers.append(frontier)
        cells += r ** len(frontier)
        if cells > MOST_CELLS or r ** len(frontier) > MOST_STEP_CELLS:
            return None

    best = np.zeros(())  # the most that the earlier variables can add, for each setting of the later ones
    later: Sequence[int] = []
    choices = []
    for i, frontier in enumerate(frontiers):
        total = np.zeros((r,) * len(frontier))
        for scope, table in [(later, best), *((scopes[k], table_of(k)) for k in starting[i])]:
            total += np.reshape(table, [r if j in scope else 1 for j in frontier])
        choices.append(np.asarray(total.argmax(axis=0), np.min_scalar_type(r)))
        best = total.max(axis=0)
        later = frontier[1:]

    point = np.zeros(n, np.int64)
    for i in reversed(range(n)):
        point[i] = choices[i][tuple(point[frontiers[i][1:]])]
    return point

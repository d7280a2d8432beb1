"""Problems that are sums of many small terms, generated at random or read from a file."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from allelo import checks
from allelo.arrays import MOST_VARIABLES, Floats, Ints, starts
from allelo.kernels.random import Stream
from allelo.problems import dimacs
from allelo.problems.optimum import solve
from allelo.problems.problem import Problem, compiled

HARDEST_RATIO = 4.27  # clauses for each variable at which random 3-SAT turns unsatisfiable


def nk_chain(n: int, k: int = 3, r: int = 2, seed: int = 0) -> Problem:
    """The sum of a random table over every k neighbours.

    Args:
        n, k, r: The number of variables, of those in a table, and of the values of each.
        seed: Chooses the tables.
    """
    entries = checks.whole("n", n) * checks.whole("r", r, 2) ** checks.whole("k", k, 1, n)
    checks.whole("the number of table entries, about n·r^k,", entries, 1, 10**7)
    tables = np.random.default_rng(seed).integers(1024, size=(n - k + 1, r**k))
    states = r ** (k - 1)

    def formula(x: Ints, stream: Stream) -> float:
        total = 0.0
        cell = 0
        for i in range(n):
            cell = cell % states * r + x[i]
            total += tables[i - k + 1, cell] if i >= k - 1 else 0
        return total

    groups = [list(range(i, i + k)) for i in range(n - k + 1)]
    return _solved(
        Problem(f"NK-{k} {n}x{r}", [r] * n, None, None, groups, compiled(formula)), lambda t: tables[t] * 1.0
    )


def spin_glass(side: int, seed: int = 0, periodic: bool = True) -> Problem:
    """An Ising spin glass on a square grid, with couplings J of ±1. Its value is Σ J·s·t, which is minus the energy.

    Args:
        side: The number of spins along each side. The optimum is known up to 10, or 18 on a grid that is not periodic.
        seed: Chooses the couplings.
        periodic: Whether opposite sides of the grid are joined.
    """
    checks.whole("side", side, 3 if periodic else 2, int(MOST_VARIABLES**0.5))
    grid = np.arange(side * side).reshape(side, side)
    lines = side if periodic else side - 1
    pairs = [np.stack([each, np.roll(each, -1, axis=0)], axis=-1)[:lines].reshape(-1, 2) for each in (grid, grid.T)]
    couplings = np.random.default_rng(seed).choice(np.array([-1.0, 1.0]), 2 * side * lines)
    return _spin_glass(f"Spin glass {side}x{side}", side * side, np.concatenate(pairs), couplings, None)


def read_spin_glass(path: str | os.PathLike[str], optimum: float | None = None) -> Problem:
    """The spin glass of a weighted graph, whose weights are the couplings J. Its value is Σ J·s·t.

    Args:
        path: A DIMACS file: the line `p edge 9 18` and lines such as `e 1 2 -1`, or the same without the words.
        optimum: The best value, if you know it. On a small instance it is worked out.
    """
    return _spin_glass(Path(path).name, *dimacs.read_graph(Path(path)), optimum)


def max_sat(n: int, clauses: int | None = None, k: int = 3, seed: int = 0, planted: bool = True) -> Problem:
    """The number of random clauses that a point satisfies. Code 1 means true.

    Args:
        n, clauses, k: The number of variables, of clauses (by default 4.27 n), and of variables in a clause.
        seed: Chooses the clauses.
        planted: Draw only clauses that a hidden random point satisfies, so that the optimum is known at any size.
    """
    checks.whole("k", k, 1, checks.whole("n", n, 1, MOST_VARIABLES))
    count = round(HARDEST_RATIO * n) if clauses is None else checks.whole("clauses", clauses)
    rng = np.random.default_rng(seed)
    hidden = rng.integers(2, size=n)
    drawn: list[list[int]] = []
    while len(drawn) < count:
        variables = rng.choice(n, k, replace=False)
        wanted = rng.integers(2, size=k)
        if not planted or (hidden[variables] == wanted).any():
            drawn.append(((variables + 1) * (2 * wanted - 1)).tolist())
    problem = _max_sat(f"MAX-{k}-SAT {n}", n, drawn, np.ones(count), count if planted else None)
    return replace(problem, solution=hidden) if planted else problem


def read_max_sat(path: str | os.PathLike[str], optimum: float | None = None) -> Problem:
    """The total weight of the clauses of a file that a point satisfies. Code 1 means true.

    Args:
        path: A DIMACS file in CNF or weighted CNF. A clause marked `h` weighs more than all soft ones together.
        optimum: The best value, if you know it. On a small instance it is worked out.
    """
    return _max_sat(Path(path).name, *dimacs.read_clauses(Path(path)), optimum)


def _spin_glass(name: str, n: int, pairs: Ints, couplings: Floats, optimum: float | None) -> Problem:
    def formula(x: Ints, stream: Stream) -> float:
        total = 0.0
        for k in range(len(couplings)):
            total += couplings[k] if x[pairs[k, 0]] == x[pairs[k, 1]] else -couplings[k]
        return total

    problem = Problem(name, [2] * n, optimum, None, np.sort(pairs).tolist(), compiled(formula))
    return _solved(problem, lambda k: couplings[k] * np.array([[1, -1], [-1, 1]]))


def _max_sat(name: str, n: int, clauses: Sequence[list[int]], weights: Floats, optimum: float | None) -> Problem:
    """A clause lists variables from 1, with a minus if it wants them false."""
    literals = np.concatenate(clauses)
    variables = abs(literals) - 1
    wanted = (literals > 0).astype(np.int64)
    bounds = starts(np.array([len(clause) for clause in clauses]))
    groups = [sorted({abs(literal) - 1 for literal in clause}) for clause in clauses]

    def formula(x: Ints, stream: Stream) -> float:
        total = 0.0
        for c in range(len(weights)):
            satisfied = False
            for k in range(bounds[c], bounds[c + 1]):
                satisfied |= x[variables[k]] == wanted[k]
            total += weights[c] * satisfied
        return total

    def table_of(c: int) -> Floats:
        table = np.zeros((2,) * len(groups[c]))
        for literal in clauses[c]:
            np.moveaxis(table, groups[c].index(abs(literal) - 1), 0)[int(literal > 0)] = weights[c]
        return table

    return _solved(Problem(name, [2] * n, optimum, None, groups, compiled(formula)), table_of)


def _solved(problem: Problem, table_of: Callable[[int], Floats]) -> Problem:
    """With its optimum, if that is given or can be worked out from a table for each group."""
    if problem.optimum is not None:
        return replace(problem, optimum=checks.real("optimum", problem.optimum))
    solution = solve(len(problem.space), problem.space[0], problem.groups, table_of)
    return problem if solution is None else replace(problem, optimum=problem(solution), solution=solution)

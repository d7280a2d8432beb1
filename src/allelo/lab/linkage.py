"""How well a model's groups match a problem's."""

from collections.abc import Hashable, Iterable
from functools import partial
from itertools import combinations
from typing import Any

import pandas as pd

from allelo import checks
from allelo.lab.runs import JudgedRun, Row, with_target
from allelo.lab.tasks import Workers, tabulate
from allelo.methods.method import Method
from allelo.optimizer.result import Result

type Groups = Iterable[Iterable[Hashable]]


def count_dependencies(groups: Groups, truth: Groups) -> dict[str, int]:
    """The numbers of pairs of variables that are linked in both (correct), or only in one (spurious, missing).

    Args:
        groups: A model's groups. Those of a network are its variables, each with its parents.
        truth: The problem's groups.
    """
    found = linked_pairs(groups)
    true = linked_pairs(truth)
    return {"correct": len(found & true), "spurious": len(found - true), "missing": len(true - found)}


def linked_pairs(groups: Groups) -> set[frozenset[Hashable]]:
    return {frozenset(pair) for group in groups for pair in combinations(group, 2)}


def dependencies(
    problem: Any, method: str | Method, runs: int = 10, *, seed: int = 0, workers: Workers = None, **options: Any
) -> pd.DataFrame:
    """A row for each run and iteration: the counts of `count_dependencies` against `problem.groups`.

    Args:
        problem, method, runs, seed, workers, options: As for `repeat`.
    """
    checks.has("problem", problem, "groups")
    return tabulate(partial(_run, problem, method, with_target(problem, options)), runs, seed, workers)


def _run(problem: Any, method: str | Method, options: Row, seed: int) -> pd.DataFrame:
    rows: list[Row] = []

    def count(state: Result) -> None:
        if not rows:  # only once, since asking works out the groups
            checks.has("the model", state.model, "groups")
        rows.append({"iteration": state.nit} | count_dependencies(state.model.groups, problem.groups))

    JudgedRun(problem, seed).finish(method, callback=count, **options)
    return pd.DataFrame(rows)

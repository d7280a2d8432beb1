"""The smallest population that succeeds reliably."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from allelo import checks
from allelo.lab.runs import JudgedRun, Row, optimum_of
from allelo.lab.tasks import Workers, spawn, tabulate
from allelo.methods.method import Method
from allelo.optimizer.result import Result

type Rule = Callable[[Result], bool | None]


def bisect(
    problem: Any,
    method: Callable[[int], Method],
    *,
    generations: int,
    success: Rule | None = None,
    observe: Callable[[Result], Row] | None = None,
    runs: int = 10,
    bisections: int = 10,
    smallest: int = 8,
    largest: int = 2**20,
    seed: int = 0,
    workers: Workers = None,
) -> pd.DataFrame:
    """A row a bisection: the population, and its runs' mean generations and evaluations.

    It doubles the population until all `runs` succeed, then narrows the interval to a tenth of its lower end.

    Args:
        method: Gives the settings for a population.
        generations: A run fails after this many, not counting the initial population.
        success: Asked after each generation: True for success, False if that can no longer come, None to go on.
            By default a run succeeds when it evaluates a point whose noise-free value is the problem's optimum.
        observe: Gives numbers after each generation, whose means become further columns.
        runs, bisections: The successes in a row that a population needs, and the number of rows.
        smallest, largest: The range of populations to try.
        problem, seed, workers: As for `repeat`.
    """
    checks.has("problem", problem, "space")
    if success is None:
        optimum_of(problem)
    checks.function("method", method)
    checks.whole("generations", generations)
    checks.whole("runs", runs)
    checks.whole("largest", largest, checks.whole("smallest", smallest, 2))
    bisection = _Bisection(problem, method, success, observe, generations, runs, smallest, largest)
    return tabulate(bisection, bisections, seed, workers, "bisection")


@dataclass
class _Bisection:
    problem: Any
    method: Callable[[int], Method]
    success: Rule | None
    observe: Callable[[Result], Row] | None
    generations: int
    runs: int
    smallest: int
    largest: int

    def __call__(self, seed: int) -> pd.DataFrame:
        high = self.smallest
        while not (rows := self._all_succeed(high, seed)):
            high *= 2
            if high > self.largest:
                raise RuntimeError(f"no population up to largest={self.largest:,} succeeds in all {self.runs} runs")
        low = high // 2
        while high > self.smallest and high - low > max(low / 10, 1):
            middle = (low + high) // 2
            if better := self._all_succeed(middle, seed):
                high = middle
                rows = better
            else:
                low = middle
        return pd.DataFrame([{"population": high, **pd.DataFrame(rows).mean()}])

    def _all_succeed(self, population: int, seed: int) -> list[Row]:
        rows = []
        for run_seed in spawn(seed + population, self.runs):
            if (row := self._run(population, run_seed)) is None:
                return []
            rows.append(row)
        return rows

    def _run(self, population: int, seed: int) -> Row | None:
        run = JudgedRun(self.problem, seed)
        seen = []

        def judge(state: Result) -> bool | None:
            if self.observe:
                seen.append(self.observe(state))
            return self.success(state) if self.success else run.reached(state, self.problem.optimum) or None

        solved, row = run.until_verdict(self.method(population), judge, self.generations)
        if not solved:
            return None
        return {
            "generations": row["iterations"] - 1,
            "evaluations": row["evaluations"],
            **(pd.DataFrame(seen).mean() if seen else {}),
        }

"""Runs of a method on a problem, judged on the values without noise."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from allelo import checks
from allelo.api import maximize
from allelo.arrays import Ints
from allelo.lab.tasks import Workers, tabulate
from allelo.methods.method import Method
from allelo.optimizer.result import Result
from allelo.problems import IOH, Problem

type Row = dict[str, Any]
ENDLESS = 2**62  # a budget


def repeat(
    problem: Any, method: str | Method, runs: int = 10, *, seed: int = 0, workers: Workers = None, **options: Any
) -> pd.DataFrame:
    """A row a run: whether it solved the problem, its best value, and its evaluations and iterations.

    A run is solved, and ends, when it evaluates a point whose noise-free value reaches the target.

    Args:
        problem: A function with a `space` and an `optimum`, and with a function `noise_free` if it is noisy.
        method: A name or a settings object.
        runs: The number of runs.
        seed: The runs' seeds follow from it.
        workers: A number of processes, or any executor. By default all runs are made in this process.
        options: For `maximize`, such as `budget`. The `target` is the problem's optimum unless you give another.
    """
    return tabulate(partial(one_row, problem, method, with_target(problem, options)), runs, seed, workers)


def with_target(problem: Any, options: Row) -> Row:
    checks.has("problem", problem, "space")
    return options if "target" in options else options | {"target": optimum_of(problem)}


def optimum_of(problem: Any) -> float:
    checks.has("problem", problem, "optimum")
    if problem.optimum is None:
        raise ValueError("the problem's optimum is not known; give a target, or a success rule to a bisection")
    return checks.real("the problem's optimum", problem.optimum)


def value_at(function: Callable[[Any], Any], x: Any, vectorized: bool) -> float:
    if vectorized:
        return checks.score(np.ravel(function([x] if isinstance(x, dict) else x[None]))[0])
    return checks.score(function(x))


def one_row(problem: Any, method: str | Method, options: Row, seed: int) -> pd.DataFrame:
    return pd.DataFrame([{"seed": seed, **JudgedRun(problem, seed).finish(method, **options)}])


class JudgedRun:
    """One run. On a noisy problem it stands between the method and the problem, and keeps the noise-free values."""

    def __init__(self, problem: Any, seed: int) -> None:
        self.problem = problem
        self.seed = seed
        self.noise_free: Callable[[Any], Any] | None = getattr(problem, "noise_free", None)
        self._target = math.inf
        self._best = -math.inf
        self._calls = 0
        self._vectorized = False

    def finish(self, method: str | Method, target: float | None = None, **options: Any) -> Row:
        """Run until the target or another limit among the options is reached."""
        options |= {"method": method, "seed": self.seed, "progress": False}
        self._vectorized = bool(options.get("vectorized"))
        if self.noise_free is None:
            result = maximize(self.problem, self.problem.space, target=target, **options)
        else:
            self._target = math.inf if target is None else checks.real("target", target)
            noisy = self.problem.seeded(self.seed) if isinstance(self.problem, Problem) else self.problem
            options["target"] = None if target is None else math.inf  # out of reach of any lucky value
            try:
                result = maximize(partial(self._watch, noisy), self.problem.space, **options)
            except _Solved as solved:
                result = solved.result
        return {
            "solved": target is not None and self.reached(result, target),
            "value": self.best(result),
            "evaluations": self._calls or result.nfev,
            "iterations": result.nit,
        }

    def until_verdict(
        self, method: str | Method, judge: Callable[[Result], bool | None], generations: float
    ) -> tuple[bool, Row]:
        """Whether `judge` finds a success within some generations, and the run's row. None from it means not yet."""
        verdict = None

        def stop(state: Result) -> bool:
            nonlocal verdict
            verdict = judge(state)
            return verdict is not None or state.nit > generations

        row = self.finish(method, budget=ENDLESS, callback=stop)
        return bool(verdict), row

    def best(self, state: Result) -> float:
        """The best noise-free value so far."""
        return state.fun if self.noise_free is None else self._best

    def reached(self, state: Result, target: float) -> bool:
        if not self.best(state) >= target:
            return False
        may_hide_noise = self.noise_free is None and not isinstance(self.problem, Problem | IOH)
        if may_hide_noise and not math.isclose(again := value_at(self.problem, state.x, self._vectorized), state.fun):
            raise ValueError(
                f"the problem is noisy: its best point gave {state.fun:g} and then {again:g}. "
                "To judge success, the lab needs its values without noise, from a function problem.noise_free"
            )
        return True

    def _watch(self, noisy: Callable[[Ints], Any], x: Any) -> Any:
        assert self.noise_free is not None
        for value in np.atleast_1d(self.noise_free(x)).tolist():
            self._calls += 1
            self._best = max(self._best, value)
            if value >= self._target:
                raise _Solved
        return noisy(x)


class _Solved(BaseException):  # so that no `catch` takes it for a failed call
    result: Result  # the run so far, which `maximize` attaches

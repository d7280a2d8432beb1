"""How frequencies move over a run."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from allelo import checks
from allelo.api import maximize
from allelo.arrays import Floats, starts
from allelo.lab.populations import marginals
from allelo.lab.runs import ENDLESS
from allelo.lab.tasks import Workers, tabulate
from allelo.methods.method import Method
from allelo.optimizer.result import Result


def trajectories(
    problem: Any,
    method: Method,
    iterations: int,
    runs: int = 1,
    *,
    value: int = 0,
    seed: int = 0,
    workers: Workers = None,
) -> pd.DataFrame:
    """A row for each run, iteration and variable: the `frequency` of one value.

    Args:
        iterations: The length of a run, in updates of the model.
        value: The code whose frequency is followed.
        problem, method, runs, seed, workers: As for `repeat`.
    """
    checks.has("problem", problem, "space")
    return tabulate(partial(_trajectories, problem, method, iterations, value), runs, seed, workers)


def drift_times(
    problem: Any,
    method: Method,
    iterations: int,
    runs: int = 1,
    *,
    value: int = 0,
    seed: int = 0,
    workers: Workers = None,
) -> pd.DataFrame:
    """A row for each run and variable: whether a value's frequency `left` 1/r ± 1/(2r), and at what `time`.

    If it stayed for all the iterations that were `watched`, its time is censored, and NaN.

    Args:
        problem, method, iterations, runs, value, seed, workers: As for `trajectories`.
    """
    checks.has("problem", problem, "space")
    return tabulate(partial(_drift_times, problem, method, iterations, value), runs, seed, workers)


def follow(
    problem: Any, method: Method, iterations: int, value: int, seed: int, see: Callable[[Result, Floats], object]
) -> None:
    """Show `see` one value's frequency in each variable after each iteration, until it returns true."""
    checks.whole("iterations", iterations)
    cells = starts(np.array(problem.space))[:-1] + checks.whole("value", value, 0, min(problem.space) - 1)

    def callback(state: Result) -> object:
        return see(state, marginals(state.model)[cells]) or state.nit >= iterations

    maximize(problem, problem.space, method=method, budget=ENDLESS, seed=seed, callback=callback, progress=False)


def frequency_table(rows: list[Floats]) -> pd.DataFrame:
    """A row for each iteration and variable, from each iteration's frequencies."""
    iteration, variable = np.indices(np.shape(rows)).reshape(2, -1)
    return pd.DataFrame({"iteration": iteration, "variable": variable, "frequency": np.ravel(rows)})


def _trajectories(problem: Any, method: Method, iterations: int, value: int, seed: int) -> pd.DataFrame:
    rows = [1 / np.array(problem.space)]
    follow(problem, method, iterations, value, seed, lambda state, frequencies: rows.append(frequencies))
    return frequency_table(rows)


def _drift_times(problem: Any, method: Method, iterations: int, value: int, seed: int) -> pd.DataFrame:
    sizes = np.array(problem.space)
    times = np.full(len(sizes), np.nan)

    def see(state: Result, frequencies: Floats) -> bool:
        times[np.isnan(times) & (abs(frequencies * sizes - 1) >= 0.5 - 1e-9)] = state.nit
        return not np.isnan(times).any()

    follow(problem, method, iterations, value, seed, see)
    return pd.DataFrame({"variable": range(len(sizes)), "left": ~np.isnan(times), "time": times, "watched": iterations})

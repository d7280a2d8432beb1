"""Repeated runs with spawned seeds, and their confidence intervals."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

import loky
import numpy as np
import pandas as pd
from scipy import stats

from allelo import checks
from allelo.api import maximize
from allelo.methods.method import Method

Row = dict[str, Any]
Workers = int | Executor | None  # a number of processes, or any executor


def spawn(seed: int, count: int) -> list[int]:
    children = np.random.SeedSequence(checks.whole("seed", seed, least=0)).spawn(count)
    return [int(child.generate_state(1, np.uint64)[0] >> np.uint64(1)) for child in children]


def tabulate(
    measure: Callable[[int], pd.DataFrame], count: int, seed: int, workers: Workers, name: str = "run"
) -> pd.DataFrame:
    """Call `measure` with each of some spawned seeds, and stack its tables."""
    seeds = spawn(seed, checks.whole(f"{name}s", count))
    if isinstance(workers, int):
        workers = loky.get_reusable_executor(checks.whole("workers", workers)) if workers != 1 else None
    if workers is None:
        tables = [measure(seed) for seed in seeds]
    else:
        tables = [future.result() for future in [workers.submit(measure, seed) for seed in seeds]]
    return pd.concat(tables, keys=range(count), names=[name]).reset_index(level=0).reset_index(drop=True)


def repeat(
    problem: Any, method: str | Method, runs: int = 10, *, seed: int = 0, workers: Workers = None, **options: Any
) -> pd.DataFrame:
    """A row a run. `options` go to `maximize`; the target is the problem's optimum unless they give another."""
    return tabulate(partial(_run, problem, method, with_target(problem, options)), runs, seed, workers)


def with_target(problem: Any, options: Row) -> Row:
    checks.has("problem", problem, "space", "optimum")
    return {"target": problem.optimum} | options


def summarize(table: pd.DataFrame, column: str, by: str | Sequence[str] = (), confidence: float = 0.95) -> pd.DataFrame:
    """A column's mean in each group, with an interval: Student's for numbers, Wilson's for shares of true."""
    keys = [by] if isinstance(by, str) else list(by)

    def interval(values: "pd.Series[Any]") -> Row:
        count, mean = int(values.count()), values.mean()
        if values.dtype == bool:
            low, high = stats.binomtest(int(values.sum()), count).proportion_ci(confidence, "wilson")
        else:
            half = stats.t.ppf((1 + confidence) / 2, count - 1) * values.sem()
            low, high = mean - half, mean + half
        return {"mean": mean, "low": low, "high": high, "count": count}

    groups = table.groupby(keys, sort=False) if keys else [((), table)]
    return pd.DataFrame([dict(zip(keys, key, strict=True)) | interval(rows[column]) for key, rows in groups])


def _run(problem: Any, method: str | Method, options: Row, seed: int) -> pd.DataFrame:
    result = maximize(problem, problem.space, method=method, seed=seed, progress=False, **options)
    row = {"seed": seed, "solved": result.stop_reason == "target", "value": result.fun}
    return pd.DataFrame([row | {"evaluations": result.nfev, "iterations": result.nit}])

"""`minimize`, `maximize` and `optimize`."""

import inspect
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from allelo import checks
from allelo.executors.clock import Clock
from allelo.executors.plan import Plan
from allelo.methods.method import Method
from allelo.optimizer import settings
from allelo.optimizer.history import known_results, start_points
from allelo.optimizer.optimizer import check_width, open_run
from allelo.optimizer.result import Result
from allelo.ranking.goal import Goal, Limit, Names
from allelo.space import Point, Space, SpaceLike
from allelo.trials.journal import Journal, PathLike

MOST_WORKERS = 10_000

type Objective = Callable[[Any], Any]


def minimize(objective: Objective, space: SpaceLike, **options: Any) -> Result:
    """Search a space for the lowest value of an objective.

    Args:
        objective: A function from a point to a number. NaN marks a failure. A Numba function runs in the compiled loop.
    """
    return solve(objective, space, Goal.plain("minimize"), **options)


def maximize(objective: Objective, space: SpaceLike, **options: Any) -> Result:
    """Search a space for the highest value of an objective.

    Args:
        objective: A function from a point to a number. NaN marks a failure. A Numba function runs in the compiled loop.
    """
    return solve(objective, space, Goal.plain("maximize"), **options)


def optimize(
    objective: Objective,
    space: SpaceLike,
    *,
    minimize: Names = None,
    maximize: Names = None,
    limits: Iterable[Limit] = (),
    **options: Any,
) -> Result:
    """Search a space for the best of an objective's named outcomes, or for the trade-off between several.

    Args:
        objective: A function from a point to a dict of outcomes. All are kept. NaN in one that is used fails the point.
        minimize, maximize: The name of an outcome, or a list of names.
        limits: `Limit`s that the answer must meet.
    """
    return solve(objective, space, Goal.of(minimize, maximize, limits), **options)


def solve(
    objective: Objective,
    space: SpaceLike,
    goal: Goal,
    *,
    method: str | Method = "auto",
    budget: int | None = None,
    time_limit: float | None = None,
    target: float | None = None,
    seed: int | None = None,
    batch_size: int | None = None,
    vectorized: bool = False,
    noisy: bool | None = None,
    cache: bool | None = None,
    start: Point | Iterable[Point] | None = None,
    known: Any = None,
    workers: int | None = None,
    executor: Any = None,
    timeout: float | None = None,
    catch: type[Exception] | Iterable[type[Exception]] = (),
    journal: PathLike | Journal | None = None,
    callback: Callable[[Result], object] | None = None,
    progress: bool | None = None,
) -> Result:
    """What the three functions above share.

    Args:
        space: A dict of variables (points are dicts), a list of sizes (points are int64 arrays), or a `Space`.
        method: A name such as "auto", "umda" or "ecga", or a settings object such as `UMDA(100, 20)`.
        budget, time_limit, target: Stop after this many calls or seconds, or at a value this good. Give at least one.
        seed, batch_size: Together they fix the sequence of points. The default size suits the evaluator.
        vectorized: The objective takes a 2-D array or a list of dicts, and returns one result a point.
        noisy: Whether values vary between calls. By default all but the papers' methods find out by a few repeats.
        cache: Skip points already scored. By default on, except for the papers' methods.
        start: Points to try first.
        known: Results already measured, as (point, value) pairs, a DataFrame or another run's `history`.
        workers: Evaluate in this many local processes. With an executor, the number of its slots to fill.
        executor: Evaluate on a `concurrent.futures` executor or a Dask client.
        timeout: Seconds after which a call fails. Without an executor, calls run in a process that is then killed.
        catch: Exception types that mark a point as failed. Any other propagates, with the run so far as its `.result`.
        journal: A file that records the run. The same call resumes it.
        callback: Gets a `Result` after each update of the model. A true return stops the run.
        progress: Show a bar. By default, if standard error is a terminal.
    """
    checks.function("objective", objective)
    checks.flag("vectorized", vectorized)
    checks.flag("progress", progress)
    if callback is not None:
        checks.function("callback", callback)
    if budget is None and time_limit is None and target is None:
        raise ValueError("give a budget, a time_limit or a target, so that the run can end")
    for name, value in {"workers": workers, "timeout": timeout, "executor": executor}.items():
        if vectorized and value is not None:
            raise ValueError(f"{name} does not go with vectorized=True, where the objective spreads its own work")
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(f"executor must be a concurrent.futures executor or a Dask client, not {executor!r}")
    space = Space.of(space)
    fixed, options = settings.check(space, goal, method, budget, target, seed, noisy, cache)
    starts, results = start_points(space, start), known_results(space, goal, known)
    plan = Plan(
        objective=objective,
        catch=checks.exception_types("catch", catch),
        vectorized=bool(vectorized),
        batch_size=None if batch_size is None else check_width("batch_size", batch_size, space, fixed.method),
        workers=None if workers is None else checks.whole("workers", workers, 1, MOST_WORKERS),
        executor=executor,
        timeout=None if timeout is None else checks.positive("timeout", timeout, 1e9),
        clock=Clock(None if time_limit is None else checks.positive("time_limit", time_limit)),
        callback=callback,
        progress=sys.stderr.isatty() if progress is None else progress,
    )
    fixed = replace(fixed, fallible=bool(plan.catch or plan.is_remote or journal))
    options = options._replace(time_limit=None if time_limit is None else plan.clock.limit)
    with ExitStack() as stack:
        run = open_run(stack, space, goal, fixed, options, journal)
        run.know(results, once=True)
        run.start_from(starts)
        return plan.carry_out(run)


def _show_shared_options(function: Any) -> None:
    """So that `help` and editors list them."""
    own, shared = (list(inspect.signature(each).parameters.values()) for each in (function, solve))
    function.__signature__ = inspect.signature(function).replace(parameters=[*own[:-1], *shared[3:]])
    function.__doc__ = f"{function.__doc__}".rstrip() + f"{solve.__doc__}".partition("Args:")[2]


for _function in (minimize, maximize, optimize):
    _show_shared_options(_function)

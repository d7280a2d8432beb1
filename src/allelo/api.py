"""`minimize` and `maximize`."""

import inspect
import math
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Any, Concatenate, ParamSpec

from allelo import checks
from allelo.evaluation import inline
from allelo.evaluation.objective import Objective
from allelo.evaluation.progress import progress_bar
from allelo.methods.method import Method
from allelo.problems import IOH, Problem
from allelo.run.optimizer import set_width
from allelo.run.result import Result
from allelo.run.search import Search
from allelo.space import Point, SpaceLike

P = ParamSpec("P")


def optimize(
    direction: str,
    objective: Callable[[Any], Any],
    space: SpaceLike,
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
    known: Iterable[tuple[Point, float]] | None = None,
    catch: type[Exception] | Iterable[type[Exception]] = (),
    callback: Callable[[Result], object] | None = None,
    progress: bool | None = None,
) -> Result:
    """Search a space for the best value of an objective.

    Args:
        objective: A function from a point to a number; NaN marks a failure. A Numba function runs in the compiled loop.
        space: A dict of choices (points are dicts), a list of sizes (points are int64 arrays), or a `Space`.
        method: "auto", "umda", "pbil", "cga", "ecga", "pyramid", or a settings object such as `UMDA(100, 20)`.
        budget, time_limit, target: Stop after this many calls or seconds, or at a value this good. Give at least one.
        seed, batch_size: Together they fix the sequence of points. The default size suits the evaluator.
        vectorized: The objective takes a 2-D array or a list of dicts, and returns one value a point.
        noisy: Whether values vary between calls. By default "auto" and "pyramid" find out by a few repeats.
        cache: Skip points already scored. By default on, except for the papers' methods.
        start, known: Points to try first; (point, value) pairs already measured.
        catch: Exception types that mark a point as failed. Any other propagates, with the run so far as its `.result`.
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
    deadline = math.inf if time_limit is None else time.monotonic() + checks.positive("time_limit", time_limit)
    search = Search(
        space, direction, method=method, budget=budget, target=target, seed=seed, noisy=noisy, cache=cache,
        start=start, known=known,
    )  # fmt: skip
    if batch_size is not None:
        set_width(search, "batch_size", batch_size)
    if isinstance(objective, Problem | IOH):
        objective = objective.seeded(search.seed)
    function = Objective(objective, search.space, checks.exception_types("catch", catch))

    def watch() -> None:
        if callback and not search.halted and callback(Result(search)):
            search.halted = "callback"

    try:
        with ExitStack() as stack:
            search.lanes.watcher = watch if callback else None
            if vectorized:
                steps = inline.in_batches(search, function, batch_size)
            else:
                steps = inline.one_by_one(search, function, batch_size, deadline)
            stack.enter_context(closing(steps))
            show = stack.enter_context(progress_bar(search, sys.stderr.isatty() if progress is None else progress))
            while not search.stop_reason:
                next(steps)
                show()
                if search.calls and time.monotonic() > deadline:
                    search.halted = search.halted or "time"
    except BaseException as error:
        search.halted = "interrupted"
        with suppress(AttributeError):  # a frozen exception
            error.result = Result(search)  # type: ignore[attr-defined]
        if isinstance(error, KeyboardInterrupt):
            error.add_note(f"The best so far, also in this exception's .result:\n{Result(search)}")
        raise
    finally:
        search.lanes.watcher = None  # a cycle would keep the archive in memory until the next collection
    return Result(search)


def _facing(direction: str, function: Callable[Concatenate[str, P], Result]) -> Callable[P, Result]:
    def facing(*args: P.args, **kwargs: P.kwargs) -> Result:
        return function(direction, *args, **kwargs)

    facing.__name__ = facing.__qualname__ = direction
    facing.__doc__ = function.__doc__
    facing.__signature__ = inspect.signature(partial(function, direction))  # type: ignore[attr-defined]
    return facing


minimize = _facing("minimize", optimize)
maximize = _facing("maximize", optimize)

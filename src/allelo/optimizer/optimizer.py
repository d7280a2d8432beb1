"""Ask and tell, for users who run the evaluations themselves."""

import threading
import time
import warnings
import weakref
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from allelo import checks
from allelo.arrays import Codes
from allelo.methods.method import Method
from allelo.optimizer import settings
from allelo.optimizer.history import known_results, start_points
from allelo.optimizer.result import Result
from allelo.optimizer.run import Run
from allelo.ranking.goal import Goal, Limit, Names
from allelo.space import Point, Space, SpaceLike
from allelo.trials.journal import Journal, PathLike
from allelo.trials.measurement import Measurement, outcomes_of

MOST_GENES = 2**28  # points times variables in one batch

_holders: weakref.WeakValueDictionary[Path, Optimizer] = weakref.WeakValueDictionary()  # of journals, in this process


@dataclass(frozen=True, eq=False)
class Trial:
    """A point to evaluate. Trials are numbered from 0 in the order asked."""

    number: int
    x: Point
    _row: bytes | None = field(default=None, repr=False)  # so that a trial of another optimizer is noticed


class Optimizer:
    """Hands out trials and takes their results, in any order and from any thread.

    Args:
        space: As for `minimize`, and so are the options not listed here.
        direction: "minimize" (the default) or "maximize", for an objective that gives one number.
        minimize, maximize, limits: As for `optimize`, for an objective that gives named outcomes.
        batch_size: The number of trials that `ask` gives by default.
        journal: A file that keeps every ask and tell. A new `Optimizer` on it goes on where the last one stopped.
    """

    def __init__(
        self,
        space: SpaceLike,
        direction: str | None = None,
        *,
        minimize: Names = None,
        maximize: Names = None,
        limits: Iterable[Limit] = (),
        method: str | Method = "auto",
        budget: int | None = None,
        target: float | None = None,
        seed: int | None = None,
        batch_size: int = 1,
        noisy: bool | None = None,
        cache: bool | None = None,
        start: Point | Iterable[Point] | None = None,
        known: Any = None,
        journal: PathLike | None = None,
    ) -> None:
        space, goal = Space.of(space), _goal(direction, minimize, maximize, limits)
        fixed, options = settings.check(space, goal, method, budget, target, seed, noisy, cache)
        starts, results = start_points(space, start), known_results(space, goal, known)
        self._batch_size = checks.whole("batch_size", batch_size)
        self._lock = threading.RLock()
        self._asked_at: dict[int, float] = {}
        self._in_outage = False
        with ExitStack() as stack:
            self._run = open_run(stack, space, goal, fixed, options, journal, waiting=True)
            stack.callback(self._run.write_summary)
            self._run.know(results, once=True)
            self._run.start_from(starts)
            self._close = weakref.finalize(self, stack.pop_all().close)
        if opened := self._run.journal:
            _holders[opened.path.resolve()] = self

    def ask(self, count: int | None = None) -> list[Trial]:
        """`count` trials (`batch_size` by default), or fewer when the budget or the space runs out.

        At an outage it gives none once. Asking again then goes on, with the failed calls given back.
        """
        with self._lock:
            run = self._open_run()
            count = self._batch_size if count is None else count
            if type(count) is not int or count != run.search.options.width:
                count = check_width("count", count, run.space, run.settings.method)
                run.configure(width=count, generation=count)
            if self._in_outage:
                run.recover()
            numbers = run.ask(count)
            self._in_outage = not numbers and run.search.stop_reason == "outage"
            self._asked_at |= dict.fromkeys(numbers, time.monotonic())
            return [self._trial(number) for number in numbers]

    def tell(self, trial: Trial | int, value: Any) -> None:
        """Give a trial's result.

        Args:
            trial: A `Trial` or its number.
            value: A number or a dict of outcomes. NaN marks a failure.
        """
        with self._lock:
            run = self._open_run()
            if self._is_orphan(number := trial.number if isinstance(trial, Trial) else trial):
                run.correct({number: (Measurement(outcomes_of(value, run.goal.names)), None)})
                return
            number = self._number(trial)
            seconds = time.monotonic() - self._asked_at[number] if number in self._asked_at else None
            run.store(number, Measurement(outcomes_of(value, run.goal.names), None, seconds))
            self._asked_at.pop(number, None)
            try:
                run.tell(number)
            finally:
                run.save()

    def add(self, x: Point, value: Any) -> None:
        """Give the result of a point that was not asked for. It costs none of the budget."""
        with self._lock:
            run = self._open_run()
            point = run.space.encode(x, "x")
            run.know([(point, Measurement(outcomes_of(value, run.goal.names)))])

    def reserve(self, x: Point) -> Trial:
        """A trial for a point that is being evaluated though it was not asked for, so that the search keeps off it."""
        with self._lock:
            run = self._open_run()
            number = run.adopt(run.space.encode(x, "x"))
            run.save()
            return self._trial(number)

    @property
    def pending(self) -> list[Trial]:
        """The trials that are out, also from an earlier process."""
        with self._lock:
            return [self._trial(number) for number in self._run.pending]

    @property
    def done(self) -> bool:
        """Whether the run is over. A trial that is out counts against the budget until it is told."""
        with self._lock:
            return self._run.search.stop_reason is not None

    @property
    def result(self) -> Result:
        with self._lock:
            return self._run.result()

    def close(self) -> None:
        """Let go of the journal. That also happens at the end of a `with` block, or when the optimizer is dropped."""
        with self._lock:
            self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __getstate__(self) -> None:
        raise TypeError("an Optimizer cannot be pickled; give it a journal, and make a new one on that file")

    def _open_run(self) -> Run:
        if not self._close.alive:
            raise ValueError("this Optimizer is closed, or a newer one has taken over its journal")
        return self._run

    def _trial(self, number: int) -> Trial:
        row = self._run.pending[number].points[0]
        return Trial(number, self._run.space.decode(row), row.tobytes())

    def _number(self, trial: Trial | int) -> int:
        number = trial.number if isinstance(trial, Trial) else checks.whole("trial, if not a Trial,", trial, least=0)
        row = self._run.pending.get(number)
        if row is None or (isinstance(trial, Trial) and not self._is_of(trial, row.points[0])):
            raise ValueError(f"trial {number} was told already, was never asked for, or comes from another optimizer")
        return number

    def _is_of(self, trial: Trial, row: Codes) -> bool:
        """The user may have changed its `x`, or the space may have changed since it was asked for."""
        with suppress(TypeError, ValueError):
            return trial._row == row.tobytes() or bool((self._run.space.encode(trial.x) == row).all())
        return False

    def _is_orphan(self, number: object) -> bool:
        """Whether a trial is pending in the journal, with a value that the space no longer has."""
        journal = self._run.journal
        entries = journal.entries if journal and number not in self._run.pending else []
        return any(each.number == number and each.state == "waiting" for each in entries)


def open_run(
    stack: ExitStack,
    space: Space,
    goal: Goal,
    fixed: settings.Settings,
    options: settings.Options,
    journal: PathLike | Journal | None,
    waiting: bool = False,
) -> Run:
    """If the journal is a path, `stack` gets to close it. Trials that wait for a user are numbered from 0."""
    if journal is not None and not isinstance(journal, Journal):
        Run(space, goal, fixed, options)  # the method checks its settings, before a file is made
        journal = stack.enter_context(open_journal(journal, space, goal))
    return Run(space, goal, fixed, options, journal, waiting, first_number=0 if waiting else 1)


def open_journal(path: PathLike, space: Space, goal: Goal, fixed: dict[str, Any] | None = None) -> Journal:
    """To write. It takes over from an `Optimizer` of this process, as when a notebook's cell is run again."""
    if isinstance(path, str | Path) and (holder := _holders.pop(Path(path).resolve(), None)):
        holder.close()
    return Journal(path, space, goal, fixed, write=True)


def check_width(name: str, count: int, space: Space, method: Method) -> int:
    """Of the number of points that are wanted at a time."""
    count = checks.whole(name, count, 1, MOST_GENES // len(space))
    if method.widest and count > method.widest:
        warnings.warn(
            f"{type(method).__name__} is {method.widest} points wide by definition, and {name} is {count}; "
            'for more at a time use "auto" or "umda"',
            stacklevel=3,
        )
    return count


def _goal(direction: str | None, minimize: Names, maximize: Names, limits: Iterable[Limit]) -> Goal:
    if minimize is None and maximize is None and not limits:
        return Goal.plain("minimize" if direction is None else direction)
    if direction is not None:
        raise ValueError("direction is for an objective that gives one number; with named outcomes, leave it out")
    return Goal.of(minimize, maximize, limits)

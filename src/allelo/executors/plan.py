"""Drives a run to its end, by the fastest way that its options allow."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from typing import Any

from allelo.executors import inline
from allelo.executors.call import Call
from allelo.executors.clock import Clock
from allelo.executors.command import Command
from allelo.executors.dispatch import Dispatcher, Pace
from allelo.executors.interrupts import Uninterrupted, deferring_interrupts
from allelo.executors.objective import Objective
from allelo.executors.pools import Here, OnExecutor, Pool
from allelo.executors.progress import progress_bar
from allelo.kernels import internals
from allelo.optimizer.result import Result
from allelo.optimizer.run import Run
from allelo.problems import IOH, Problem
from allelo.trials.journal import Journal
from allelo.trials.measurement import TIMED_OUT
lazy from allelo.executors.dask import OnDask
lazy from allelo.executors.workers import OnWorkers  # loky is slow to import


@dataclass(frozen=True)
class Plan:
    """How to evaluate. The fields are the options of `minimize`."""

    objective: Callable[[Any], Any]
    catch: tuple[type[Exception], ...]
    vectorized: bool
    batch_size: int | None
    workers: int | None
    executor: Any
    timeout: float | None
    clock: Clock
    callback: Callable[[Result], object] | None
    progress: bool

    @property
    def is_remote(self) -> bool:
        return bool(self.workers or self.timeout or self.executor is not None)

    def carry_out(self, run: Run) -> Result:
        if run.journal:
            self._give_failures_a_chance(run, run.journal)
        try:
            self._drive(run)
        except BaseException as error:
            run.search.halted = "interrupted"
            with suppress(AttributeError):  # a frozen exception
                error.result = run.result()  # type: ignore[attr-defined]
            if isinstance(error, KeyboardInterrupt):
                error.add_note(f"The best so far, also in this exception's .result:\n{run.result()}")
            raise
        finally:
            with suppress(OSError):  # a full disk has been reported already
                run.write_summary()
        result = run.result()
        if result.stop_reason == "outage":
            run.recover()
        return result

    def _give_failures_a_chance(self, run: Run, journal: Journal) -> None:
        """If nothing has worked, the objective may have been mended. And a longer timeout may let a point finish."""
        failed = [entry for entry in journal.entries if entry.state == "failed" and entry.number is not None]
        timeout = self.objective.timeout if isinstance(self.objective, Command) else self.timeout
        before = journal.settings.get("timeout")
        if failed and not any(entry.state == "done" and entry.number is not None for entry in journal.entries):
            run.withdraw(entry.number for entry in failed if entry.number is not None)
        elif before is None or timeout is None or timeout > before:
            slow = [entry.point for entry in failed if entry.measurement and TIMED_OUT in str(entry.measurement.error)]
            run.retry(point for point in slow if point is not None)
        journal.set(timeout=timeout)

    def _drive(self, run: Run) -> None:
        seed = run.settings.seed or 0
        function = self.objective.seeded(seed) if isinstance(self.objective, Problem | IOH) else self.objective
        is_bare = not run.goal.named and not isinstance(function, Command)  # a command may print more than its value
        objective = Objective(Call(function, self.catch, run.goal.names, is_bare), run.space)

        def call_back() -> None:
            if self.callback and not run.search.halted and self.callback(run.result()):
                run.search.halted = "callback"

        with deferring_interrupts() as uninterrupted, ExitStack() as stack:
            stack.enter_context(self._while_compiling(uninterrupted))
            stack.callback(_leave, run, objective)
            steps = stack.enter_context(closing(self._steps(run, objective, uninterrupted, stack)))
            show = stack.enter_context(progress_bar(run, self.progress))
            summarized = run.search.log.calls
            search = None
            while not run.search.stop_reason:
                if search is not run.search:  # at first, and after a restart
                    search = run.search
                    search.jobs.on_iteration = call_back if self.callback else None
                    search.new_points.is_late = lambda: self.clock.expired
                next(steps)
                show()
                if self.clock.closing:
                    self._wind_up(run)
                if run.journal and search.log.calls > 1.25 * summarized + 50:  # for a report during the run
                    summarized = search.log.calls
                    run.write_summary()

    def _wind_up(self, run: Run) -> None:
        """In this process, at least one call is made."""
        run.configure(closing=True)
        if self.clock.expired and (run.search.log.calls or self.is_remote):
            run.search.halted = run.search.halted or "time"

    def _steps(self, run: Run, objective: Objective, uninterrupted: Uninterrupted, stack: ExitStack) -> inline.Steps:
        if run.journal or self.is_remote or (run.goal.named and self.vectorized):
            pool = stack.enter_context(closing(self._pool(objective)))
            dispatcher = Dispatcher(run, pool, self.batch_size, self.vectorized, self.objective)
            stack.callback(dispatcher.settle)
            return dispatcher.steps(uninterrupted)
        pace = Pace.of(len(run.space), self.batch_size, self.vectorized)
        run.configure(width=pace.points, generation=pace.generation)
        if self.vectorized:
            return inline.in_batches(run.search, objective, uninterrupted, pace[:3])
        loop = inline.WithOutcomes if run.goal.named else inline.OneByOne
        return loop(run.search, objective, uninterrupted, self.clock).steps()

    def _pool(self, objective: Objective) -> Pool:
        call, space = objective.call, objective.space
        if not self.is_remote:
            return Here(objective, self.vectorized)
        if self.executor is None:
            return OnWorkers(call, space, self.workers or 1, self.timeout)
        if "distributed" in sys.modules and isinstance(self.executor, sys.modules["distributed"].Client):
            return OnDask(self.executor, call, space, self.workers, self.timeout)
        slots = self.workers or getattr(self.executor, "_max_workers", os.cpu_count() or 1)
        return OnExecutor(self.executor, call, space, slots, self.timeout)

    def _while_compiling(self, uninterrupted: Uninterrupted) -> Any:
        """The clock stands still, and Ctrl-C waits, because LLVM's callbacks would swallow it."""
        thread = threading.current_thread()

        def started() -> None:
            if threading.current_thread() is thread:
                self.clock.pause()
                uninterrupted.__enter__()

        def ended() -> None:
            if threading.current_thread() is thread:
                self.clock.resume()
                uninterrupted.__exit__()

        return internals.watching_compiler(started, ended)


def _leave(run: Run, objective: Objective) -> None:
    run.search.jobs.on_iteration = None  # a cycle would keep the archive in memory until the next collection
    run.search.log.last_error = objective.last_error or run.search.log.last_error

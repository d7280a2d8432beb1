"""Keeps a pool busy. Results are stored as they come but told in the order asked, so timing never changes a run."""

import math
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from typing import NamedTuple

from allelo.executors.command import Command
from allelo.executors.inline import Steps, default_batch
from allelo.executors.interrupts import Uninterrupted
from allelo.executors.pools import Here, Pool, Results
from allelo.optimizer.run import Run
from allelo.ranking.goal import MissingOutcome
from allelo.trials.measurement import as_failure

AHEAD = 2  # points asked for a slot, so that one slow call does not leave the others idle
GENERATION = 12  # points a slot in a generation that sizes itself, for the wait at its end to be short


class Pace(NamedTuple):
    """How points are asked for. With the seed, it fixes their sequence."""

    points: int
    spare: int = 0
    overdraw: bool = False
    rolling: bool = False  # top up after each result, instead of waiting for the whole batch
    generation: int = 1

    @staticmethod
    def of(variables: int, batch_size: int | None, vectorized: bool, pool: Pool | None = None) -> Pace:
        if batch_size:
            return Pace(batch_size, overdraw=True, generation=batch_size)
        if pool and (pool.slots > 1 or pool.is_elastic):
            return Pace(AHEAD * pool.slots, rolling=True, generation=GENERATION * pool.slots)
        return Pace(*default_batch(variables)) if vectorized else Pace(1)


class Dispatcher:
    def __init__(
        self, run: Run, pool: Pool, batch_size: int | None, vectorized: bool, objective: Callable[..., object]
    ) -> None:
        self.run, self.pool, self.batch_size, self.vectorized = run, pool, batch_size, vectorized
        self.command = objective if isinstance(objective, Command) else None
        self._stored_pace = run.journal.settings.get("pace") if run.journal and not batch_size else None
        self._stored_before = set(run.arrived)
        self._incomplete: Results = {}
        self._set_pace()
        method = run.settings.method
        if method.widest and pool.slots > method.widest and not batch_size:
            warnings.warn(
                f"{type(method).__name__} is {method.widest} points wide by definition, "
                f"so only {method.widest} of {pool.slots} slots will be busy",
                stacklevel=2,
            )

    def steps(self, uninterrupted: Uninterrupted) -> Steps:
        run = self.run
        unfinished = [number for number in run.pending if number not in run.arrived]
        self._start(unfinished[: int(max(len(unfinished) + min(run.search.room, 0), 0))])
        while True:
            with uninterrupted:
                self._ask()
            if run.search.halted:  # by the callback
                yield
            oldest = next(iter(run.pending), None)
            while oldest in run.pending and oldest not in run.arrived and self._slots == self.pool.slots:
                with nullcontext() if isinstance(self.pool, Here) else uninterrupted:  # Ctrl-C must reach a call here
                    results = self.pool.collect()
                    with uninterrupted:
                        self._store(results, interrupted=uninterrupted.pressed)
                if oldest not in run.arrived:
                    yield
            if oldest in run.arrived:
                with uninterrupted:
                    self._tell(oldest)
            yield

    def settle(self) -> None:
        """At the end, count the results that were paid for but not yet told."""
        run, search = self.run, self.run.search
        search.jobs.on_iteration = None
        ending = search.stop_reason
        if ending in (None, "time"):  # other endings must not depend on timing
            self._store(self.pool.uncollected(), interrupted=True, strict=False)
        for number, row in run.pending.items():
            # What finishes after a target is reached is a matter of timing, so only the journal keeps it.
            measurement = run.arrived.get(number) or self._incomplete.get(number)
            if measurement and (ending != "target" or number in self._stored_before):
                search.learn(row.points[0], measurement, called=True)
                search.out -= 1

    def _set_pace(self) -> None:
        """A resume keeps the stored batch size, and the stored pace unless there are more slots now."""
        self._slots = self.pool.slots
        self.pace = Pace.of(len(self.run.space), self.batch_size, self.vectorized, self.pool)
        stored = Pace._make(self._stored_pace) if self._stored_pace else None
        if stored and (stored.overdraw or stored.points >= self.pace.points):
            self.pace = stored
        self.run.configure(width=self.pace.points, generation=self.pace.generation)
        if self.run.journal:
            self.run.journal.set(pace=list(self.pace))

    def _ask(self) -> None:
        if self._slots != self.pool.slots:
            self._set_pace()
        pace, pending = self.pace, len(self.run.pending)
        if pending < (pace.points if pace.rolling else 1):
            self._start(self.run.ask(pace.points - pending, pace.spare, pace.overdraw))

    def _start(self, numbers: list[int]) -> None:
        for number in numbers:
            self.pool.start(number, self.run.pending[number].points[0])

    def _store(self, results: Results, interrupted: bool, strict: bool = True) -> None:
        """A missing outcome is raised only when all the results are safe."""
        missing = None
        try:
            for number, measurement in results.items():
                if number not in self.run.pending or (interrupted and measurement.error):  # Ctrl-C may have killed it
                    continue
                if self.command and not measurement.error:
                    self.command.check(measurement.outcomes)
                    if self.run.journal:
                        self.run.journal.set(units=dict(self.command.units))
                try:
                    self.run.store(number, measurement)
                except MissingOutcome as error:
                    missing = error
                    self._incomplete[number] = as_failure(measurement, self.run.goal.names, error)
        finally:
            self.run.save()
        if missing and strict:
            raise missing

    def _tell(self, number: int) -> None:
        self.run.tell(number)
        log, budget = self.run.search.log, self.run.search.options.budget
        if self.command and log.best == -math.inf and log.stored >= min(Command.PATIENCE, budget or math.inf):
            raise ChildProcessError(f"the first {log.stored} calls all failed. The last: {log.last_error}")

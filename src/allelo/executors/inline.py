"""The quick way to evaluate: in this process, with no journal.

Each loop yields now and then, so that its caller can watch the clock.
"""

import time
from collections.abc import Generator

import numpy as np

from allelo.arrays import Codes
from allelo.executors.clock import Clock
from allelo.executors.interrupts import Uninterrupted
from allelo.executors.objective import Objective
from allelo.optimizer.loops import Callee
from allelo.optimizer.search import Handout, Search
from allelo.ranking.goal import MissingOutcome
from allelo.trials.measurement import Measurement, as_failure

type Steps = Generator[None]

SLICE = 0.02  # seconds in a compiled loop before Python gets to see Ctrl-C
SIDE_BY_SIDE = 32  # jobs of a sequential method, to fill the batches of a vectorized objective
BATCH_GENES = 2**22  # the default batch is at most this many points times variables


class OutOfTime(Exception):
    """Ends a compiled loop whose objective has turned slow."""


class OneByOne:
    """Calls the objective on one point at a time. Where it can, a compiled loop does the asking and the telling."""

    def __init__(self, search: Search, objective: Objective, uninterrupted: Uninterrupted, clock: Clock) -> None:
        self.search = search
        self.objective = objective
        self.uninterrupted = uninterrupted
        self.clock = clock
        size = len(search.space)
        memory = np.empty(size + 8, np.int64)
        self.argument = memory[-memory.ctypes.data % 64 // 8 :][:size]  # on a cache line, it fills faster

    def steps(self) -> Steps:
        search, space, count = self.search, self.search.space, self.search.options.width
        address = self._address()
        call = self._on_time if self.clock.limit < np.inf else self._value_of_argument
        callee = Callee(address or id(call), bool(address), self.argument, self.objective.stream)
        may_compile = count == 1 and space.discrete and not space.has_rules
        calls = 1
        while True:
            began = time.monotonic()
            before = search.log.calls
            try:
                has_run = may_compile and self._run_compiled(callee, calls)
            except OutOfTime:
                has_run = True
            if has_run:
                is_quick = time.monotonic() - began < SLICE / 4
                calls = max(calls, 4 * (search.log.calls - before)) if is_quick else max(calls // 2, 1)
            else:
                for row in [row for handout in search.ask(count) for row in handout.rows()]:
                    if search.halted:
                        break
                    self._evaluate(row)
                    yield
            yield

    def _address(self) -> int | None:
        return self.objective.address()

    def _run_compiled(self, callee: Callee, calls: int) -> bool:
        return self.search.run_compiled(callee, calls)

    def _on_time(self) -> float:
        if self.clock.expired and self.search.log.tally["calls"]:
            raise OutOfTime
        return self._value_of_argument()

    def _value_of_argument(self) -> float:
        space = self.search.space
        return self.objective.value(space.decode(self.argument) if space.named else self.argument.copy())

    def _evaluate(self, row: Handout) -> None:
        value = self.objective.value(self.search.space.decode(row.points[0]))
        with self.uninterrupted:
            self.search.tell_values(row, np.array([value]))


class WithOutcomes(OneByOne):
    """For named outcomes. Python keeps those and the loop keeps the value, so Ctrl-C must not fall between."""

    def _address(self) -> None:
        return None

    def _run_compiled(self, callee: Callee, calls: int) -> bool:
        with self.uninterrupted:
            return self.search.run_compiled(callee, calls)

    def _value_of_argument(self) -> float:
        space = self.search.space
        point = self.argument.astype(space.dtype)
        measurement = self.uninterrupted.except_in(self.objective.call, space.decode(point))
        try:
            return self.search.log.add_outcomes(point, measurement)[1]
        except MissingOutcome as error:
            self._keep_the_rest(point, measurement, error)
            raise

    def _evaluate(self, row: Handout) -> None:
        measurement = self.objective.call(self.search.space.decode(row.points[0]))
        with self.uninterrupted:
            try:
                self.search.tell(row, measurement)
            except MissingOutcome as error:
                self._keep_the_rest(row.points[0], measurement, error)
                raise

    def _keep_the_rest(self, point: Codes, measurement: Measurement, error: MissingOutcome) -> None:
        self.search.learn(point, as_failure(measurement, self.search.goal.names, error), called=True)


def default_batch(variables: int) -> tuple[int, int]:
    """The points that a vectorized objective gets by default, and how many more if they are ready anyway."""
    most = max(BATCH_GENES // variables, 1)
    least = min(SIDE_BY_SIDE, most)
    return least, most - least


def in_batches(
    search: Search, objective: Objective, uninterrupted: Uninterrupted, request: tuple[int, int, bool]
) -> Steps:
    count, spare, _ = request
    while True:
        if generation := search.whole_generation(count, count + spare):
            values = objective.values(generation.points)
            with uninterrupted:
                search.tell_generation(generation, values)
        elif (handouts := search.ask(*request)) and not search.halted:
            points = handouts[0].points if len(handouts) == 1 else np.concatenate([each.points for each in handouts])
            values = objective.values(points)
            with uninterrupted:
                for handout in handouts:
                    search.tell_values(handout, values[: len(handout.points)])
                    values = values[len(handout.points) :]
        yield

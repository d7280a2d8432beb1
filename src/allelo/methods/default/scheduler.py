"""Shares the evaluations among engines: each job goes to the one whose next record is expected to cost least."""

import math
from collections.abc import Callable, Iterator

from allelo.arrays import Floats
from allelo.methods.account import Account
from allelo.methods.default.settings import Settings
from allelo.methods.method import Context
from allelo.work.work import Job

JOB_COST = 0.1  # in evaluations, or an engine that finds all of its points in the cache would keep its turn


class Engine(Account):
    """A source of jobs, with its recent costs and gains.

    Args:
        jobs: Its jobs. When they end, the engine leaves.
        start_cost: The evaluations that it needs before it can be expected to set a record.
        prior: Gives its share before any results, which may depend on what has been learned about the objective.
    """

    def __init__(self, jobs: Iterator[Job], start_cost: float, prior: Callable[[], float] = lambda: 1) -> None:
        self.jobs = jobs
        self.start_cost = start_cost
        self.prior = prior
        self.calls = 0
        self.recent_calls = 0.0
        self.recent_records = 0.0
        self.level = math.inf  # its best recent value. One that has not run yet gets the benefit of the doubt
        self._new_calls = 0  # since the last settlement
        self._new_best = -math.inf
        self._window_best = -math.inf
        self._window_end = 0.0

    def cost_of_a_record(self, share: float) -> float:
        """Choosing by the least of these brings the engines' recent calls into proportion with their shares."""
        return (self.start_cost + self.recent_calls) / share

    def charge(self, values: Floats) -> None:
        self._new_calls += len(values)
        self._new_best = max([self._new_best, *values.tolist()])  # never NaN, which is not greater than anything

    def settle(self, window: float) -> float:
        """Book the calls since the last time, and give their best value."""
        best = self._new_best
        if self._new_calls:
            if self.calls >= self._window_end:  # the level covers this window and the one before it
                self.level = self._window_best
                self._window_best = -math.inf
                self._window_end = window * self.calls + 10
            self._window_best = max(self._window_best, best)
            self.level = max(self.level, best)
            self.calls += self._new_calls
            self.recent_calls += self._new_calls
            self._new_calls = 0
            self._new_best = -math.inf
        return best


class Scheduler:
    """It looks at results only between jobs, so a run does not depend on how many of them arrive at once."""

    def __init__(self, context: Context, engines: list[Engine], settings: Settings) -> None:
        self.context = context
        self.engines = engines
        self.settings = settings
        self.record = context.best
        self.calls = context.calls

    def jobs(self) -> Iterator[Job]:
        while self.engines:
            self._take_stock()
            engine = min(self.engines, key=lambda engine: engine.cost_of_a_record(self._share(engine)))
            self.context.account = engine
            engine.recent_calls += JOB_COST
            if job := next(engine.jobs, None):
                yield job
            else:
                self.engines.remove(engine)

    def _share(self, engine: Engine) -> float:
        if self.context.objectives > 1:  # a value is then only one weighting of them
            return 1
        standing = engine.prior() * self.settings.runner_up ** self._rank(engine)
        return standing + self.settings.record * engine.recent_records

    def _rank(self, engine: Engine) -> int:
        """How many engines have a better recent best. Under noise, that is mostly luck."""
        return 0 if self.context.noisy else sum(engine.level < other.level < math.inf for other in self.engines)

    def _take_stock(self) -> None:
        calls = max(self.context.calls, self.calls)  # those of an outage are given back
        kept = ((self.calls + 1) / (calls + 1)) ** self.settings.fading
        for engine in self.engines:
            engine.recent_calls *= kept
            engine.recent_records *= kept
            engine.recent_records += engine.settle(self.settings.window) > self.record
        self.record = self.context.best
        self.calls = calls

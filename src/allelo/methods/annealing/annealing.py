"""Simulated annealing with restarts, for plateaus and for objectives in which nearly all variables interact."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from allelo.arrays import Codes
from allelo.methods.annealing.chain import AHEAD, Metropolis, Statistics
from allelo.methods.method import Context, Method
from allelo.methods.moves import random_walker
from allelo.work.batch import evaluate
from allelo.work.walk import Walker
from allelo.work.work import Job

PASSES = 5  # over all changes, in the first chain
STRETCHES = 16  # jobs in a long chain
THAW, THAW_WITH_RULES = 40, 12  # conditions and constraints are checked in Python, where a wasted proposal takes long


@dataclass(frozen=True)
class Annealing(Method):
    """Anneal from the best point, again while that gains, and else from a random one. Each chain is longer."""

    generational = False

    def jobs(self, context: Context) -> Iterator[Job]:
        annealer = Annealer(context)
        while True:
            yield annealer.stretch()


class Annealer:
    """A job is a short stretch of a chain, so that other engines can take turns with this one."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.statistics = Statistics.of(context.sizes, context.ordered)
        self.one_pass = len(self.statistics.variables)
        self.steps = 0  # of the chains that have ended
        self.best_end = context.best  # the best value that a chain has ended at
        self.record = context.best  # of the run, when the last stretch ended
        self.paused: list[tuple[Walker, int]] = []  # chains, with their lengths
        if context.best > -math.inf:
            self.paused.append((Walker.at(context.best_point(), context.best), self._next_length()))

    def stretch(self) -> Job:
        context = self.context
        if self.paused:
            walker, length = self.paused.pop()
        else:
            walker = yield from random_walker(context)
            length = self._next_length()
        if context.best > self.record:  # another engine has found a better place
            points, values = yield from evaluate(context.best_point()[None])  # under noise, its value was lucky
            walker.move_to(points[0], values[0])
        chains = math.ceil(context.width / AHEAD)
        length = int(min(length, walker.step + context.left / chains + 1))  # the last is cold when the budget ends
        stop = min(walker.step + max(self.one_pass // 2, length // STRETCHES, AHEAD), length)
        statistics = self._of_existing_variables(walker.point)
        tally = context.archive.tally
        thaw = THAW_WITH_RULES if context.space.has_rules else THAW
        yield Metropolis(*walker, context.stream, statistics, length, stop, context.noisy, context.floor, tally, thaw)
        self.record = context.best
        context.updated(context.model)
        if stop < length:
            self.paused.append((walker, length))
        else:
            self._end_chain(walker)

    def _of_existing_variables(self, point: Codes) -> Statistics:
        """A change to a variable that does not exist is always accepted, so such changes would crowd out all others."""
        variables = self.statistics.variables
        existing = variables[self.context.space.active(point[None])[0, variables]]
        return self.statistics._replace(variables=existing) if len(existing) else self.statistics

    def _end_chain(self, walker: Walker) -> None:
        self.steps += walker.step
        self.context.hints.append((walker.point, walker.value))
        if walker.value > self.best_end:
            self.best_end = walker.value
            self.paused.append((Walker.at(walker.point, walker.value), self._next_length()))

    def _next_length(self) -> int:
        return PASSES * self.one_pass + self.steps // 2

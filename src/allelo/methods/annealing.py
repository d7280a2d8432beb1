"""Restarted annealing, for objectives in which nearly every variable touches every other."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from allelo.methods.method import Context, Method
from allelo.methods.moves import random_walker
from allelo.work.wander import Experience, Wander
from allelo.work.work import Job

PASSES = 5  # over all changes, in the first run


@dataclass(frozen=True)
class Annealing(Method):
    """Anneal from a random point, for half as long again each time. Values that keep being refused are seldom tried."""

    generational = False

    def jobs(self, context: Context) -> Iterator[Job]:
        return Annealer(context).jobs()


class Annealer:
    def __init__(self, context: Context) -> None:
        self.context, self.experience = context, Experience.of(context.sizes, context.ordered)
        self.spent, self.best = 0, -math.inf

    def jobs(self) -> Iterator[Job]:
        while True:
            yield self._run(PASSES * len(self.experience.variables) + self.spent // 2)

    def _run(self, steps: int) -> Job:
        context = self.context
        walker = yield from random_walker(context)
        yield Wander(*walker, context.stream, self.experience, steps, context.archive.tally)
        self.spent, self.best = self.spent + int(walker.state[0]["step"]), max(self.best, walker.value)
        context.hints.append((walker.point, walker.value))
        context.updated(context.model)

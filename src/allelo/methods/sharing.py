"""Running engines one after another, or side by side."""

import math
from collections.abc import Callable, Iterator

from allelo.methods.method import Context
from allelo.work.work import Job


def as_long_as(condition: Callable[[], bool], jobs: Iterator[Job]) -> Iterator[Job]:
    while condition() and (job := next(jobs, None)):
        yield job


def while_paying(context: Context, jobs: Iterator[Job], stint: int) -> Iterator[Job]:
    """A stint of evaluations, and another after each that has set a record."""
    best = -math.inf
    while context.best > best:
        best, until = context.best, context.stored + stint
        while context.stored < until and (job := next(jobs, None)):
            yield job


def shared(context: Context, first: Iterator[Job], second: Iterator[Job], share: Callable[[], float]) -> Iterator[Job]:
    """Give the first engine a share of the evaluations, for as long as it has jobs."""
    running, owed = [0, 0], 0.0  # jobs of each engine; evaluations that are due to the second

    def counted(job: Job, engine: int) -> Job:
        running[engine] += 1
        yield from job
        running[engine] -= 1

    while job := next(second if owed > 0 else first, None):
        before, engine = context.stored, int(owed > 0)
        yield counted(job, engine)
        firsts = running[0] / sum(running) if any(running) else 1 - engine  # its part of what was spent meanwhile
        owed += (firsts - share()) * max(context.stored - before, 0.1)

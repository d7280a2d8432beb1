"""Small changes to a point."""

from collections.abc import Generator, Iterator

import numpy as np
from numpy.typing import ArrayLike

from allelo.arrays import Codes
from allelo.methods.account import Account
from allelo.methods.method import Context
from allelo.work.batch import evaluate
from allelo.work.changes import count_tries, value_to_try
from allelo.work.walk import Walker
from allelo.work.work import Job, Work


def values_to_try(context: Context, i: int, present: int) -> list[int]:
    """Different other values of a variable, in random order."""
    size = int(context.sizes[i])
    ordered = context.ordered[i]
    jitter = context.rng.random()
    tries = context.rng.permutation(count_tries(size, ordered)).tolist()
    values = [value_to_try(present, present, size, ordered, k, jitter) for k in tries]
    return [value for value in dict.fromkeys(values) if value != present]


def varied(point: Codes, i: int, entries: ArrayLike) -> Codes:
    """Copies of a point, with each of some entries for one variable."""
    points = np.tile(point, (np.size(entries), 1))
    points[:, i] = entries
    return points


def random_walker(context: Context) -> Generator[Work, None, Walker]:
    """A walker at a random point. Failures give no slope to follow, so one that fails moves halfway to the best."""
    points, values = yield from evaluate(context.random_points(1))
    while values[0] == -np.inf < context.best and (points != (best := context.archive.champion())).any():
        points, values = yield from evaluate(np.where(context.rng.random(points.shape) < 0.5, points, best))
    return Walker.at(points[0], values[0])


def kicked(context: Context) -> Codes:
    """The best point with anything from a few to all of its variables redrawn, on a log scale."""
    point: Codes = context.random_points(1)[0]
    if context.best == -np.inf:
        return point
    share = 2 * len(point) ** -context.rng.random()
    return np.where(context.rng.random(len(point)) < share, point, context.best_point())


def try_points(points: Codes) -> Job:
    """A job that evaluates some points, for an engine that reads the results from the archive."""
    yield from evaluate(points)


def try_nearby(context: Context) -> Job:
    """A job that tries a neighbour of the best point, for an engine that has nothing better to do."""
    if context.best == -np.inf:
        return try_points(context.random_points(1))
    return try_points(context.space.neighbours(context.rng, context.archive.champion()[None], 2))


def unrepaired(context: Context, jobs: Iterator[Job]) -> Iterator[Job]:
    """Jobs that need exactly the points that they ask for. One that breaks a sum fails at no cost."""
    usual = context.account
    context.account = Account()
    context.account.repairs = False
    yield from jobs
    context.account = usual


def until_a_record(context: Context) -> Iterator[Job]:
    """Try neighbours, for an engine that would only repeat itself from the same best point."""
    before = context.best
    while context.best == before:
        yield try_nearby(context)

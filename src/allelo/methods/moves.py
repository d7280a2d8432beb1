"""Small changes to a point."""

from collections.abc import Generator, Iterator

import numpy as np

from allelo.arrays import Bools, Codes, Ints
from allelo.kernels.jit import lean
from allelo.kernels.random import Stream, below, uniform
from allelo.methods.method import Context
from allelo.work.batch import evaluate
from allelo.work.changes import MOST_TRIES, STRIDES, other_value, other_values, stride, takes_strides
from allelo.work.walk import Walker
from allelo.work.work import Job, Work


def values_to_try(context: Context, i: int, present: int) -> list[int]:
    """Different other values of a variable, in random order."""
    size, stream, values = int(context.sizes[i]), context.stream, np.empty(MOST_TRIES, np.int64)
    if takes_strides(size, context.ordered[i]):
        listed = [stride(stream, present, size, k) for k in context.rng.permutation(STRIDES).tolist()]
    else:
        listed = values[: other_values(stream, present, size, values)].tolist()
    return [value for value in dict.fromkeys(listed) if value != present]


def mutated(context: Context, points: Codes, changes: float) -> Codes:
    """Copies, each with one variable changed and, on average, `changes` in all."""
    points = points.copy()
    _mutate(context.stream, points, context.sizes, context.ordered, (changes - 1) / len(context.sizes))
    return points


@lean
def _mutate(stream: Stream, points: Codes, sizes: Ints, ordered: Bools, rate: float) -> None:
    for point in points:
        surely = below(stream, len(sizes))
        for i in range(len(sizes)):
            if i == surely or uniform(stream) < rate:
                point[i] = other_value(stream, point[i], sizes[i], ordered[i])


def random_walker(context: Context) -> Generator[Work, None, Walker]:
    """Where points fail, there is no slope to follow, so a start that fails moves halfway to the best point."""
    points, values = yield from evaluate(context.random_points(1))
    while values[0] == -np.inf < context.best and (points != (best := context.archive.champion())).any():
        points, values = yield from evaluate(np.where(context.rng.random(points.shape) < 0.5, points, best))
    return Walker.at(points[0], values[0])


def try_points(points: Codes) -> Job:
    """The archive keeps the results."""
    yield from evaluate(points)


def until_a_record(context: Context) -> Iterator[Job]:
    """For an engine that would only repeat itself from the same best point."""
    before = context.best
    while context.best == before:
        yield try_nearby(context)


def try_nearby(context: Context) -> Job:
    """Something useful for a slot that an engine has no work for."""
    known = context.best > -np.inf
    return try_points(mutated(context, context.archive.champion()[None], 2) if known else context.random_points(1))

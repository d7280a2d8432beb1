"""Small changes to a point."""

import numpy as np

from allelo.arrays import Codes
from allelo.methods.method import Context
from allelo.work.batch import evaluate
from allelo.work.work import Job

MOST_VALUES = 32  # tried of one variable at a time


def other_values(context: Context, i: int, present: int) -> list[int]:
    """In random order. Of many, a sample: steps of every scale if the variable is ordered."""
    size, rng = int(context.sizes[i]), context.rng
    if size <= 2:
        return [1 - present] * (size - 1)
    if context.ordered[i] and size > MOST_VALUES // 2:
        steps = (size ** ((np.arange(MOST_VALUES // 4) + rng.random()) / (MOST_VALUES // 4))).astype(int)
        values = np.unique(np.clip(present + np.append(steps, -steps), 0, size - 1))
        others: list[int] = rng.permutation(values[values != present]).tolist()
        return others
    picks = rng.permutation(size - 1) if size <= MOST_VALUES else rng.choice(size - 1, MOST_VALUES, replace=False)
    return [(present + 1 + pick) % size for pick in picks.tolist()]


def mutated(context: Context, points: Codes, changes: float) -> Codes:
    """Copies, each with one variable drawn afresh and, on average, `changes` in all."""
    rng, sizes, shape = context.rng, context.sizes, points.shape
    chosen = rng.random(shape) < (changes - 1) / len(sizes)
    chosen[np.arange(len(points)), rng.integers(len(sizes), size=len(points))] = True
    rows, variables = np.nonzero(chosen)
    size, old = sizes[variables], points[rows, variables].astype(int)
    draws = rng.random(len(rows))
    steps = (size**draws).astype(int) * rng.choice([-1, 1], len(rows))
    anywhere = (old + 1 + (draws * (size - 1)).astype(int)) % size
    points = points.copy()
    points[rows, variables] = np.where(
        context.ordered[variables] & (size > 2), np.clip(old + steps, 0, size - 1), anywhere
    )
    return points


def try_points(points: Codes) -> Job:
    """The archive keeps the results."""
    yield from evaluate(points)


def try_nearby(context: Context) -> Job:
    """Something useful for a slot that an engine has no work for."""
    known = context.best > -np.inf
    return try_points(mutated(context, context.archive.champion()[None], 2) if known else context.random_points(1))

"""Scores on a common scale, and random trade-offs between them."""

import numpy as np

from allelo.arrays import Codes, Floats
from allelo.methods.method import Context
from allelo.ranking.fitness import HUGE


def scores_of(context: Context, points: Codes) -> Floats:
    """The gains and then the slacks of points that were evaluated, a row each. A failure has NaN."""
    return np.hstack(context.outcomes_of(points)).clip(-HUGE, HUGE)


def units(scores: Floats) -> Floats:
    """A typical deviation of each column, so that no outcome's unit matters. A few huge penalties do not move it."""
    usable = scores[~np.isnan(scores[:, 0])].clip(-HUGE, HUGE)
    if not len(usable):
        return np.ones(scores.shape[1])
    deviations = abs(usable - np.median(usable, axis=0)).T
    return np.array([np.median(column[column > 0]) if column.any() else 1 for column in deviations])


def weightings(rng: np.random.Generator, count: int, objectives: int) -> Floats:
    """Rows that sum to 1. More lie near the corners than by chance, since the ends of a front are the hardest."""
    return np.asarray(rng.dirichlet(np.full(objectives, 0.7), count))


def weighting_with_slacks(context: Context) -> Floats:
    """One weight for each score. The price of a limit is unknown, so it is drawn too, and is often near 0."""
    return np.append(weightings(context.rng, 1, context.objectives), context.rng.random(context.limits) ** 2)

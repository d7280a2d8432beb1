"""The scores of points, and random trade-offs between them."""

import numpy as np

from allelo.arrays import Codes, Floats
from allelo.methods.method import Context
from allelo.ranking.fitness import HUGE


def scores_of(context: Context, points: Codes) -> Floats:
    """The gains and then the slacks of points that were evaluated, a row each. A failure has NaN."""
    return np.hstack(context.outcomes_of(points)).clip(-HUGE, HUGE)


def weightings(rng: np.random.Generator, count: int, objectives: int) -> Floats:
    """Rows that sum to 1. More lie near the corners than by chance, since the ends of a front are the hardest."""
    return np.asarray(rng.dirichlet(np.full(objectives, 0.7), count))


def weighting_with_slacks(context: Context) -> Floats:
    """One weight for each score. The price of a limit is unknown, so it is drawn too, and is often near 0."""
    return np.append(weightings(context.rng, 1, context.objectives), context.rng.random(context.limits) ** 2)

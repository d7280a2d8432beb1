"""Evolution of the front: a population like NSGA-II's (Deb et al. 2002), bred along weightings of the objectives."""

from collections.abc import Iterator

import numpy as np

from allelo.arrays import Codes, Floats, Ints, distinct_rows
from allelo.methods.method import Context
from allelo.methods.pareto.variation import children_of
from allelo.methods.pareto.weightings import scores_of, weightings
from allelo.ranking.fitness import HUGE
from allelo.ranking.front import as_good
from allelo.work.batch import evaluate
from allelo.work.work import Job

POPULATION = 100
FROM_FRONT = 0.7  # the share of generations whose parents come from the front, which all engines add to
FEW = 8  # a front of fewer points needs the population's variety
GREED = np.array([[2], [0.7], [0.7]])  # for each parent of a child: the higher, the better its rank tends to be


class Evolution:
    """`units` has a typical deviation of each gain and slack."""

    def __init__(self, context: Context, units: Floats) -> None:
        self.context = context
        self.units = units
        self.points = np.empty((0, len(context.space)), context.space.dtype)
        self.gains = np.empty((0, context.objectives))  # far below all others for a point that misses a limit
        self._admit(context.outcomes(10 * POPULATION).points)

    def jobs(self) -> Iterator[Job]:
        while True:
            yield self._generation()

    def _generation(self) -> Job:
        context = self.context
        count = min(max(context.stored // 50, 16), POPULATION)  # small ones learn sooner, and large ones save time
        children = children_of(context, *self._parents(count)) if len(self.points) else context.random_points(count)
        children = context.admissible(children)
        children = children[context.is_new(children)]
        children = children[distinct_rows(children)[0]] if len(children) else context.random_points(1)
        children, _ = yield from evaluate(children)
        self._admit(children)
        context.updated(context.model)

    def _parents(self, count: int) -> Codes:
        """Three arrays. A row of each does well by the same random weighting, so that a child's parents are alike."""
        context, rng = self.context, self.context.rng
        points, gains = self._candidates()
        shortfalls = gains.max(axis=0) - gains
        ranges = shortfalls[shortfalls.argmin(axis=0)].max(axis=0)  # between the ends of the front
        shortfalls /= np.where(ranges > 0, ranges, self.units[: context.objectives])
        weights = weightings(rng, count, context.objectives)
        weighted = np.multiply(weights.T[:, :, None], shortfalls.T[:, None], order="C")  # [objective, child, point]
        order = (weighted.max(axis=0) + 0.05 * weighted.sum(axis=0)).argsort(axis=1)  # the augmented Chebyshev norm
        ranks = (len(points) ** (rng.random((3, count)) ** GREED)).astype(int) - 1
        return np.asarray(points[order[np.arange(count), ranks]])

    def _candidates(self) -> tuple[Codes, Floats]:
        front, rng = self.context.front, self.context.rng
        if rng.random() > FROM_FRONT:
            return self.points, self.gains
        rows = rng.choice(len(front), min(len(front), 2 * POPULATION), replace=False)
        points, gains = front.points[rows], front.gains[rows].clip(-HUGE, HUGE)
        if len(rows) < FEW:
            return np.vstack([points, self.points]), np.vstack([gains, self.gains])
        return points, gains

    def _admit(self, points: Codes) -> None:
        """Keep the best of the population and some evaluated points."""
        k = self.context.objectives
        scores = scores_of(self.context, points)
        misses = np.maximum(-scores[:, k:] / self.units[k:], 0).sum(axis=1, keepdims=True)
        gains = np.where(misses > 0, -HUGE * (2 + misses), scores[:, :k])
        usable = ~np.isnan(scores[:, 0])
        if usable.any():
            points = np.vstack([points[usable], self.points])  # newcomers first, so that they win ties
            gains = np.vstack([gains[usable], self.gains])
            best = _survivors(gains)[:POPULATION]
            self.points = points[best]
            self.gains = gains[best]


def _survivors(gains: Floats) -> Ints:
    """The rows by how few others dominate them (Fonseca and Fleming 1993), and then by their crowding distance."""
    no_worse = as_good(gains, gains)
    earlier = np.arange(len(gains))[:, None] < np.arange(len(gains))
    dominators = (no_worse & (earlier | ~no_worse.T)).sum(axis=0)  # of equal rows, the first dominates
    front = np.flatnonzero(dominators == 0)
    distances = np.zeros(len(gains))
    for column in gains.T:
        order = front[column[front].argsort(kind="stable")]
        values = column[order]
        distances[order[1:-1]] += (values[2:] - values[:-2]) / (values[-1] - values[0] or 1)
        distances[order[[0, -1]]] = np.inf
    return np.lexsort([-distances, dominators])

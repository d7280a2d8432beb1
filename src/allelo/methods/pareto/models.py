"""An exact model of every outcome for the price of one, and the front that these models predict."""

import copy
import itertools

import numpy as np

from allelo.arrays import Codes, Floats
from allelo.methods.factors.annealing import anneal
from allelo.methods.factors.terms import Changes, Terms
from allelo.methods.method import Context
from allelo.methods.pareto.local_search import ROOM, local_search
from allelo.methods.pareto.weightings import scores_of, weighting_with_slacks

WEIGHTINGS = 12  # annealed in one search
CELLS_A_STEP = 60  # that local search reads for each step of annealing; with a third, it often missed a point


class OutcomeModels:
    """A weighted sum of outcomes has the terms of them all, unless its weights make two cancel. The points that
    measured those terms gave every outcome, so each outcome's own weights cost no further evaluation.

    Args:
        context: The run.
        terms: The exact model of a weighted sum. It may still be growing.
        units: A typical deviation of each score. The models count in these.
    """

    def __init__(self, context: Context, terms: Terms, units: Floats) -> None:
        self.context = context
        self.terms = terms
        self.units = units
        self.base = self._scores(terms.anchor[None])[0]
        self.rows: dict[Changes, int] = {}  # of each term in `weights`
        self.weights = np.empty((0, len(units)))

    def _catch_up(self) -> None:
        """Weigh the new terms. A term's weight is what its own point has beyond the terms within it."""
        known = len(self.weights)
        if not (new := self.terms.listed(known)):
            return
        scores = self._scores(np.array([self.terms.point(changes) for changes in new]))
        self.weights = np.vstack([self.weights, np.nan_to_num(scores - self.base)])
        for row, changes in enumerate(new, known):
            subsets = (each for order in range(1, len(changes)) for each in itertools.combinations(changes, order))
            self.weights[row] -= self.weights[[self.rows[each] for each in subsets if each in self.rows]].sum(axis=0)
            self.rows[changes] = row

    def front(self, effort: int) -> Codes:
        """New points that are predicted to extend the front, in random order. `effort` counts steps of annealing.

        Annealing along weightings finds the front's convex hull, and local search fills in what lies between.
        """
        context = self.context
        self._catch_up()
        points, scores = self._starts()
        annealed = [self._anneal(points, scores, effort // WEIGHTINGS + 1) for _ in range(WEIGHTINGS)]
        models = [self._weighted(axis) for axis in np.eye(len(self.units))]
        points = np.vstack([points, annealed])
        scores = np.vstack([scores, self.base + [[model.predict(point) for model in models] for point in annealed]])
        table = self.terms.filled_table
        steps = CELLS_A_STEP * effort // (self.terms.count + 3 * len(table.variable))
        found = local_search(table, self.weights, points, scores, context.objectives, steps, context.stream)
        found = context.admissible(found)
        return context.rng.permutation(found[context.is_new(found)])

    def _starts(self) -> tuple[Codes, Floats]:
        """The anchor and some points of the real front, with their scores."""
        points = self.context.rng.permutation(self.context.front.points)[: ROOM // 2]
        scores = self._scores(points)
        held = ~np.isnan(scores[:, 0])  # the archive forgets the oldest results
        return np.vstack([self.terms.anchor, points[held]]), np.vstack([self.base, scores[held]])

    def _anneal(self, points: Codes, scores: Floats, steps: int) -> Codes:
        """Along a random weighting, from the point that is best by it."""
        context = self.context
        weighting = weighting_with_slacks(context)
        start = points[(scores @ weighting).argmax()]
        return anneal(self._weighted(weighting), start, steps, context.rng.uniform(0.3, 0.9), context.stream)

    def _weighted(self, weighting: Floats) -> Terms:
        terms = copy.copy(self.terms)
        terms.base = 0
        terms.table = terms.table._replace(weights=self.weights @ weighting)
        return terms

    def _scores(self, points: Codes) -> Floats:
        return scores_of(self.context, points) / self.units

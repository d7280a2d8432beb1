"""One number for each result under limits, which is a sum of small terms whenever each outcome is."""

import numpy as np

from allelo.arrays import Codes, Floats, Population
from allelo.methods.method import Context
from allelo.ranking.averages import units
from allelo.ranking.fitness import HUGE

STEP = 0.7  # the first change of a price, on a log scale


class Lagrangian:
    """The gain plus a price for each slack. A price rises while the best points miss its limit, and else falls."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.prices = np.ones(context.limits)  # in typical deviations of the gain, for one of the slack
        self.updates = 0

    def recent(self, most: int) -> Population:
        points, gains, slacks = self.context.outcomes(most)
        scores = np.hstack([gains, slacks]).clip(-HUGE, HUGE)
        values: Floats = scores / units(scores) @ np.append(1, self.prices)
        return Population(points, np.fmax(values, -np.inf))

    def update(self, best_points: Codes) -> None:
        """By the subgradient method, whose steps shrink as the root of their number."""
        slacks = self.context.outcomes_of(best_points)[1]
        votes = np.nan_to_num(np.sign(slacks)).mean(axis=0)
        self.updates += 1
        self.prices *= np.exp(-STEP * votes / np.sqrt(self.updates))

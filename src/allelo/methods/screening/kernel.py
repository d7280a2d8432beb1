"""The covariance of a Gaussian process, and how it is learned. Equations are those of Rasmussen and Williams (2006).

For two embedded points a and b, each column scaled by the root of its weight, the covariance is proportional to

    (1 + r) exp(-r) + additive · a·b + nugget · [they are the same result],  where r = 2 |a - b|.

The first term is Matérn 3/2 (4.17). Smoother ones take a sharp optimum for noise, and never close in on it.
"""

from collections.abc import Callable

import numpy as np

from allelo.arrays import Floats
from allelo.methods.screening.embedding import Embedding
from allelo.methods.screening.matrices import squared_lengths

FARTHEST = 4  # prior deviations that a parameter may move
FIRST_STRIDE = 0.2  # of each fit, in prior deviations


class Kernel:
    """It learns a weight for each column.

    A weight's logarithm is its prior's plus four terms: one common to all, and one each for its variable, its part and
    itself. So results that show a variable to matter raise all of its columns at once.

    Args:
        embedding: Gives the columns and their priors.
        additive: The prior median of the additive part.
    """

    def __init__(self, embedding: Embedding, additive: float) -> None:
        settings = embedding.settings
        columns = len(embedding.weights)
        variable_spread = settings.variable_spread * np.log(len(embedding.space))
        levels = [
            (np.zeros(columns, np.int64), [settings.common_spread]),
            (embedding.owner_of, [variable_spread] * (embedding.owner_of.max() + 1)),
            (embedding.part_of, [part.spread for part in embedding.parts]),
            (np.arange(columns), [settings.column_spread] * columns),
        ]
        spreads = [settings.nugget_spread, settings.additive_spread]
        terms = []
        for members, own_spreads in levels:
            terms.append(len(spreads) + members)
            spreads += own_spreads
        self._steps = settings.fit_steps
        self._prior_additive = additive
        self._prior_weights = embedding.weights * settings.total_weight / len(embedding.space)
        self._terms = np.array(terms)  # for each level and column, the parameter
        self._spreads = np.array(spreads)
        self._parameters = np.zeros(len(spreads))  # each in units of its prior deviation

    def fit(self, rows: Floats, nugget: float, pull: Callable[[], Floats]) -> None:
        """Climb the posterior of the parameters by Rprop: each takes steps that grow while their direction holds.

        Args:
            rows: The embedded points of the results.
            nugget: Its prior median.
            pull: Gives the log likelihood's derivative by each entry of the covariance, under the present parameters.
        """
        self._centre = rows.mean(axis=0)
        strides = np.full(len(self._parameters), FIRST_STRIDE)
        previous = np.zeros(len(self._parameters))
        for _ in range(self._steps):
            self._adopt_parameters(nugget)
            gradient = self._likelihood_gradient(self.scaled(rows), pull()) - self._parameters
            strides *= np.where(gradient * previous < 0, 0.5, 1.2)
            self._parameters = np.clip(self._parameters + strides * np.sign(gradient.round(9)), -FARTHEST, FARTHEST)
            previous = gradient
        self._adopt_parameters(nugget)

    def scaled(self, rows: Floats) -> Floats:
        return np.asarray((rows - self._centre) * self._roots)

    def covariance(self, a: Floats, b: Floats) -> Floats:
        """Between scaled rows, without the nugget. The arithmetic is in place, since most of the time goes here."""
        products = a @ b.T
        distances = _doubled_distances(a, b, products)
        covariance = np.exp(-distances)
        distances += 1
        covariance *= distances
        products *= self.additive
        covariance += products
        return covariance

    def variances(self, scaled: Floats) -> Floats:
        """The covariance of each row with itself."""
        return 1 + self.additive * squared_lengths(scaled)

    def _adopt_parameters(self, nugget: float) -> None:
        logs = self._parameters * self._spreads
        self.nugget = nugget * float(np.exp(logs[0]))
        self.additive = self._prior_additive * float(np.exp(logs[1]))
        self.weights = self._prior_weights * np.exp(logs[self._terms].sum(axis=0))
        self._roots = np.sqrt(self.weights)

    def _likelihood_gradient(self, scaled: Floats, pull: Floats) -> Floats:
        """By the parameters (5.9)."""
        products = scaled @ scaled.T
        smooth = 2 * pull * np.exp(-_doubled_distances(scaled, scaled, products))  # the fall with the squared distance
        by_column = np.einsum("ij,ij->j", scaled, (2 * smooth + self.additive * pull) @ scaled)
        by_column -= 2 * smooth.sum(axis=0) @ scaled**2
        gradient = np.bincount(self._terms.ravel(), np.tile(by_column, len(self._terms)), len(self._spreads))
        gradient[0] = self.nugget * pull.trace()
        gradient[1] = self.additive * np.vdot(pull, products)
        return np.asarray(gradient * self._spreads)


def _doubled_distances(a: Floats, b: Floats, products: Floats) -> Floats:
    """Between each row of `a` and each row of `b`, given their dot products."""
    squares = -8 * products
    squares += 4 * squared_lengths(a)[:, None]
    squares += 4 * squared_lengths(b)
    np.abs(squares, out=squares)  # rounding may leave one just below 0
    return np.sqrt(squares, out=squares)

"""Gaussian process regression. Equation numbers are those of Rasmussen and Williams (2006).

For two embedded points a and b, each column scaled by the root of its weight, the covariance is proportional to

    (1 + r) exp(-r) + additive · a·b + nugget · [they are the same result],  where r = 2 |a - b|.

The first term is Matérn 3/2 (4.17). Smoother ones take a sharp optimum for noise, and never close in on it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from allelo.arrays import Floats
from allelo.methods.screening.embedding import Embedding

JITTER = 1e-7  # of the diagonal, so that it can be factored when points repeat
FARTHEST = 4  # prior deviations that a parameter may move
FIRST_STRIDE = 0.2  # of each fit, in prior deviations


class GaussianProcess:
    """It learns a weight for each column. Call `fit` now and then, and `condition` whenever the results change.

    A weight's logarithm is its prior's plus four terms: one common to all, and one each for its variable, its part and
    itself. So results that show a variable to matter raise all of its columns at once.
    """

    def __init__(self, embedding: Embedding) -> None:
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
        self._settings = settings
        self._prior_weights = embedding.weights * settings.total_weight / len(embedding.space)
        self._terms = np.array(terms)  # for each level and column, the parameter
        self._spreads = np.array(spreads)
        self._parameters = np.zeros(len(spreads))  # each in units of its prior deviation
        self._rows: Floats = np.empty((0, columns))  # centred and scaled
        self._whitener: Floats = np.empty((0, 0))  # the inverse of the covariance's Cholesky factor
        self._results = 0  # the leading rows that are results, and still hold under the present parameters

    def fit(self, rows: Floats, values: Floats, nugget: float, steps: int) -> None:
        """Climb the posterior of the parameters by Rprop: each takes steps that grow while their direction holds.

        Args:
            rows, values: Embedded points and their results.
            nugget: Its prior median.
            steps: How many to take.
        """
        self._centre = rows.mean(axis=0)
        strides = np.full(len(self._parameters), FIRST_STRIDE)
        previous = np.zeros(len(self._parameters))
        for _ in range(steps):
            self._adopt_parameters(nugget)
            self.condition(rows, values)
            gradient = self._likelihood_gradient() - self._parameters
            strides *= np.where(gradient * previous < 0, 0.5, 1.2)
            self._parameters = np.clip(self._parameters + strides * np.sign(gradient.round(9)), -FARTHEST, FARTHEST)
            previous = gradient
        self._adopt_parameters(nugget)
        self.condition(rows, values)

    def condition(self, rows: Floats, values: Floats) -> None:
        """Take these as the results. It is quick if the rows begin as they did last time."""
        scaled = self._scaled(rows)
        kept = self._results if np.array_equal(scaled[: self._results], self._rows[: self._results]) else 0
        self._rows = self._rows[:kept]
        self._whitener = self._whitener[:kept, :kept]
        self._extend(scaled[kept:], self.nugget)
        self._results = len(rows)

        ones = self._whitener.sum(axis=1)
        whitened = self._whitener @ values
        self.mean = float(ones @ whitened / (ones @ ones))
        self._residuals = whitened - self.mean * ones
        self.variance = float(self._residuals @ self._residuals) / len(values) if np.ptp(values) else 1.0
        self._alpha = self._whitener.T @ self._residuals
        self.fitted = values - self.nugget * self._alpha

    def expect(self, rows: Floats, values: Floats) -> None:
        """After `condition`, suppose that some more points give exactly these values."""
        scaled = self._scaled(rows)
        held = len(self._rows)
        surprise = values - self.mean - self._covariance(scaled, self._rows) @ self._alpha
        self._extend(scaled, 0.0)
        self._residuals = np.append(self._residuals, self._whitener[held:, held:] @ surprise)

    def predict(self, rows: Floats) -> tuple[Floats, Floats]:
        """The mean (2.25) and the deviation (2.26) at each row, without the nugget."""
        scaled = self._scaled(rows)
        whitened = self._covariance(scaled, self._rows) @ self._whitener.T
        unexplained = 1 + self.additive * _squared_lengths(scaled) - _squared_lengths(whitened)
        return self.mean + whitened @ self._residuals, np.sqrt(self.variance * np.maximum(unexplained, 1e-12))

    def left_out(self) -> tuple[Floats, Floats]:
        """After `condition`, each value less the mean that all of the others predict, and their deviation (5.12)."""
        precisions = _squared_lengths(self._whitener.T)
        return self._alpha / precisions, np.sqrt(self.variance / precisions)

    def _covariance(self, a: Floats, b: Floats) -> Floats:
        """Between scaled rows. The arithmetic is in place, since most of the time goes here."""
        products = a @ b.T
        distances = _doubled_distances(a, b, products)
        covariance = np.exp(-distances)
        distances += 1
        covariance *= distances
        products *= self.additive
        covariance += products
        return covariance

    def _adopt_parameters(self, nugget: float) -> None:
        logs = self._parameters * self._spreads
        self.nugget = nugget * float(np.exp(logs[0]))
        self.additive = self._settings.additive * float(np.exp(logs[1]))
        self.weights = self._prior_weights * np.exp(logs[self._terms].sum(axis=0))
        self._roots = np.sqrt(self.weights)
        self._results = 0

    def _scaled(self, rows: Floats) -> Floats:
        return np.asarray((rows - self._centre) * self._roots)

    def _extend(self, scaled: Floats, nugget: float) -> None:
        """Add rows, through the Schur complement."""
        held = len(self._rows)
        below = self._covariance(scaled, self._rows) @ self._whitener.T
        corner = self._covariance(scaled, scaled)
        np.fill_diagonal(corner, corner.diagonal() * (1 + JITTER) + nugget)
        corner = _inverse_of_lower(np.linalg.cholesky(corner - below @ below.T))
        whitener = np.zeros((held + len(scaled),) * 2)
        whitener[:held, :held] = self._whitener
        whitener[held:, :held] = -corner @ (below @ self._whitener)
        whitener[held:, held:] = corner
        self._whitener = whitener
        self._rows = np.concatenate([self._rows, scaled])

    def _likelihood_gradient(self) -> Floats:
        """Of the log marginal likelihood (5.9), at the most likely mean and variance."""
        rows = self._rows
        pull = (np.outer(self._alpha, self._alpha / self.variance) - self._whitener.T @ self._whitener) / 2
        products = rows @ rows.T
        smooth = 2 * pull * np.exp(-_doubled_distances(rows, rows, products))  # the fall with the squared distance
        by_column = np.einsum("ij,ij->j", rows, (2 * smooth + self.additive * pull) @ rows)
        by_column -= 2 * smooth.sum(axis=0) @ rows**2
        gradient = np.bincount(self._terms.ravel(), np.tile(by_column, len(self._terms)), len(self._spreads))
        gradient[0] = self.nugget * pull.trace()
        gradient[1] = self.additive * np.vdot(pull, products)
        return np.asarray(gradient * self._spreads)


def _doubled_distances(a: Floats, b: Floats, products: Floats) -> Floats:
    """Between each row of `a` and each row of `b`, given their dot products."""
    squares = -8 * products
    squares += 4 * _squared_lengths(a)[:, None]
    squares += 4 * _squared_lengths(b)
    np.abs(squares, out=squares)  # rounding may leave one just below 0
    return np.sqrt(squares, out=squares)


def _squared_lengths(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def _inverse_of_lower(matrix: NDArray[Any]) -> Floats:
    """By halves. NumPy has no triangular solver, and its general inverse is several times as slow."""
    if len(matrix) <= 32:
        return np.asarray(np.linalg.inv(matrix))
    half = len(matrix) // 2
    inverse = np.zeros_like(matrix)
    inverse[:half, :half] = _inverse_of_lower(matrix[:half, :half])
    inverse[half:, half:] = _inverse_of_lower(matrix[half:, half:])
    inverse[half:, :half] = -inverse[half:, half:] @ matrix[half:, :half] @ inverse[:half, :half]
    return inverse

"""Gaussian process regression. Equation numbers are those of Rasmussen and Williams (2006)."""

import numpy as np

from allelo.arrays import Floats
from allelo.methods.screening.embedding import Embedding
from allelo.methods.screening.kernel import Kernel
from allelo.methods.screening.matrices import squared_lengths, whitener_of

JITTER = 1e-7  # of the diagonal, so that it can be factored when points repeat


class GaussianProcess:
    """Call `fit` now and then, and `condition` whenever the results change."""

    def __init__(self, embedding: Embedding) -> None:
        self.kernel = Kernel(embedding, embedding.settings.additive)
        self._rows: Floats = np.empty((0, len(embedding.weights)))  # centred and scaled
        self._whitener: Floats = np.empty((0, 0))  # the inverse of the covariance's Cholesky factor
        self._results = 0  # the leading rows that are results

    def fit(self, rows: Floats, values: Floats, nugget: float) -> None:
        """Learn the kernel from embedded points and their results. `nugget` is its prior median."""

        def pull() -> Floats:  # 5.9, at the most likely mean and variance
            self._condition(self.kernel.scaled(rows), values, kept=0)
            return (np.outer(self._alpha, self._alpha / self.variance) - self._whitener.T @ self._whitener) / 2

        self.kernel.fit(rows, nugget, pull)
        self._condition(self.kernel.scaled(rows), values, kept=0)

    def condition(self, rows: Floats, values: Floats) -> None:
        """Take these as the results. It is quick if the rows begin as they did last time."""
        scaled = self.kernel.scaled(rows)
        is_extension = np.array_equal(scaled[: self._results], self._rows[: self._results])
        self._condition(scaled, values, kept=self._results if is_extension else 0)

    def expect(self, rows: Floats, values: Floats) -> None:
        """After `condition`, suppose that some more points give exactly these values."""
        scaled = self.kernel.scaled(rows)
        held = len(self._rows)
        surprise = values - self.mean - self.kernel.covariance(scaled, self._rows) @ self._alpha
        self._extend(scaled, 0.0)
        self._residuals: Floats = np.append(self._residuals, self._whitener[held:, held:] @ surprise)

    def predict(self, rows: Floats) -> tuple[Floats, Floats]:
        """The mean (2.25) and the deviation (2.26) at each row, without the nugget."""
        scaled = self.kernel.scaled(rows)
        whitened = self.kernel.covariance(scaled, self._rows) @ self._whitener.T
        unexplained = self.kernel.variances(scaled) - squared_lengths(whitened)
        return self.mean + whitened @ self._residuals, np.sqrt(self.variance * np.maximum(unexplained, 1e-12))

    def left_out(self) -> tuple[Floats, Floats]:
        """After `condition`, each value less the mean that all of the others predict, and their deviation (5.12)."""
        precisions = squared_lengths(self._whitener.T)
        return self._alpha / precisions, np.sqrt(self.variance / precisions)

    def _condition(self, scaled: Floats, values: Floats, kept: int) -> None:
        """The first `kept` rows are factored already."""
        self._rows = self._rows[:kept]
        self._whitener = self._whitener[:kept, :kept]
        self._extend(scaled[kept:], self.kernel.nugget)
        self._results = len(scaled)

        ones = self._whitener.sum(axis=1)
        whitened = self._whitener @ values
        self.mean = float(ones @ whitened / (ones @ ones))
        self._residuals = whitened - self.mean * ones
        self.variance = float(self._residuals @ self._residuals) / len(values) if np.ptp(values) else 1.0
        self._alpha: Floats = self._whitener.T @ self._residuals
        self.fitted = values - self.kernel.nugget * self._alpha

    def _extend(self, scaled: Floats, nugget: float) -> None:
        """Add rows, through the Schur complement."""
        held = len(self._rows)
        below = self.kernel.covariance(scaled, self._rows) @ self._whitener.T
        corner = self.kernel.covariance(scaled, scaled)
        np.fill_diagonal(corner, corner.diagonal() * (1 + JITTER) + nugget)
        corner = whitener_of(corner - below @ below.T)
        whitener = np.zeros((held + len(scaled),) * 2)
        whitener[:held, :held] = self._whitener
        whitener[held:, :held] = -corner @ (below @ self._whitener)
        whitener[held:, held:] = corner
        self._whitener = whitener
        self._rows = np.concatenate([self._rows, scaled])

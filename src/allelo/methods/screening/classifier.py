"""The chance that a point succeeds: Gaussian process classification by expectation propagation.

A point fails where a latent function is negative. Elsewhere it may still fail at random, at a rate that is learned, so
that a flaky objective does not put holes in the good region. Equations are those of Rasmussen and Williams (2006).
"""

import numpy as np

from allelo.arrays import Bools, Floats
from allelo.methods.screening.embedding import Embedding
from allelo.methods.screening.kernel import Kernel
from allelo.methods.screening.matrices import squared_lengths, whitener_of
from allelo.methods.screening.normal import log_cdf, pdf

OFFSET = 1  # the prior variance of the latent function's mean
STEP = 0.7  # of the way to its new value that a site moves. All move at once, so full steps may swing


class Classifier:
    """Call `fit` now and then, and `condition` whenever the results change.

    Each result has a site: a normal observation of the latent function that stands in for its success or failure.

    Attributes:
        flakiness: The rate of random failures.
    """

    def __init__(self, embedding: Embedding) -> None:
        self._settings = embedding.settings
        self.kernel = Kernel(embedding, self._settings.success_additive)
        self.flakiness = self._settings.flakiness
        self._rows: Floats = np.empty((0, len(embedding.weights)))
        self._precisions: Floats = np.empty(0)  # of the sites
        self._shifts: Floats = np.empty(0)  # their means times their precisions

    def fit(self, rows: Floats, worked: Bools) -> None:
        """Learn the kernel from embedded points, and whether each succeeded."""

        def pull() -> Floats:  # 5.27
            self.condition(rows, worked)
            return (np.outer(self._alpha, self._alpha) - self._whitener.T @ self._whitener) / 2

        self.kernel.fit(rows, self._settings.success_nugget, pull)

    def condition(self, rows: Floats, worked: Bools) -> None:
        """Take these as the results. One sweep is enough, as sites carry over if the rows begin as they did."""
        signs = np.where(worked, 1.0, -1.0)
        kept = len(self._rows) if np.array_equal(rows[: len(self._rows)], self._rows) else 0
        self._precisions = np.append(self._precisions[:kept], np.ones(len(rows) - kept))
        self._shifts = np.append(self._shifts[:kept], signs[kept:])
        self._rows = rows
        self._scaled = self.kernel.scaled(rows)
        covariance = self.kernel.covariance(self._scaled, self._scaled) + OFFSET
        self._solve(covariance)
        self._match_moments(signs)
        self._solve(covariance)

    def log_chances(self, rows: Floats) -> Floats:
        """That the latent function is positive at each row (3.63). Random failures would lower them all alike."""
        scaled = self.kernel.scaled(rows)
        covariance = self.kernel.covariance(scaled, self._scaled) + OFFSET
        variances = self.kernel.variances(scaled) + OFFSET - squared_lengths(covariance @ self._whitener.T)
        return log_cdf(covariance @ self._alpha / np.sqrt(variances + self.kernel.nugget))

    def _solve(self, covariance: Floats) -> None:
        """Regression on the sites."""
        self._whitener: Floats = whitener_of(covariance + np.diag(self.kernel.nugget + 1 / self._precisions))
        self._alpha: Floats = self._whitener.T @ (self._whitener @ (self._shifts / self._precisions))

    def _match_moments(self, signs: Floats) -> None:
        """Move each site to where it has the same effect on the mean and variance as its result has."""
        # The cavity: what all of the other sites predict (3.56).
        diagonal = squared_lengths(self._whitener.T)
        means = self._shifts / self._precisions - self._alpha / diagonal
        variances = np.maximum(1 / diagonal - 1 / self._precisions, self.kernel.nugget)

        # The cavity times the likelihood of the result (3.58).
        z = np.maximum(signs * means / np.sqrt(variances), -7)  # beyond that, a chance is lost in rounding
        agreeing = np.exp(log_cdf(z))
        excuse = np.where(signs < 0, self.flakiness, 0)
        likelihoods = agreeing + excuse * (1 - agreeing)
        slopes = (1 - excuse) * pdf(z) / likelihoods
        new_means = means + signs * np.sqrt(variances) * slopes
        new_variances = variances * np.clip(1 - slopes * (slopes + z), 1e-3, 1 - 1e-6)  # a site must add precision

        # The sites that would give those (3.59).
        self._precisions += STEP * (1 / new_variances - 1 / variances - self._precisions)
        self._shifts += STEP * (new_means / new_variances - means / variances - self._shifts)
        self._learn_flakiness(float((1 - agreeing / likelihoods).sum()), successes=int((signs > 0).sum()))

    def _learn_flakiness(self, random_failures: float, successes: int) -> None:
        """A step of expectation maximisation."""
        prior, weight = self._settings.flakiness, self._settings.flakiness_weight
        self.flakiness = (random_failures + prior * weight) / (random_failures + successes + weight)

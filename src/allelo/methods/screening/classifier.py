"""The chance that a point succeeds: Gaussian process classification by expectation propagation.

A point fails where a latent function is negative. Elsewhere it may still fail at random, at a rate that is learned, so
that a flaky objective does not put holes in the good region. Equations are those of Rasmussen and Williams (2006).
"""

import numpy as np

from allelo.arrays import Bools, Floats, Ints
from allelo.methods.screening.embedding import Embedding
from allelo.methods.screening.kernel import Kernel
from allelo.methods.screening.matrices import squared_lengths, whitener_of
from allelo.methods.screening.normal import log_cdf, pdf

OFFSET = 1  # the prior variance of the latent function's mean
STEP = 0.7  # of the way to its new value that a site moves. All move at once, so full steps overshoot


class Classifier:
    """Call `fit` now and then, and `condition` after that and whenever there are more results.

    Each result has a site: a normal observation of the latent function that stands in for its success or failure.

    Attributes:
        flakiness: The rate of random failures.
    """

    def __init__(self, embedding: Embedding) -> None:
        self._settings = embedding.settings
        self.kernel = Kernel(embedding, self._settings.success_additive)
        self.flakiness = self._settings.flakiness
        self._precisions: Floats = np.empty(0)  # of the sites
        self._shifts: Floats = np.empty(0)  # their means times their precisions

    def fit(self, rows: Floats, worked: Bools) -> None:
        """Learn the kernel from embedded points, and whether each succeeded."""

        def pull() -> Floats:  # the gradient of the marginal likelihood is that of regression on the sites (5.27)
            self.condition(rows, worked)
            return (np.outer(self._alpha, self._alpha) - self._whitener.T @ self._whitener) / 2

        self.kernel.fit(rows, self._settings.success_nugget, pull)

    def keep(self, results: Ints) -> None:
        """Forget all but these, which are in order. Sites that began afresh would take many updates to settle."""
        results = results[results < len(self._shifts)]
        self._precisions = self._precisions[results]
        self._shifts = self._shifts[results]

    def condition(self, rows: Floats, worked: Bools) -> None:
        """Take these as the results, the new ones last. Each site is updated once, going on from the last call."""
        signs = np.where(worked, 1.0, -1.0)
        new_signs = signs[len(self._shifts) :]
        self._precisions = np.append(self._precisions, np.ones(len(new_signs)))
        self._shifts = np.append(self._shifts, new_signs)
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

        # The cavity times the likelihood of the result (3.58, but a failure may also be random).
        z = np.maximum(signs * means / np.sqrt(variances), -7)  # beyond that, a chance is lost in rounding
        right_sign = np.exp(log_cdf(z))  # the chance that the latent function agrees with the result
        by_luck = np.where(signs < 0, self.flakiness, 0)  # the likelihood if it does not, relative to if it does
        likelihoods = right_sign + by_luck * (1 - right_sign)
        slopes = (1 - by_luck) * pdf(z) / likelihoods
        new_means = means + signs * np.sqrt(variances) * slopes
        new_variances = variances * np.clip(1 - slopes * (slopes + z), 1e-3, 1 - 1e-6)  # a site must add precision

        # The sites that would give those (3.59).
        self._precisions += STEP * (1 / new_variances - 1 / variances - self._precisions)
        self._shifts += STEP * (new_means / new_variances - means / variances - self._shifts)
        self._learn_flakiness(float((1 - right_sign / likelihoods).sum()), successes=int((signs > 0).sum()))

    def _learn_flakiness(self, random_failures: float, successes: int) -> None:
        """A step of expectation maximisation."""
        prior, weight = self._settings.flakiness, self._settings.flakiness_weight
        self.flakiness = (random_failures + prior * weight) / (random_failures + successes + weight)

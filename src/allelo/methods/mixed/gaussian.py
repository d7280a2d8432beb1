"""The normal distribution of CMA-ES. Equation numbers are those of Hansen's tutorial (2016, arXiv:1604.00772)."""

import math

import numpy as np

from allelo.arrays import Floats

MOST_CONDITION = 1e14  # of the covariance matrix: beyond it, the small eigenvalues are rounding error


def rank_weights(size: int) -> Floats:
    """A weight for each rank in a population. The better half's sum to 1, and the worse half's to -1."""
    raw = math.log((size + 1) / 2) - np.log(np.arange(1, size + 1))  # (49)
    return np.asarray(raw / np.where(raw > 0, raw[raw > 0].sum(), -raw[raw < 0].sum()))


class Gaussian:
    """A sample is `mean + sigma * step`, where steps have the covariance `C`. `size` is that of a population."""

    def __init__(self, mean: Floats, sigma: float, size: int) -> None:
        n = max(len(mean), 1)
        weights = rank_weights(size)
        mu_eff = 1 / np.square(weights[weights > 0]).sum()
        mu_eff_minus = 1 / np.square(weights[weights < 0]).sum()
        self.c_sigma = (mu_eff + 2) / (n + mu_eff + 5)  # (55)
        self.d_sigma = 1 + 2 * max(0, math.sqrt((mu_eff - 1) / (n + 1)) - 1) + self.c_sigma  # (55)
        self.c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)  # (56)
        self.c_1 = 2 / ((n + 1.3) ** 2 + mu_eff)
        self.c_mu = min(1 - self.c_1, 2 * (mu_eff - 1.75 + 1 / mu_eff) / ((n + 2) ** 2 + mu_eff))
        negative = min(
            1 + self.c_1 / self.c_mu,  # (50)
            1 + 2 * mu_eff_minus / (mu_eff + 2),  # (51)
            (1 - self.c_1 - self.c_mu) / (n * self.c_mu),  # (52)
        )
        self.weights = np.where(weights > 0, weights, negative * weights)  # (53)
        self.mu_eff = mu_eff
        self.n = n
        self.mean = mean
        self.sigma = sigma
        self.C = np.eye(len(mean))
        self.root = np.eye(len(mean))  # the symmetric square root of C
        self.inverse_root = np.eye(len(mean))
        self.p_sigma = np.zeros(len(mean))
        self.p_c = np.zeros(len(mean))
        self.generation = 0

    @property
    def deviations(self) -> Floats:
        return np.asarray(self.sigma * np.sqrt(self.C.diagonal()))

    def steps(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.standard_normal((count, len(self.mean))) @ self.root

    def shortened(self, steps: Floats) -> Floats:
        """Steps from elsewhere, cut to a length that a sample could have (Hansen 2011, on injecting solutions)."""
        longest = math.sqrt(self.n) + 2 * self.n / (self.n + 2)
        lengths = np.linalg.norm(steps @ self.inverse_root, axis=1, keepdims=True)
        return np.asarray(steps * longest / np.maximum(lengths, longest))

    def update(self, steps: Floats, lowest: Floats, highest: Floats) -> Floats:
        """Learn from a population's steps, best first. Gives the step that the mean is to take.

        That step is kept from `lowest` to `highest`. A steady push against a bound would else blow up the step size.
        """
        n = self.n
        self.generation += 1
        step = np.clip(np.maximum(self.weights, 0) @ steps, lowest, highest)  # (41)

        self.p_sigma *= 1 - self.c_sigma
        self.p_sigma += math.sqrt(self.c_sigma * (2 - self.c_sigma) * self.mu_eff) * step @ self.inverse_root
        length = math.sqrt(self.p_sigma @ self.p_sigma) / (math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2)))
        self.sigma *= math.exp(min(self.c_sigma / self.d_sigma * (length - 1), 1))

        h_sigma = length / math.sqrt(1 - (1 - self.c_sigma) ** (2 * self.generation)) < 1.4 + 2 / (n + 1)
        self.p_c *= 1 - self.c_c
        self.p_c += h_sigma * math.sqrt(self.c_c * (2 - self.c_c) * self.mu_eff) * step  # (45)
        squares = np.square(steps @ self.inverse_root).sum(axis=1) + 1e-12
        weights = self.weights * np.where(self.weights >= 0, 1, n / squares)  # (46)
        lost = (1 - h_sigma) * self.c_c * (2 - self.c_c)
        self.C *= 1 + self.c_1 * lost - self.c_1 - self.c_mu * self.weights.sum()
        self.C += self.c_1 * np.outer(self.p_c, self.p_c) + self.c_mu * (steps.T * weights) @ steps  # (47)

        if self.generation % math.ceil(1 / (2 * n * (self.c_1 + self.c_mu))) == 0:  # C changes slowly
            self._decompose()
        return np.asarray(step)

    def _decompose(self) -> None:
        variances, axes = np.linalg.eigh(self.C)
        lengths = np.sqrt(np.maximum(variances, variances.max(initial=0) / MOST_CONDITION))
        self.root = (axes * lengths) @ axes.T
        self.inverse_root = (axes / lengths) @ axes.T
        self.C = self.root @ self.root

"""Keeps a quadratic model of one run of the evolution strategy, and says how far to trust it."""

import math
import statistics
from collections import deque

import numpy as np

from allelo.arrays import Bools, Codes, Floats, Ints
from allelo.methods.mixed.distribution import Distribution
from allelo.methods.mixed.quadratic import MOST_TERMS, Quadratic, fit, terms_wanted
from allelo.ranking.fitness import INFEASIBLE

LEAST_SHARE = 0.2  # of a population is evaluated, however good the model
REACH = 3  # deviations along each axis, within which the model's peak is sought
ROUNDINGS = 64  # random roundings of the model's peak


class Surrogate:
    def __init__(self, distribution: Distribution) -> None:
        self.distribution = distribution
        self.terms = terms_wanted(len(distribution.numeric), distribution.categorical.freedom)
        self.memory = 2 * max(self.terms, distribution.size)  # of the newest results
        self.x = np.empty((0, len(distribution.numeric)))
        self.cells = np.empty((0, len(distribution.choices)), np.int64)
        self.values = np.empty(0)
        self.model: Quadratic | None = None
        self.unfitted = 0  # results since the last fit
        self.errors: deque[float] = deque([math.inf], distribution.size)  # of the newest predictions

    def predict(self, x: Floats, points: Codes) -> Floats:
        return self.model.predict(x, self._cells(points)) if self.model else np.zeros(len(points))

    def share_to_evaluate(self, predictions: Floats) -> float:
        """Of a population. It is small when the model's errors are small beside the differences that it predicts."""
        ranked = np.sort(predictions)
        spread = float(ranked[len(ranked) * 9 // 10] - ranked[len(ranked) // 2])
        if not spread > 0 or math.inf in self.errors:  # the model knows nothing of failures and limits
            return 1
        return min(max(statistics.median(self.errors) / spread, LEAST_SHARE), 1)

    @staticmethod
    def bias(values: Floats, predictions: Floats) -> float:
        """What to add to other predictions, so that they can be ranked among these values."""
        if not len(values) or not _usable(values)[best := values.argmax()]:
            return 0
        return float(values[best] - predictions[best])

    def add(self, x: Floats, points: Codes, values: Floats) -> None:
        if self.terms > MOST_TERMS:
            return
        usable = _usable(values)
        self.errors.extend(np.where(usable, abs(values - self.predict(x, points)), np.inf).tolist())
        self.x = np.vstack([self.x, x[usable]])[-self.memory :]
        self.cells = np.vstack([self.cells, self._cells(points[usable])])[-self.memory :]
        self.values = np.append(self.values, values[usable])[-self.memory :]
        self.unfitted += int(usable.sum())

    def refit(self) -> bool:
        """Whether there is a new model. A large one is fitted less often, to keep down the time for each point."""
        if self.unfitted <= (self.terms / 60) ** 2:
            return False
        self.unfitted = 0
        self.model = fit(self.x, self.cells, self.values, len(self.distribution.categorical.q))
        return self.model is not None

    def peaks(self, rng: np.random.Generator) -> Codes:
        """Points near the model's highest within reach of the distribution, best first."""
        distribution, gaussian, model = self.distribution, self.distribution.gaussian, self.model
        assert model
        # Newton's step, along axes whose lengths are the distribution's deviations.
        root = gaussian.root * distribution.scales
        curvatures, rotation = np.linalg.eigh(root @ model.hessian @ root.T)
        axes = root.T @ rotation
        slopes = (model.gradient + model.hessian @ (gaussian.mean - model.centre)) @ axes
        curvatures = np.maximum(abs(curvatures), abs(slopes) / REACH)
        curvatures += 1e-12 * curvatures.max(initial=0) or 1
        peak = gaussian.mean + axes @ (slopes / curvatures)

        origin = distribution.x(distribution.mode[None])[0]
        x = _rounded(rng, peak, axes / np.sqrt(curvatures), origin, distribution.spacing)
        points = distribution.points(x, distribution.categorical.sample(rng, len(x)))
        return points[np.argsort(-self.predict(distribution.x(points), points), kind="stable")]

    def _cells(self, points: Codes) -> Ints:
        return self.distribution.codes(points) + self.distribution.categorical.offsets


def _usable(values: Floats) -> Bools:
    """Not those of points that failed or missed a limit."""
    return np.asarray(abs(values) < -INFEASIBLE)


def _rounded(rng: np.random.Generator, peak: Floats, root: Floats, origin: Floats, spacing: Floats) -> Floats:
    """Round and bound one variable after another, and move the rest to make up for it (Babai 1986; Klein 2000).

    `root @ root.T` is the inverse of the model's curvature. The grid has the given spacing and passes through `origin`.
    """
    shifts = np.maximum(spacing / 2, abs(peak - peak.clip(0, 1)))
    order = np.argsort(-shifts / np.linalg.norm(root, axis=1), kind="stable")  # the dearest first
    triangle = np.linalg.qr(root[order].T).R
    x = np.tile(peak[order], (ROUNDINGS, 1))
    jitter = rng.standard_normal(x.shape) * np.linspace(0, 0.4, ROUNDINGS)[:, None]
    for k, i in enumerate(order):
        wanted = x[:, k]
        if spacing[i]:
            wanted = origin[i] + spacing[i] * np.rint((wanted - origin[i]) / spacing[i] + jitter[:, k])
        x += np.outer(wanted.clip(0, 1) - x[:, k], triangle[k] / (triangle[k, k] or 1))
    return x[:, np.argsort(order)]

"""CatCMA with margin (Hamano et al. 2025): a normal distribution for numbers, beside frequencies for choices."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from allelo.arrays import Codes, Floats, Ints
from allelo.methods.mixed.categorical import Categorical
from allelo.methods.mixed.gaussian import Gaussian, rank_weights
from allelo.methods.mixed.scales import numeric_variables, spacing
from allelo.space import Space

UNCHANGED = 0.73  # the share of samples that keep all listed variables at their modes, once these have settled


class Samples(NamedTuple):
    steps: Floats  # of the normal distribution, before any rounding or repair
    points: Codes


class Distribution:
    """Points with all of their variables drawn at once.

    Args:
        space: The space.
        start: The point that the numbers start around.
        sigma: Their first deviation, as a share of each range.
        size: That of a population.
        local: Whether to keep the choices of `start`, and vary only the numbers that exist in it.
    """

    def __init__(self, space: Space, start: Codes, sigma: float, size: int, local: bool = False) -> None:
        self.space = space
        self.size = size
        numeric = numeric_variables(space)
        self.numeric = np.flatnonzero(numeric & space.active(start[None])[0] if local else numeric)
        self.choices = np.flatnonzero(~numeric & (space.sizes > 1) & (not local))
        margin = 1 - UNCHANGED ** (1 / max(int((space.sizes > 1).sum()), 1))
        self.deviations_to_a_neighbour = -2 * NormalDist().inv_cdf(margin / 2)
        self.template = space.positions(start[None])[0]
        self.gaussian = Gaussian(self.template[self.numeric], sigma, size)
        self.categorical = Categorical(space.sizes[self.choices], margin)
        self.weights = rank_weights(size)[: size // 2]
        self._stretch()

    def sample(self, rng: np.random.Generator, count: int) -> Samples:
        steps = self.gaussian.steps(rng, count)
        x = self.gaussian.mean + self.scales * steps
        return Samples(steps, self.points(x, self.categorical.sample(rng, count)))

    def points(self, x: Floats, codes: Ints) -> Codes:
        """The nearest points to some numeric positions, with these choices."""
        positions = np.tile(self.template, (len(x), 1))
        positions[:, self.numeric] = x
        positions[:, self.choices] = codes
        return self.space.at(positions)

    def x(self, points: Codes) -> Floats:
        return self.space.positions(points)[:, self.numeric]

    def codes(self, points: Codes) -> Ints:
        return points[:, self.choices].astype(np.int64)

    def steps_to(self, points: Codes, otherwise: Floats) -> Floats:
        """The steps that lead to some points. For a variable that does not exist there, that of `otherwise`."""
        steps = (self.x(points) - self.gaussian.mean) / self.scales
        return self.gaussian.shortened(np.where(self.space.active(points)[:, self.numeric], steps, otherwise))

    def update(self, ranked: Samples) -> None:
        """Learn from a population, best first."""
        self.categorical.update(self.codes(ranked.points[: len(self.weights)]), self.weights)
        if len(self.numeric):
            mean = self.gaussian.mean
            step = self.gaussian.update(ranked.steps, -mean / self.scales, (1 - mean) / self.scales)
            self.gaussian.mean = np.clip(mean + self.scales * step, 0, 1)  # (42)
        self._stretch()

    def _stretch(self) -> None:
        """Keep the margin: stretch the steps of each integer that would too seldom reach a neighbouring value."""
        self.mode: Codes = self.points(self.gaussian.mean[None], self.categorical.mode[None])[0]
        self.spacing = spacing(self.space, self.mode)[self.numeric]
        least = self.spacing / self.deviations_to_a_neighbour
        self.scales = self.gaussian.sigma * np.maximum(least / self.gaussian.deviations, 1)

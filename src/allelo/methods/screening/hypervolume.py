"""The expected gain in hypervolume: the volume that a new point dominates and the front does not.

The region that the front does not dominate is cut into boxes. With independent objectives, the expected volume that a
point takes of a box is a product of expected lengths, one for each objective (Yang et al. 2019).
"""

import numpy as np

from allelo.arrays import Floats, Ints
from allelo.methods.screening.normal import log_excess
from allelo.methods.screening.settings import Settings
from allelo.methods.screening.surrogate import Surrogate
from allelo.methods.warps import standard

EXTRA_LEVELS = 6  # besides those of the front, to follow the bend of a warp


class Axis:
    """One objective, cut at the levels where a box may begin or end. The level after the last is infinity."""

    def __init__(self, surrogate: Surrogate, front: Floats, settings: Settings) -> None:
        low = min(front.min(), np.sort(surrogate.warped)[int(settings.reference * len(surrogate.warped))])
        reference = low - settings.margin * (front.max() - low or 1)
        grid = np.linspace(reference, front.max(), EXTRA_LEVELS, endpoint=False)
        self.levels = np.unique(np.concatenate([grid, front]))
        edges = np.append(self.levels, self.levels[-1] + 1)
        self._slopes = np.diff(standard(surrogate.unwarp(edges))) / np.diff(edges)

    def lengths(self, means: Floats, deviations: Floats) -> Floats:
        """For each level and point, how far the point is expected to pass the level, with the warp undone."""
        lengths = np.zeros((len(self.levels) + 1, len(means)))
        lengths[:-1] = deviations * np.exp(log_excess((means - self.levels[:, None]) / deviations))
        between = (lengths[:-1] - lengths[1:]) * self._slopes[:, None]
        lengths[:-1] = between[::-1].cumsum(axis=0)[::-1]
        return lengths


class HypervolumeGain:
    def __init__(self, surrogates: list[Surrogate], front: Floats, settings: Settings) -> None:
        """`front` has a row for each of its points, on the warped scales."""
        self._axes = [Axis(each, column, settings) for each, column in zip(surrogates, front.T, strict=True)]
        corners = [np.searchsorted(axis.levels, column) for axis, column in zip(self._axes, front.T, strict=True)]
        ends = np.array([len(axis.levels) for axis in self._axes])
        self._lower, self._upper = free_boxes(np.transpose(corners), ends, settings.most_boxes)

    def log_expected(self, predictions: list[tuple[Floats, Floats]]) -> Floats:
        """From each objective's means and deviations, in a unit that no objective's unit changes."""
        volumes = np.ones(1)
        for k, axis in enumerate(self._axes):
            lengths = axis.lengths(*predictions[k])
            volumes = volumes * (lengths[self._lower[:, k]] - lengths[self._upper[:, k]])
        return np.asarray(np.log(np.maximum(volumes.sum(axis=0), 1e-300)))


def free_boxes(corners: Ints, ends: Ints, most: int) -> tuple[Ints, Ints]:
    """The lower and upper corners of disjoint boxes that fill what no corner dominates, from 0 to `ends`.

    If they are more than `most`, the smallest are left out.
    """
    lower = np.zeros((1, len(ends)), np.int64)
    upper = ends[None]
    axis = np.eye(len(ends), dtype=bool)[:, None]
    earlier = np.tri(len(ends), k=-1, dtype=bool)[:, None]
    for corner in corners[np.argsort(-corners[:, 0], kind="stable")]:
        # A box that the corner reaches into leaves a piece for each axis: past the corner there, and on no earlier one.
        hit = (lower < corner).all(axis=1)
        lower_pieces = np.where(axis, corner, lower[hit])
        upper_pieces = np.where(earlier, np.minimum(upper[hit], corner), upper[hit])
        solid = (lower_pieces < upper_pieces).all(axis=2)
        lower = np.concatenate([lower[~hit], lower_pieces[solid]])
        upper = np.concatenate([upper[~hit], upper_pieces[solid]])
        if len(lower) > most:
            largest = np.argsort(-np.log(upper - lower).sum(axis=1), kind="stable")[:most]
            lower = lower[largest]
            upper = upper[largest]
    return lower, upper

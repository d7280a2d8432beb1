"""The model of one outcome: a Gaussian process behind the warp that predicts best."""

import numpy as np

from allelo.arrays import Floats
from allelo.methods import warps
from allelo.methods.screening.embedding import Embedding
from allelo.methods.screening.gaussian_process import GaussianProcess
from allelo.methods.screening.normal import log_cdf

FEWEST = 8  # results that can tell warps apart


class Surrogate:
    """Its predictions are on the warped scale.

    Attributes:
        raw, warped: The values of the results, before and after the warp.
    """

    def __init__(self, embedding: Embedding, is_limit: bool = False) -> None:
        self._is_limit = is_limit
        self._settings = embedding.settings
        self._nugget = self._settings.fine_nugget if embedding.is_long.any() else self._settings.nugget
        self._processes = {warp: GaussianProcess(embedding) for warp in warps.WARPS}
        self._warp = warps.WARPS[0]

    @property
    def process(self) -> GaussianProcess:
        return self._processes[self._warp]

    def fit(self, rows: Floats, values: Floats, noisy: bool) -> None:
        """Fit a process for each warp, and keep the one that best tells the good results from the bad."""
        settings = self._settings
        values = self._tamed(values)
        errors = {}
        for warp in warps.WARPS if len(values) >= FEWEST else warps.WARPS[:1]:
            process = self._processes[warp]
            warped = warp(values)
            process.fit(rows, warped, settings.noisy_nugget if noisy else self._nugget)
            handicap = 1 if warp is warps.ranked else settings.handicap
            errors[warp] = handicap * _brier_score(process, warped, settings.quantiles)
        self._warp = min(errors, key=errors.__getitem__)

    def condition(self, rows: Floats, values: Floats) -> None:
        self.raw = self._tamed(values)
        self.warped = self._warp(self.raw)
        self.process.condition(rows, self.warped)

    def expect(self, rows: Floats) -> Floats:
        """Suppose that some points give what is predicted, but no record. That steers the next point away."""
        expected = np.minimum(self.process.predict(rows)[0], self.warped.max())
        self.process.expect(rows, expected)
        return np.asarray(expected)

    def unwarp(self, warped: Floats) -> Floats:
        """Exact at the results, and linear between them. Past the ends, it goes on as over the nearest third."""
        order = np.argsort(self.raw)
        return _broken_line(warped, self.warped[order], self.raw[order])

    def zero(self) -> float:
        """Where a slack of 0 lies after the warp. If no result is on its far side, it is at most a deviation away."""
        order = np.argsort(self.raw)
        misses = self.raw[self.raw < 0]
        bound = misses.max() / 2 if len(misses) and (self.raw == 0).any() else 0.0  # results at 0 are well inside
        if not len(misses) and self.raw.min() == 0:
            return float(self.warped.min() - 1)
        warped = _broken_line(np.array([bound]), self.raw[order], self.warped[order])[0]
        return float(np.clip(warped, self.warped.min() - 1, self.warped.max() + 1))

    def _tamed(self, values: Floats) -> Floats:
        """Infinities and penalties move to just past the other values, where they leave the scale alone."""
        if self._is_limit:
            return warps.finite(np.append(values, 0))[:-1]  # past 0 too, so that a miss stays a miss
        return warps.finite(np.where(warps.penalties(values), -np.inf, values))


def _brier_score(process: GaussianProcess, values: Floats, quantiles: tuple[float, ...]) -> float:
    """The squared errors of the chances that each result, left out, passes each quantile. So warps can be compared."""
    cuts = np.quantile(values, quantiles, method="midpoint")[:, None]
    errors, deviations = process.left_out()
    chances = np.exp(log_cdf((values - errors - cuts) / deviations))
    return float(np.square(chances - (values > cuts)).sum().round(6))


def _broken_line(x: Floats, xs: Floats, ys: Floats) -> Floats:
    """Interpolate between sorted knots, and extrapolate."""
    inside = np.interp(x, xs, ys)
    if xs[0] == xs[-1]:
        return np.asarray(inside + x - xs[0])
    third = len(xs) // 3
    low = max(third, int(np.searchsorted(xs, xs[0], "right")))
    high = min(len(xs) - 1 - third, int(np.searchsorted(xs, xs[-1])) - 1)
    below = np.minimum(x - xs[0], 0) * (ys[low] - ys[0]) / (xs[low] - xs[0])
    above = np.maximum(x - xs[-1], 0) * (ys[-1] - ys[high]) / (xs[-1] - xs[high])
    return np.asarray(inside + below + above)

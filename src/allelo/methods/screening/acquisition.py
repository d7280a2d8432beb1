"""What evaluating a point is worth: its expected improvement, times its chances to succeed and to meet each limit."""

import numpy as np

from allelo.arrays import Codes, Floats
from allelo.methods.screening.hypervolume import HypervolumeGain
from allelo.methods.screening.models import Models
from allelo.methods.screening.normal import log_cdf, log_excess
from allelo.methods.screening.surrogate import Surrogate
from allelo.ranking.front import feasible, feasible_front

BARRIER = 1e9  # outweighs any difference in worth


class Acquisition:
    """Call it for the logarithm of each point's worth. While no result meets the limits, objectives do not count.

    Attributes:
        standing: The gains and slacks of each successful result, on the warped scales. Under noise they are smoothed.
    """

    def __init__(self, models: Models, pending: Codes) -> None:
        context = models.context
        self._models = models
        self._pending = models.embedding(pending)
        self._boldness = 1 + models.settings.boldness / np.sqrt(len(models.rows))
        self._objectives = models.surrogates[: context.objectives]
        self._limits = models.surrogates[context.objectives :]
        bounds = [limit.zero() for limit in self._limits]
        origins = [0.0] * context.objectives + bounds
        values = [each.process.fitted if context.noisy else each.warped for each in models.surrogates]
        self.standing: Floats = np.transpose(values) - origins

        scores = self.standing
        failed = np.delete(models.rows, models.succeeded, axis=0)
        if len(failed) + len(pending):  # no doubt is left at a failure, or it would draw the search for ever
            rows = np.concatenate([failed, self._pending])
            expected = np.transpose([each.expect(rows) for each in models.surrogates]) - origins
            scores = np.concatenate([scores, expected[len(failed) :]])
        self._targets = _targets(bounds, scores[:, context.objectives :], models.settings.stages)
        self._misses_often = feasible(scores, context.objectives).mean() < models.settings.caution
        self._front = scores[feasible_front(scores, context.objectives), : context.objectives]
        if len(self._front) and context.objectives > 1:
            self._hypervolume = HypervolumeGain(self._objectives, self._front, models.settings)

    def __call__(self, points: Codes) -> Floats:
        rows = self._models.embedding(points)
        worth = self._log_improvement(rows) if len(self._front) else np.zeros(len(rows))
        if self._misses_often:
            worth = np.logaddexp(worth, np.log(self._models.settings.consolation))
        boldness = 1 if len(self._front) else self._boldness  # until the limits are met, they are the objective
        for limit, targets in zip(self._limits, self._targets, strict=True):
            means, deviations = self._predict(limit, rows, boldness)
            worth += np.logaddexp.reduce(log_cdf((means - targets[:, None]) / deviations))
        if success := self._models.success:
            log_chances = success.log_chances(rows)
            worth += log_chances + BARRIER * np.minimum(log_chances - np.log(self._models.settings.least_chance), 0)
        if len(self._pending):
            worth -= BARRIER * self._crowding(rows)
        return worth

    def _predict(self, surrogate: Surrogate, rows: Floats, boldness: float = 1) -> tuple[Floats, Floats]:
        """The means and deviations of true values. Without noise, the nugget is a part of each: luck that lasts."""
        process = surrogate.process
        means, deviations = process.predict(rows)
        luck = 0 if self._models.context.noisy else process.kernel.nugget * process.variance
        return means, np.sqrt((boldness * deviations) ** 2 + luck)

    def _crowding(self, rows: Floats) -> Floats:
        """From 0 at the spacing to 1 on a point that is out. A model that is sure would fill a batch with one point."""
        nearest = self._models.embedding.squared_distances(rows, self._pending).min(axis=1)
        return np.asarray(np.maximum(1 - nearest / self._models.settings.spacing**2, 0))

    def _log_improvement(self, rows: Floats) -> Floats:
        predictions = [self._predict(each, rows, self._boldness) for each in self._objectives]
        if len(predictions) > 1:
            return self._hypervolume.log_expected(predictions)
        means, deviations = predictions[0]
        return np.asarray(np.log(deviations) + log_excess((means - self._front[0, 0]) / deviations))


def _targets(bounds: list[float], slacks: Floats, stages: int) -> list[Floats]:
    """For each limit, the values that a point should pass: its bound, and stages on the way there if none meets it.

    The stages start from the result that comes closest. The sum of the chances to pass them is proportional to the
    expected fall in its miss. The chance to meet a distant limit outright would be a poor guide: it is highest where
    the model knows least, which may be where points fail.
    """
    misses = np.maximum(-slacks, 0)
    closest = misses[misses.sum(axis=1).argmin()]
    return [np.unique(bound - miss * np.arange(stages) / stages) for bound, miss in zip(bounds, closest, strict=True)]

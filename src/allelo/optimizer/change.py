"""Notices that the objective is no longer the one that gave a journal's stored results."""

import numpy as np

from allelo.arrays import Codes, Floats
from allelo.optimizer.repeats import WITNESSES
from allelo.ranking.averages import mean, spread
from allelo.trials.log import Log, differ

SHIFT = 10  # standard deviations between the old and the fresh mean of a noisy point


class ChangeWatch:
    """It compares fresh repeats with the results that were there when the run was resumed."""

    def __init__(self, log: Log, last_old_step: int) -> None:
        self.log = log
        self.last_old_step = last_old_step  # in the journal
        self.contradicted = False  # some stored value differs from a fresh one, for whichever cause
        self._old_calls = log.calls if last_old_step else 0
        self._was_noisy = log.noisy
        self._stale: dict[bytes, int] = {}  # by point, the old results that agreeing fresh ones contradict

    def is_shown_by(self, point: Codes, out_of_calls: bool) -> bool:
        """One stale value may be an outlier, so it takes two, unless no call is left to find a second."""
        if not (self._old_calls and self.log.noisy):
            return False
        archive, rows = self.log.archive, self.log.rows_of(point)
        rows = rows[np.isfinite(archive.values[rows]) & (archive.numbers[rows] > 0)]
        is_old = archive.numbers[rows] <= self._old_calls
        old, fresh = self.log.scores(rows[is_old]), self.log.scores(rows[~is_old])
        if not (len(old) and len(fresh)):
            return False
        if self._was_noisy:
            return _has_shifted(old, fresh)
        self.contradicted |= differ(old[0], fresh[0])
        if len(fresh) >= WITNESSES and differ(old[0], fresh[0]) and not any(differ(each, fresh[0]) for each in fresh):
            self._stale[point.tobytes()] = len(old)
        return sum(self._stale.values()) >= 2 - out_of_calls and not self._has_few_values()

    def _has_few_values(self) -> bool:
        """Then noisy calls often agree by chance, as those that give 0 or 1 do."""
        values = self.log.archive.values[self.log.archive.rows()]
        return len(np.unique(values[np.isfinite(values)])) <= WITNESSES + 1 < len(values) / 3


def _has_shifted(old: Floats, fresh: Floats) -> bool:
    if min(len(old), len(fresh)) <= WITNESSES:
        return False
    noise = np.maximum(spread(old), spread(fresh))
    return bool(noise.any() and (abs(mean(old) - mean(fresh)) > SHIFT * noise + 1e-9 * abs(mean(old))).any())

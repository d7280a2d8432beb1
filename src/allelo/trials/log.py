"""The results of a run, in memory. The journal has the same on disk."""

import math
from typing import Any, NamedTuple

import numpy as np

from allelo.arrays import Bools, Codes, Floats, Ints, distinct_rows
from allelo.ranking.fitness import Fitness
from allelo.ranking.front import Front
from allelo.ranking.goal import Goal
from allelo.space import Space
from allelo.trials import archive
from allelo.trials.measurement import Measurement
from allelo.trials.plain_index import PlainIndex
lazy from allelo.trials import compiled  # Numba is slow to import, and a look at a journal needs none

ROUNDING = 1e-9  # a relative difference that is no sign of noise
SHORT_RESULTS, SHORT_BYTES = 1000, 2**17  # up to so many, plain Python is quick enough and saves compiling

# Why a point is evaluated again: to see if it gives the same, to compare it with rivals, or to measure the winner.
CHECK, PLAYOFF, FINAL = "check", "playoff", "final"


class Repeat(NamedTuple):
    serial: int  # its place among all results
    scores: Floats
    measurement: Measurement


class Verdict(NamedTuple):
    """The winner of a playoff. Its final repeats had no part in choosing it, so their mean is unbiased."""

    point: Codes
    repeats: list[Repeat]


class Log:
    def __init__(self, space: Space, goal: Goal, cache: bool, may_compile: bool = True) -> None:
        self.space, self.goal = space, goal
        self.archive = archive.new_archive(len(space), space.dtype, cache)
        self.tally = self.archive.tally[0]
        self.calls = 0  # a copy from the tally, which is slow to read from Python
        self.best = -math.inf  # the same
        self.fitness = Fitness(len(goal.objectives), len(goal.columns)) if len(goal.columns) > 1 else None
        self.front = Front(len(goal.objectives), self.archive.points[0])  # kept if there is more than one score
        self.out: dict[bytes, Codes] = {}  # points that are being evaluated, if there is a cache
        self.repeats: dict[bytes, list[Repeat]] = {}  # by point
        self.raced: dict[bytes, None] = {}  # the points that have been in a playoff, in order
        self.verdict: Verdict | None = None
        self.noisy = False
        self.watches_noise = cache
        self.forbidden = 0  # results that were left out because they break a constraint
        self.outside = 0  # and because they have a value that the space no longer has
        self.last_error: str | None = None
        self.interpreted = True  # it runs no compiled code yet, and so does not use the archive's index
        self._unindexed = self.archive._replace(newest=self.archive.newest[:0])
        self._plain_index = PlainIndex()
        short = min(SHORT_RESULTS, SHORT_BYTES // self.archive.points[0].nbytes)
        self._interpreted_until = short if may_compile else math.inf
        self._scores = np.empty((len(self.archive.values), len(goal.columns) if self.fitness else 0))  # by row
        self._measurements: dict[int, Measurement] = {}  # by row, where they say more than the value
        self._best_measurement = Measurement({})
        self._finalist: Verdict | None = None

    @property
    def stored(self) -> int:
        """Results so far, counting those that were known."""
        return int(self.tally["stored"])

    def add_values(self, points: Codes, values: Floats, called: bool = True) -> None:
        """The quick way in, where each point's one gain is all there is to keep."""
        if self.interpreted and self.stored + len(values) <= self._interpreted_until:
            self.calls, self.best = archive.add_rows(self._unindexed, points, values, called)
        else:
            self.switch_to_kernels()
            self.calls, self.best = compiled.add_rows(self.archive, np.ascontiguousarray(points), values, called)

    def switch_to_kernels(self) -> None:
        """Switch to compiled code, which looks points up by their hash."""
        if self.interpreted and len(self.archive.newest):
            compiled.index_all(self.archive, max(self.stored - len(self._scores), 0), self.stored)
        self.interpreted = False

    def add(self, point: Codes, measurement: Measurement, called: bool = True, purpose: str | None = None) -> Floats:
        """Keep a result, and give its scores."""
        serial = self.stored
        scores, value = self.add_outcomes(point, measurement)
        self.add_values(point[None], np.array([value]), called)
        if purpose:
            self._add_repeat(point, Repeat(serial, np.array(scores), measurement), purpose)
        return np.array(scores)

    def add_outcomes(self, point: Codes, measurement: Measurement) -> tuple[list[float], float]:
        """Keep what the archive has no room for. It gives the scores, and the value that the archive must get next."""
        scores = self.goal.scores(measurement.outcomes)
        value = self.fitness(scores) if self.fitness else scores[0]
        if value > self.best:
            self.best = value
            self._best_measurement = measurement
        if not value > -math.inf:
            cause = f"the value was {'NaN' if math.isnan(value) else -self.goal.sign() * math.inf}"
            self.last_error = measurement.error or cause
        row = self.stored % len(self._scores)
        if self.goal.named:
            self._measurements[row] = measurement
        if self.fitness:
            self._scores[row] = scores
            gains, slacks = scores[: self.fitness.objectives], scores[self.fitness.objectives :]
            if min(gains) > -math.inf and not (slacks and min(slacks) < 0):
                self.front.add(point, gains, measurement)
        return scores, value

    def learn(self, point: Codes, measurement: Measurement, called: bool, purpose: str | None = None) -> Floats:
        """Keep a result that may be of a point seen before. If the two differ, the values are noisy."""
        earlier = self.find(point[None]) if self.watches_noise and not self.noisy else [-1]
        before = self.scores(np.array(earlier))[0] if earlier[0] >= 0 else None
        scores = self.add(point, measurement, called, purpose)
        self.noisy = self.noisy or (before is not None and differ(scores, before))
        return scores

    def leave_out(self, called: bool) -> None:
        """For a result whose point breaks a constraint, and so can never be the answer."""
        self.forbidden += 1
        self.count(called)

    def count(self, calls: int) -> None:
        """Charge the budget for calls whose results are of no use."""
        self.tally["calls"] += calls
        self.calls += calls

    @property
    def newest_value(self) -> float:
        return float(self.archive.values[(self.stored - 1) % len(self._scores)])

    def newest_values(self, count: int) -> Floats:
        end = self.stored % len(self._scores)
        return self.archive.values[slice(end - count, end) if count <= end else self.archive.rows(self.stored - count)]

    def scores(self, rows: Ints) -> Floats:
        return self._scores[rows] if self.fitness else self.archive.values[rows, None]

    def measurement(self, row: int) -> Measurement:
        return self._measurements[row] if self.goal.named else self._bare(self.archive.values[row])

    def champion(self) -> tuple[Codes, Measurement]:
        """The point with the highest single value."""
        return self.archive.champion(), self._best_measurement if self.goal.named else self._bare(self.best)

    def leader(self, point: Codes) -> Measurement:
        """What is left of one of the best points, after its results have left the ring."""
        champion, measurement = self.champion()
        if (point == champion).all():
            return measurement
        return self._bare(self.archive.leader_values[(self.archive.leaders == point).all(axis=1)].max())

    def find(self, points: Codes) -> Ints:
        """For each point, the row that `archive.find` gives."""
        if len(self.archive.newest) and not self.interpreted:
            return np.asarray(compiled.find_rows(self.archive, np.ascontiguousarray(points)))
        return self._plain_index.find(self.archive, points)

    def is_new(self, points: Codes) -> Bools:
        """Neither evaluated nor out."""
        new = self.find(points) < 0
        if self.out:
            new &= np.array([point.tobytes() not in self.out for point in points], bool)
        return new

    def reweigh(self, weights: Floats) -> None:
        """From now on, and for all results that are held, the value is this weighted sum of the scores."""
        assert self.fitness
        self.fitness.weights = [float(weight) for weight in weights]
        rows = self.archive.rows()
        with np.errstate(over="ignore", invalid="ignore"):
            self.archive.values[rows] = (self._scores[rows] * self.fitness.weights).sum(axis=1)
        self.best = self.archive.rank_again()
        if self.best > -math.inf:
            self._best_measurement = self._measurements[self.archive.champion_serial() % len(self._scores)]

    def failed_points(self) -> Codes:
        """Those that gave only NaN, and so are worth another try. The worst infinity is the objective's verdict."""
        rows = self.archive.rows()
        first, groups = distinct_rows(self.archive.points[rows])
        successes = np.bincount(groups, ~np.isnan(self.archive.values[rows]))
        return np.asarray(self.archive.points[rows[first[successes == 0]]])

    def rows_of(self, point: Codes, until: int | None = None) -> Ints:
        """All of a point's results that are still held, oldest first."""
        rows = self.archive.rows(until=until)
        return np.asarray(rows[(self.archive.points[rows] == point).all(axis=1)])

    def __getstate__(self) -> dict[str, Any]:
        """A copy can be read, but not added to."""
        trimmed = self.archive.trimmed()
        return vars(self) | {
            "archive": trimmed,
            "_unindexed": None,
            "_plain_index": PlainIndex(),
            "_scores": self._scores[: len(trimmed.values)],
            "tally": self.tally.copy(),
        }

    def _bare(self, value: float) -> Measurement:
        return Measurement({self.goal.objectives[0]: self.goal.sign() * float(value)})

    def _add_repeat(self, point: Codes, repeat: Repeat, purpose: str) -> None:
        self.repeats.setdefault(point.tobytes(), []).append(repeat)
        if purpose == PLAYOFF:
            self.raced[point.tobytes()] = None
            self._finalist = None
        if purpose == FINAL and np.isfinite(repeat.scores).all():
            if self._finalist is None or (self._finalist.point != point).any():
                self._finalist = Verdict(point, [])
            self._finalist.repeats.append(repeat)
            if len(self._finalist.repeats) > 1:
                self.verdict = self._finalist


def differ(scores: Floats, others: Floats) -> bool:
    """Whether two results of one point are further apart than rounding explains. A failure differs from nothing."""
    pairs = zip(scores.tolist(), others.tolist(), strict=True)
    return any(math.isfinite(a - b) and not math.isclose(a, b, rel_tol=ROUNDING) for a, b in pairs)


def failed(scores: Floats) -> bool:
    """NaN is a failure, and so is the worst value there is."""
    return not scores[0] > -math.inf

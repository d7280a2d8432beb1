"""Coordinate search: one variable at a time, with parabolic steps along numbers, and restarts near the best point."""

import itertools
from collections import deque
from collections.abc import Generator, Iterator

import numpy as np

from allelo.arrays import Codes
from allelo.methods.method import Context
from allelo.methods.mixed.scales import PRECISION, numeric_variables, spacing
from allelo.methods.moves import kicked, values_to_try, varied
from allelo.methods.waiting import to_their_end
from allelo.work.batch import evaluate
from allelo.work.work import Job, Work

FIRST_STEP = 0.2  # of a range
JUMP = 0.1  # of a range: the deviation of a short jump out of a local optimum
MOST_CHOICES = 8  # tried for one variable in a pass
LONGEST_REST = 8  # passes between the tries of a variable that never gains
LONGEST_JOB = 8  # in rounds of evaluations
PATIENCE = 4  # passes over which a climb's progress is judged
KICKS = 0.2  # the share of climbs that start by redrawing some of the best point's variables


class CoordinateSearch:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.spent = 0.0

    def jobs(self) -> Iterator[Job | None]:
        """None means that results must come in first."""
        context = self.context
        polished = -np.inf  # the best value that a climb has ended at
        while True:
            if context.best > polished or (context.best > -np.inf and context.rng.random() > KICKS):
                climb = CoordinateClimb(self, context.archive.champion(), context.best)
            else:
                climb = CoordinateClimb(self, kicked(context), -np.inf)
                yield from to_their_end(context, [climb.start()], LONGEST_JOB)
            yield from climb.jobs()
            polished = max(polished, climb.value)


class CoordinateClimb:
    def __init__(self, search: CoordinateSearch, point: Codes, value: float) -> None:
        self.search = search
        self.context = search.context
        self.space = search.context.space
        self.point = point
        self.value = value
        self.numeric = numeric_variables(self.space)
        self.steps = self.context.rng.uniform(0.5, 1.5, len(point)) * FIRST_STEP  # signed, along each number
        self.steps *= self.context.rng.choice([-1, 1], len(point))
        self.failures = np.zeros(len(point), np.int64)  # in a row, at the shortest step that there is

    def jobs(self) -> Iterator[Job | None]:
        """Passes over the variables, until the climb stalls or is too slow to catch up with the best point."""
        free = self.numeric | (self.space.sizes > 1)
        values = deque([self.value], PATIENCE + 1)
        for turn in itertools.count():
            rest = 2 ** np.clip(self.failures - 1, 0, LONGEST_REST.bit_length() - 1)
            due = free & (turn % rest == 0) & self.space.active(self.point[None])[0] & (abs(self.steps) > PRECISION)
            order = self.context.rng.permutation(np.flatnonzero(due)).tolist()
            yield from to_their_end(self.context, map(self._improve, order), LONGEST_JOB)
            values.append(self.value)
            self.context.updated(self.context.model)
            if len(values) > PATIENCE and not self.context.catches_up(self.value, 2 * (self.value - values[0])):
                return

    def start(self) -> Job:
        yield from self._try(self.point[None].copy())

    def _improve(self, i: int) -> Job:
        base, before = self.point, self.value
        best, value = yield from (self._along(i) if self.numeric[i] else self._among(i))
        if value > before and self.point[i] == base[i]:  # a job beside this one has moved on, so join the two gains
            yield from self._try(np.where(best != base, best, self.point)[None])

    def _among(self, i: int) -> Generator[Work, None, tuple[Codes, float]]:
        """Try a variable's other choices."""
        before = self.value
        choices = values_to_try(self.context, i, int(self.point[i]))[:MOST_CHOICES]
        point = self.context.redraw_inactive(self.point)
        best, value = yield from self._try(varied(point, i, choices))
        self.failures[i] = 0 if value > before else self.failures[i] + 1
        return best, value

    def _along(self, i: int) -> Generator[Work, None, tuple[Codes, float]]:
        """Take two steps along a number, then one to the top of the parabola. If none gains, jump."""
        rng, base = self.context.rng, self.point
        position = self.space.positions(base[None])
        origin = float(position[0, i])
        shortest = 0 if self.space.continuous[i] else float(spacing(self.space, base)[i])
        step = float(np.copysign(max(abs(self.steps[i]), shortest), self.steps[i]))
        points, values = {origin: base}, {origin: self.value}  # by position on the line

        def gains(t: float) -> Generator[Work, None, bool]:
            position[0, i] = t
            point = base[None].copy()
            point[0, i] = self.space.at(position)[0, i]
            t = float(self.space.positions(point)[0, i])  # as it was rounded
            if t not in values:
                points[t], values[t] = yield from self._try(point)
            return values[t] > values[origin]

        onwards = yield from gains(origin + step)
        yield from gains(origin + (2.5 * step if onwards else -step))
        if len(values) == 2:  # at a bound
            yield from gains(sum(values) / 2)
        if len(values) == 3 and (top := _top_of_parabola(values)) is not None:
            yield from gains(min(max(top, origin - 8 * abs(step)), origin + 8 * abs(step)))

        move = max(values, key=values.__getitem__) - origin
        self.steps[i] = np.copysign(max(abs(move) / 2, abs(step) / 8), move) if move else -step / 4
        self.failures[i] = 0 if move or abs(step) > shortest else self.failures[i] + 1
        if not move and self.failures[i] != 1:
            far = rng.random() if rng.random() < 0.5 else rng.normal(origin, JUMP)
            if (yield from gains(far)):
                self.steps[i] = (far - origin) / 8
                self.failures[i] = 0
        best = max(values, key=values.__getitem__)
        return points[best], values[best]

    def _try(self, points: Codes) -> Generator[Work, None, tuple[Codes, float]]:
        """The best of some points, and its value. The climb moves there if that is no worse."""
        self.search.spent += max(int(self.context.is_new(points).sum()), 0.1)  # known points must not keep the turn
        points, values = yield from evaluate(points)
        best, value = points[values.argmax()], float(values.max())
        if value >= self.value:
            self.point = best
            self.value = value
        return best, value


def _top_of_parabola(values: dict[float, float]) -> float | None:
    """Where the parabola through three points is highest, if it has a top."""
    (a, fa), (b, fb), (c, fc) = sorted(values.items())
    slope = (fb - fa) / (b - a)
    curvature = ((fc - fb) / (c - b) - slope) / (c - a)
    return (a + b - slope / curvature) / 2 if -np.inf < curvature < 0 else None

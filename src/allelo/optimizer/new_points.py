"""Finds a new, allowed point when the method proposes none, or finds that none is left."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from allelo.arrays import Codes
from allelo.methods.method import Context

MOST_LISTED = 2**24  # points in a space that is walked from end to end
TRIES = 20_000  # random points in a row that must fail
CHUNK = 50


class NewPoints:
    def __init__(self, context: Context) -> None:
        self.context, self.space = context, context.space
        self.can_list = self.space.discrete and np.log2(self.space.sizes).sum() <= math.log2(MOST_LISTED) + 1e-9
        self.is_late: Callable[[], bool] = lambda: False  # a walk can take minutes, so it watches the run's clock
        self._walk: Iterator[Codes] | None = None
        self._found: Codes = np.empty((0, len(self.space)), self.space.dtype)  # by the walk, and not yet handed out

    def find(self, must_be_new: bool) -> Codes | None:
        """Random tries come first, unless the whole space is no more points than they are."""
        if self._walk is None and not (self.can_list and self.space.sizes.prod() <= TRIES):
            for points in self._random_points():
                if len(usable := self._usable(points, must_be_new)):
                    return np.array(usable[0])
        if not self.can_list:
            return None
        if self._walk is None or not must_be_new:
            self._walk = self._every_point()
        while True:
            while len(self._found):
                first, self._found = self._found[:1], self._found[1:]
                if not must_be_new or self.context.is_new(first)[0]:
                    return np.array(first[0])
            if self.is_late() or (chunk := next(self._walk, None)) is None:
                return None
            self._found = self._usable(chunk, must_be_new)

    def _usable(self, points: Codes, must_be_new: bool) -> Codes:
        points = self.space.canonical(points)
        if must_be_new:
            points = points[self.context.is_new(points)]
        return points[self.space.allows(points)]

    def _random_points(self) -> Iterator[Codes]:
        context, rng = self.context, self.context.rng
        rows = context.archive.rows()
        for _ in range(TRIES // CHUNK):
            points = context.random_points(CHUNK)
            if len(rows):  # where few points are allowed, they tend to lie near each other
                others = self.space.neighbours(rng, context.archive.points[rng.choice(rows, CHUNK // 2)], 2)
            else:
                others = self._lopsided(CHUNK // 2)
            points[CHUNK // 2 :] = others
            self.space.repair(rng, points)
            yield points

    def _lopsided(self, count: int) -> Codes:
        """Points whose variables mostly lie at one random place in their lists, as a cap on a total may demand."""
        space, rng = self.space, self.context.rng
        shares = rng.random((count, len(space)))
        shares = np.where(rng.random(shares.shape) < rng.random((count, 1)) ** 2, shares, rng.random((count, 1)))
        return space.at_shares(shares)

    def _every_point(self) -> Iterator[Codes]:
        """In chunks, in a random order that takes no memory: by a step that shares no factor with the count."""
        sizes, rng = self.space.sizes, self.context.rng
        count = int(sizes.prod())
        start, step = rng.integers(count, size=2).tolist()
        while math.gcd(step, count) != 1:
            step += 1
        place_values = np.cumprod(sizes) // sizes
        for first in range(0, count, 20 * CHUNK):
            numbers = (start + step * np.arange(first, min(first + 20 * CHUNK, count))) % count
            yield (numbers[:, None] // place_values % sizes).astype(self.space.dtype)

"""A generation: points that can be evaluated in any order."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from allelo.arrays import Codes, Floats, Ints, Population
from allelo.kernels.native import copy
from allelo.work.work import Work

PROPOSED, ARRIVED = 0, 1


class Batch(NamedTuple):
    """Results fill the rows as they arrive, so a late or extra point can stand in for one that is never told."""

    points: Codes
    values: Floats
    tally: Ints

    def propose(self) -> int:
        row = max(self.tally[PROPOSED], self.tally[ARRIVED])
        if row >= len(self.values):
            return -1
        self.tally[PROPOSED] = row + 1
        return int(row)

    def propose_many(self, most: int) -> Codes:
        """The next rows themselves, not copies: an arrival may overwrite them."""
        first = max(self.tally.tolist())
        points = self.points[first : first + most]
        self.tally[PROPOSED] = first + len(points)
        return points

    def absorb(self, point: Codes, value: float) -> None:
        row = np.uint64(self.tally[ARRIVED])
        copy(point, self.points[row])
        self.values[row] = value
        self.tally[ARRIVED] += 1

    def absorb_many(self, points: Codes, values: Floats) -> int:
        """Take as many results as there is room for, where NaN is a failure, and give their number."""
        first = int(self.tally[ARRIVED])
        count = min(len(values), len(self.values) - first)
        self.points[first : first + count] = points[:count]
        self.absorb_values(values[:count], first)
        return count

    def absorb_values(self, values: Floats, first: int = 0) -> None:
        """Take the values of the rows from `first` on, whose points are in place."""
        end = first + len(values)
        np.fmax(values, -np.inf, out=self.values[first:end])
        self.tally[ARRIVED] = end

    def done(self) -> bool:
        return bool(self.tally[ARRIVED] == len(self.values))


def evaluate(points: Codes) -> Generator[Work, None, Population]:
    """`yield from` this to get values. It takes over the array, and returns the points in the order told."""
    batch = Batch(np.ascontiguousarray(points), np.empty(len(points)), np.zeros(2, np.int64))
    yield batch
    return Population(batch.points, batch.values)


def values_of(points: list[Codes]) -> Generator[Work, None, list[float]]:
    """`yield from` this to get the values of some points in their order. One that a rule changed counts as failed."""
    told, values = yield from evaluate(np.array(points))
    found = {told[k].tobytes(): value for k, value in enumerate(values.tolist())}  # iterating an array is slow
    return [found.get(point.tobytes(), -np.inf) for point in points]

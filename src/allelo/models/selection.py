"""Selection: a function from a generator and a population's values to the rows that the model is fitted to."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from allelo import checks
from allelo.arrays import Floats, Ints
from allelo.kernels.jit import kernel
from allelo.kernels.random import Stream, draw_to, new_stream, shuffle

type Selection = Callable[[np.random.Generator, Floats], Ints]


@dataclass(frozen=True)
class Truncation:
    """The best points, with ties broken uniformly at random.

    Args:
        selected: Their number, or their share of the population if it is below 1.
    """

    selected: float

    def __post_init__(self) -> None:
        if checks.positive("selected", self.selected) >= 1:
            checks.whole("selected", self.selected)

    def count(self, population: int) -> int:
        """How many it selects from a population."""
        return max(int(self.selected * population if self.selected < 1 else self.selected), 1)

    def __call__(self, rng: np.random.Generator, values: Floats) -> Ints:
        count = self.count(len(values))
        split = values.copy()
        split.partition(-count)
        chosen = np.empty(count, np.int64)
        _truncate(new_stream(rng), values, split, chosen)
        return chosen


@dataclass(frozen=True)
class Tournament:
    """As many winners as there are points, of tournaments without replacement.

    Args:
        size: The number of points in a tournament, which is also the number of tournaments that each point enters.
    """

    size: int = 2

    def __post_init__(self) -> None:
        checks.whole("tournament", self.size)

    def __call__(self, rng: np.random.Generator, values: Floats) -> Ints:
        return _compete(new_stream(rng), values, min(self.size, len(values)))


@kernel
def _truncate(stream: Stream, values: Floats, split: Floats, chosen: Ints) -> None:
    count = len(chosen)
    cutoff = split[-count]
    tied = np.empty(len(values), np.int64)
    above = 0  # rows so far above the cutoff
    level = 0  # and at it
    for row in range(len(values)):  # without branches, which would be unpredictable
        chosen[np.uint64(above)] = row
        tied[np.uint64(level)] = row
        above += values[row] > cutoff
        level += values[row] == cutoff
    for place in range(count - above):
        draw_to(stream, tied[:level], place)
        chosen[above + place] = tied[place]


@kernel
def _compete(stream: Stream, values: Floats, size: int) -> Ints:
    winners = np.empty(len(values), np.int64)
    order = np.arange(len(values))
    place = len(values)
    for k in range(len(winners)):
        if place + size > len(order):  # too few are left to meet, so all return
            shuffle(stream, order)
            place = 0
        winners[k] = order[place]  # the order is random, so the first of the best is a fair pick
        for rival in order[place + 1 : place + size]:
            if values[rival] > values[winners[k]]:
                winners[k] = rival
        place += size
    return winners

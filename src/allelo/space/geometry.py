"""What methods know of a space: positions, random points and neighbours, over rows of entries."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from allelo.arrays import Bools, Codes, Floats, Ints, code_type, other_code
from allelo.space.choices import Choices
from allelo.space.interval import Interval
from allelo.space.scale import Scale
from allelo.space.variables import Variable

FINEST_STEP = 1e-3  # of a neighbour along a continuous variable, as a share of its range


class Geometry:
    """A point is a row with an entry for each variable: the code of a listed value, or a continuous value itself."""

    def __init__(self, variables: list[Variable]) -> None:
        self.variables: Sequence[Variable] = variables
        self.sizes: Ints = np.array([each.size for each in variables], np.int64)
        self.ordered: Bools = np.array([each.ordered for each in variables])
        self.continuous: Bools = np.array([each.continuous for each in variables])
        self.discrete = not self.continuous.any()
        self.dtype = code_type(self.sizes) if self.discrete else np.float64

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def lowest(self) -> Floats:
        """The lowest entry of each variable."""
        return np.array([each.low if isinstance(each, Interval) else 0 for each in self.variables], float)

    @cached_property
    def highest(self) -> Floats:
        return np.array([each.high if isinstance(each, Interval) else each.size - 1 for each in self.variables], float)

    @cached_property
    def whole(self) -> Bools:
        """The variables whose entries are whole numbers: all but the reals."""
        return np.array([isinstance(each, Choices) or each.whole for each in self.variables])

    def positions(self, points: Codes) -> Floats:
        """Each ordered entry as a place from 0 to 1 along its scale. An unordered one keeps its code."""
        return np.where(self.ordered, self._scale.position(points + self._firsts), points)

    def at(self, positions: Floats) -> Codes:
        """The nearest points to some positions."""
        entries = np.where(self.ordered, self._scale.at(positions) - self._firsts, positions)
        entries = np.where(self.whole, np.rint(entries), entries)
        return np.asarray(np.clip(entries, self.lowest, self.highest) + 0.0, self.dtype, "C")  # never -0.0

    def stretch(self, points: Codes) -> Floats:
        """How far each entry moves for a unit of position."""
        low, high, log = self._scale
        ratios = np.log(np.where(log, high, 1) / np.where(log, low, 1))
        return np.where(log, (points + self._firsts) * ratios, high - low)

    def sample(self, rng: np.random.Generator, count: int) -> Codes:
        """Random points, spread evenly along each scale. They may break the constraints."""
        return self.at_shares(rng.random((count, len(self))))

    def at_shares(self, shares: Floats) -> Codes:
        """The points whose entries lie so far along their scales or lists, from 0 to below 1."""
        if not self.ordered.any():
            return (shares * self.sizes).astype(self.dtype)
        return self.at(np.where(self.ordered, shares, np.floor(shares * self.sizes)))

    def neighbours(self, rng: np.random.Generator, points: Codes, changes: float = 1) -> Codes:
        """Copies with `changes` variables changed on average. Along an order, steps of every scale are as likely."""
        movable = np.flatnonzero(self.continuous | (self.sizes > 1))
        if not len(movable):
            return points.copy()
        changing = rng.random(points.shape) < (changes - 1) / len(self)
        changing[np.arange(len(points)), rng.choice(movable, len(points))] = True
        others = other_code(points, self.sizes, rng.random(points.shape))
        if self.ordered.any():
            finest = np.where(self.continuous, FINEST_STEP, 1 / self.sizes)
            steps = finest ** rng.random(points.shape) * rng.choice([-1, 1], points.shape)
            stepped = self.at(self.positions(points) + steps)
            others = np.where(self.continuous | (self.ordered & (stepped != points)), stepped, others)
        return np.asarray(np.where(changing, others, points), self.dtype, "C")

    @cached_property
    def _scale(self) -> Scale:
        low, high, log = np.array([each.scale for each in self.variables], float).T
        return Scale(low, high, log > 0)

    @cached_property
    def _firsts(self) -> Floats:
        """What to add to an entry to get its number on the scale."""
        return np.array([each.first if isinstance(each, Choices) else 0 for each in self.variables], float)

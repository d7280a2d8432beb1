"""Changes points a little, so that they meet the sums. It is quick, and does not always succeed."""

import numpy as np

from allelo.arrays import Bools, Codes, Floats, Ints
from allelo.space.sums import ROUNDING, BoundedSum
lazy from allelo.space.space import Space

ROUNDS = 20  # meeting one sum can break another


class Repair:
    def __init__(self, space: Space) -> None:
        self.space = space
        self.ladders = [CostLadder(each) for each in space.sums if len(each.listed)]
        self.weights = np.zeros((len(space.sums), len(space)))  # of the continuous variables
        for row, each in enumerate(space.sums):
            self.weights[row, each.continuous] = each.weights

    def __call__(self, rng: np.random.Generator, points: Codes) -> Ints:
        """Repair points in place, and give the rows that still break a sum."""
        broken = np.flatnonzero(~self.space.meets_sums(points))
        for _ in range(ROUNDS):
            if not len(broken):
                break
            rows = points[broken]
            if self.weights.any():
                self._project(rng, rows)
            for ladder in self.ladders:
                ladder.move(rng, rows, self.space.active(rows))
            points[broken] = rows
            broken = broken[~self.space.meets_sums(rows)]
        return broken

    def _project(self, rng: np.random.Generator, points: Codes) -> None:
        """Move the continuous variables to the nearest place where the sums hold. One that hits a bound stays."""
        space, active = self.space, self.space.active(points)
        mobility = (space.stretch(points) * active * self.weights.any(axis=0)) ** 2
        binding = np.tile([each.least == each.most for each in space.sums], (len(points), 1))
        for _ in range(ROUNDS):
            gaps = np.column_stack([each.gaps(points, active) for each in space.sums])
            binding |= gaps != 0
            aims = np.column_stack([_aims(each, points, active) for each in space.sums])
            normals = self.weights * binding[:, :, None] * np.sqrt(mobility)[:, None, :]
            lengths = np.linalg.norm(normals, axis=2) + 1e-300  # so that no sum's unit outweighs another's
            steps = (
                np.linalg.pinv(normals / lengths[:, :, None])
                @ np.where(lengths > 1e-300, aims / lengths, 0)[:, :, None]
            )
            moved = points + np.sqrt(mobility) * steps[:, :, 0]
            points[:] = np.where(mobility > 0, np.clip(moved, space.lowest, space.highest), points)
            if not gaps.any() or not mobility.any():
                break
            mobility *= points == moved
        points[:, space.whole] = np.floor(points[:, space.whole] + rng.random((len(points), space.whole.sum())))


def _aims(bounded: BoundedSum, points: Codes, active: Bools) -> Floats:
    """The gaps to just inside the bounds, so that a user who adds in another order also finds them met."""
    totals, rounding = bounded.totals(points, active)
    inset = np.minimum(rounding, (bounded.most - bounded.least) / 2)
    return np.asarray(np.clip(totals, bounded.least + inset, bounded.most - inset) - totals)


class CostLadder:
    """The values of a sum's listed variables, sorted by cost within each variable."""

    def __init__(self, bounded: BoundedSum) -> None:
        self.sum = bounded
        owners = np.repeat(np.arange(len(bounded.listed)), np.diff(bounded.offsets))
        self.cells = np.lexsort([bounded.costs, owners])
        self.costs = bounded.costs[self.cells]
        self.keys = owners + 1j * self.costs  # complex numbers sort by their real part first
        self.cheapest = self.costs[bounded.offsets[:-1]]
        self.dearest = self.costs[bounded.offsets[1:] - 1]

    def move(self, rng: np.random.Generator, points: Codes, active: Bools) -> None:
        """Close each gap by one random variable if one can. Otherwise all take a share, as far as each has room."""
        gaps = self.sum.gaps(points, active)
        if not len(rows := np.flatnonzero(gaps)):
            return
        gaps, exists = gaps[rows, None], active[rows][:, self.sum.listed]
        present = self.sum.listed_costs(points[rows], active[rows])

        below, above = self._around(present + gaps * (1 - 1e3 * ROUNDING))
        closing = np.where(gaps > 0, above, below)
        excess = (self.costs[closing] - present - gaps) * np.sign(gaps)
        rounding = 1e3 * ROUNDING * abs(gaps)
        closes = exists & (excess >= -rounding) & (excess <= self.sum.most - self.sum.least + rounding)
        chosen = np.arange(closes.shape[1]) == (closes * rng.random(closes.shape)).argmax(axis=1)[:, None]

        room = (np.where(gaps > 0, self.dearest, self.cheapest) - present) * exists
        wanted = present + room * abs(gaps) / np.maximum(abs(room.sum(axis=1, keepdims=True)), abs(gaps))
        below, above = self._around(wanted)
        rounds_up = rng.random(wanted.shape) * (self.costs[above] - self.costs[below]) < wanted - self.costs[below]

        alone = closes.any(axis=1, keepdims=True)
        rungs = np.where(alone, closing, np.where(rounds_up, above, below))
        changing = np.where(alone, chosen, exists) & (self.costs[rungs] != present)
        row, term = np.nonzero(changing)
        points[rows[row], self.sum.listed[term]] = self._any_tied(rng, rungs[changing]) - self.sum.offsets[term]

    def _around(self, costs: Floats) -> tuple[Ints, Ints]:
        """For each variable, the rungs just below and just above a cost, or else its nearest."""
        offsets = self.sum.offsets
        above = np.searchsorted(self.keys, np.arange(costs.shape[1]) + 1j * np.clip(costs, self.cheapest, self.dearest))
        return np.maximum(above - (self.costs[above] > costs), offsets[:-1]), above

    def _any_tied(self, rng: np.random.Generator, rungs: Ints) -> Ints:
        """A random cell among those of the same variable and cost."""
        first, end = (np.searchsorted(self.keys, self.keys[rungs], side) for side in ("left", "right"))
        return np.asarray(self.cells[rng.integers(first, end)])

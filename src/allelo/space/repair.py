"""Changes points a little, so that they meet the sums. It is quick, and does not always succeed."""

import numpy as np

from allelo.arrays import Bools, Codes, Floats, Ints
from allelo.space.ladders import Ladders
lazy from allelo.space.space import Space

ROUNDS = 20  # without progress, before it gives up. Meeting one sum can break another


class Repair:
    def __init__(self, space: Space) -> None:
        self.space = space
        self.sums = space.sums
        self.ladders = Ladders(space.sums, space.sizes)
        self.weights = space.sums.weights(len(space))

    def __call__(self, rng: np.random.Generator, points: Codes) -> Ints:
        """Repair points in place, and give the rows that still break a sum."""
        broken = np.arange(len(points))
        fewest = np.inf  # broken sums, over all points
        patience = ROUNDS
        while True:
            rows = points[broken]
            unmet = ~self.sums.hold(rows, self.space.active(rows))
            is_broken = unmet.any(axis=1)
            broken = broken[is_broken]
            patience = ROUNDS if unmet.sum() < fewest else patience - 1
            fewest = min(fewest, int(unmet.sum()))
            if not (len(broken) and patience):
                return broken
            rows = rows[is_broken]
            if not self.sums.listed.all():
                self._project(rng, rows)
            self.ladders.move(rng, rows, self.space.active(rows))
            points[broken] = rows

    def _project(self, rng: np.random.Generator, points: Codes) -> None:
        """Move the continuous variables to the nearest place where the sums hold. One that hits a bound stays."""
        space, sums = self.space, self.sums
        active = space.active(points)
        mobility = (space.stretch(points) * active * self.weights.any(axis=0)) ** 2
        binding = np.tile(sums.least == sums.most, (len(points), 1))
        for _ in range(ROUNDS):
            unmet = ~sums.hold(points, active)
            binding |= unmet
            normals = self.weights * binding[:, :, None] * np.sqrt(mobility)[:, None, :]
            lengths = np.linalg.norm(normals, axis=2) + 1e-300  # so that no sum's unit outweighs another's
            aims = np.where(lengths > 1e-300, self._aims(points, active) / lengths, 0)
            steps = np.linalg.pinv(normals / lengths[:, :, None]) @ aims[:, :, None]
            moved = points + np.sqrt(mobility) * steps[:, :, 0]
            points[:] = np.where(mobility > 0, np.clip(moved, space.lowest, space.highest), points)
            if not unmet.any() or not mobility.any():
                break
            mobility *= points == moved
        points[:, space.whole] = np.floor(points[:, space.whole] + rng.random((len(points), space.whole.sum())))

    def _aims(self, points: Codes, active: Bools) -> Floats:
        """The gaps to just inside the bounds, so that a user who adds in another order also finds them met."""
        sums = self.sums
        totals, rounding = sums.totals(points, active)
        inset = np.minimum(rounding, (sums.most - sums.least) / 2)
        return np.asarray(np.clip(totals, sums.least + inset, sums.most - inset) - totals)

"""Changes points a little, so that they meet the sums. It is quick, and does not always succeed."""

import numpy as np

from allelo.arrays import Bools, Codes, Floats
from allelo.space.ladders import Ladders
lazy from allelo.space.space import Space

PATIENCE = 20  # rounds that mend nothing, before it gives up. Meeting one sum can break another
PROJECTIONS = 20  # at most, as one variable after another hits a bound


class Repair:
    def __init__(self, space: Space) -> None:
        self.space = space
        self.sums = space.sums
        self.ladders = Ladders(space.sums, space.sizes)
        self.weights = space.sums.weights(len(space))
        self.weighted = self.weights.any(axis=0)  # the continuous variables that count

    def __call__(self, rng: np.random.Generator, points: Codes) -> int:
        """Repair points in place, and give the number that still break a sum."""
        return sum(self._repair(rng, points[rows]) for rows in self.sums.chunks(len(points)))

    def _repair(self, rng: np.random.Generator, points: Codes) -> int:
        broken = np.arange(len(points))
        fewest = np.inf  # broken sums, over all points
        patience = PATIENCE
        while True:
            rows = points[broken]
            totals, gaps = self.sums.totals_and_gaps(rows, self.space.active(rows))
            is_broken = gaps.any(axis=1)
            broken, rows = broken[is_broken], rows[is_broken]
            totals, gaps = totals[is_broken], gaps[is_broken]
            patience = PATIENCE if np.count_nonzero(gaps) < fewest else patience - 1
            fewest = min(fewest, int(np.count_nonzero(gaps)))
            if not (len(broken) and patience):
                return len(broken)
            if self.weighted.any():
                self._project(rng, rows)
                totals, gaps = self.sums.totals_and_gaps(rows, self.space.active(rows))
            self.ladders.move(rng, rows, self.space.active(rows), totals, gaps)
            points[broken] = rows

    def _project(self, rng: np.random.Generator, points: Codes) -> None:
        """Move the continuous variables to the nearest place where the sums hold. One that hits a bound stays."""
        space, sums = self.space, self.sums
        active = space.active(points)
        mobility = (space.stretch(points) * active * self.weighted) ** 2
        binding = np.tile(sums.least == sums.most, (len(points), 1))
        for _ in range(PROJECTIONS):
            unmet = sums.totals_and_gaps(points, active)[1] != 0
            binding |= unmet
            normals = self.weights * binding[:, :, None] * np.sqrt(mobility)[:, None, :]
            lengths = np.linalg.norm(normals, axis=2) + 1e-300  # so that no sum's unit outweighs another's
            aims = np.where(lengths > 1e-300, self._aims(points, active), 0) / lengths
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

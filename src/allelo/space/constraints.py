"""Limits on how many variables take a value, and the repair that meets them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from allelo import checks
from allelo.arrays import Bools, Codes, Ints


@dataclass(frozen=True)
class Count:
    """From `at_least` to `at_most` of the variables `among` (all, by default) take `value`."""

    value: Any
    at_least: int = 0
    at_most: int | None = None
    among: Sequence[Hashable] | None = None

    def __post_init__(self) -> None:
        checks.whole("at_least", self.at_least, least=0)
        if self.at_most is not None:
            checks.whole("at_most", self.at_most, least=self.at_least)
        if isinstance(self.among, str):
            raise TypeError(f"among must be a list of variables, not {self.among!r}")


class Quota(NamedTuple):
    """A `Count` in codes."""

    variables: Ints
    codes: Ints
    sizes: Ints
    least: int
    most: int

    def holds(self, points: Codes, active: Bools) -> Bools:
        count = ((points[:, self.variables] == self.codes) & active[:, self.variables]).sum(axis=1)
        return np.asarray((self.least <= count) & (count <= self.most))

    def repair(self, rng: np.random.Generator, point: Codes, active: Bools) -> None:
        """Change as few variables as will do, chosen at random."""
        present, taken = active[self.variables], point[self.variables] == self.codes
        count = np.count_nonzero(taken & present)
        if count > self.most:
            which = rng.permutation(np.flatnonzero(taken & present & (self.sizes > 1)))[: count - self.most]
            point[self.variables[which]] = (self.codes[which] + rng.integers(1, self.sizes[which])) % self.sizes[which]
        elif count < self.least:
            which = rng.permutation(np.flatnonzero(~taken & present))[: self.least - count]
            point[self.variables[which]] = self.codes[which]

"""What the generational loop needs of a model, and what built-in models show to users."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from allelo.arrays import Codes, Floats, Ints, starts
from allelo.kernels.jit import kernel


class Model(Protocol):
    def sample(self, rng: np.random.Generator, count: int) -> Codes: ...

    def fit(self, selected: Codes) -> None: ...


class Inspectable(ABC):
    sizes: Ints
    names: Sequence[Any] | None = None  # set on the copy that a user gets: methods never see names

    @abstractmethod
    def marginals(self) -> Floats:
        """Each variable's frequencies, end to end."""

    def linkage(self) -> Sequence[Sequence[int]]:
        return [[i] for i in range(len(self.sizes))]

    @property
    def frequencies(self) -> Floats | list[Floats]:
        """`frequencies[i][j]` is the probability of value j of variable i. A matrix if all sizes are equal."""
        flat = self.marginals().copy()
        if self.sizes.min() == self.sizes.max():
            return flat.reshape(len(self.sizes), -1)
        return np.split(flat, starts(self.sizes)[1:-1])

    @property
    def groups(self) -> list[list[Any]]:
        """The variables that the model treats together, by name."""
        names = self.names or range(len(self.sizes))
        return [[names[i] for i in group] for group in self.linkage()]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} over {len(self.sizes):,} variables>"


@kernel
def shares(points: Codes, offsets: Ints) -> Floats:
    """The share of the points that has each value of each variable, end to end."""
    counts, places = np.zeros(offsets[-1], np.uint32), offsets.astype(np.uint32)
    bits = True
    for i in range(len(offsets)):
        bits &= offsets[i] == 2 * i
    if bits:  # they add up in SIMD
        ones = np.zeros(points.shape[1], np.uint32)
        for row in range(len(points)):
            for i in range(len(ones)):
                ones[i] += points[row, i]
        for i in range(len(ones)):
            counts[2 * i], counts[2 * i + 1] = len(points) - ones[i], ones[i]
    else:
        for row in range(len(points)):
            for i in range(points.shape[1]):
                counts[places[i] + points[row, i]] += 1
    flat = np.empty(len(counts))
    for cell in range(len(counts)):
        flat[cell] = counts[cell] / len(points)
    return flat

"""The frequency matrix of Ben Jedidia, Doerr and Krejca (2023): one independent distribution a variable."""

from typing import Self

import numpy as np

from allelo import checks
from allelo.arrays import Codes, Floats, Ints, code_type, starts
from allelo.kernels.jit import lean
from allelo.kernels.random import new_stream
from allelo.models.model import Inspectable, shares
from allelo.models.sampling import CERTAIN, Matrix, draw_points, ladder_depth, set_edges


class Frequencies(Inspectable):
    """The model of the r-UMDA, r-PBIL and r-cGA. `fit` moves it a share `rate` of the way to the selected points."""

    def __init__(self, sizes: Ints, rate: float = 1.0, margins: bool | float = True) -> None:
        self.sizes = sizes = np.asarray(sizes, np.int64)
        self.rate, self._dtype = float(rate), code_type(sizes)
        depth = ladder_depth(sizes)
        wide = np.flatnonzero(sizes - 1 > depth)
        self.matrix = Matrix(
            p=np.repeat(1 / sizes, sizes),
            offsets=starts(sizes),
            borders=lower_borders(sizes, margins),
            ladder=np.full((depth, len(sizes)), CERTAIN, np.uint32),
            wide=wide,
            edges=np.zeros(sizes.sum() if len(wide) else 0),
        )
        self.move(self.matrix.p, 0.0)

    def sample(self, rng: np.random.Generator, count: int) -> Codes:
        points = np.empty((count, len(self.sizes)), self._dtype)
        draw_points(self.matrix, new_stream(rng), points)
        return points

    def fit(self, selected: Codes) -> None:
        self.move(shares(selected, self.matrix.offsets), self.rate)

    def move(self, goal: Floats, rate: float) -> None:
        _move(self.matrix, goal, rate)

    def marginals(self) -> Floats:
        return self.matrix.p

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), matrix=Matrix._make(array.copy() for array in self.matrix))
        return twin


def lower_borders(sizes: Ints, margins: bool | float) -> Floats:
    if margins is True:
        default = 1 / (np.maximum(sizes - 1, 1) * len(sizes))
        # With one variable, or two bits, the paper's border leaves no room to move.
        borders = np.where(default < 1 / sizes, default, 0.5 / sizes)
    else:
        borders = np.full(len(sizes), checks.real("margins", margins or 0.0, 0))
        if margins >= 1 / sizes.max():
            raise ValueError(f"margins must be below 1/{sizes.max()}, one over the most values, not {margins}")
    return np.where(sizes > 1, borders, 0.0)


@lean
def restrict(row: Floats, lower: float) -> None:
    """Eq. (1): clamp to the borders, then scale what lies above the lower one until the row sums to 1."""
    upper, excess = 1 - lower * (len(row) - 1), 0.0
    for j in range(len(row)):
        row[j] = min(max(row[j], lower), upper) - lower
        excess += row[j]
    scale = (1 - lower * len(row)) / excess
    for j in range(len(row)):
        row[j] = row[j] * scale + lower


@lean
def _move(matrix: Matrix, goal: Floats, rate: float) -> None:
    for cell in range(len(goal)):
        matrix.p[cell] = (1 - rate) * matrix.p[cell] + rate * goal[cell]
    for i in range(len(matrix.borders)):
        restrict(matrix.p[matrix.offsets[i] : matrix.offsets[i + 1]], matrix.borders[i])
        set_edges(matrix, i)

"""The frequency matrix of Ben Jedidia, Doerr and Krejca (2023): one independent distribution a variable."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from allelo import checks
from allelo.arrays import Codes, Floats, Ints, code_type, starts
from allelo.kernels.jit import kernel, lean
from allelo.kernels.native import copy
from allelo.kernels.random import Stream, fill, new_stream, word
from allelo.models.model import Inspectable, shares

NARROW = 32  # up to this many values, comparing with every edge in SIMD beats a binary search
RUNGS = 3  # edges compared in one pass over the draws
CERTAIN = 2**31  # draws are whole numbers below this
STRIP = 6144  # edges and draws in use at a time: enough to vectorise, few enough to stay in the fastest cache


class Matrix(NamedTuple):
    """Ragged rows of frequencies, and their running sums (edges) laid out for sampling."""

    p: Floats
    offsets: Ints
    borders: Floats  # the lower one of each row
    ladder: NDArray[np.uint32]  # [j, i]: edge j of narrow variable i
    wide: Ints  # the other variables
    edges: NDArray[np.uint32]  # theirs, laid out like p


class Frequencies(Inspectable):
    """The model of the r-UMDA, r-PBIL and r-cGA. `fit` moves it a share `rate` of the way to the selected points."""

    def __init__(self, sizes: Ints, rate: float = 1.0, margins: bool | float = True) -> None:
        self.sizes = sizes = np.asarray(sizes, np.int64)
        self.rate, self._dtype = float(rate), code_type(sizes)
        depth = 1 + RUNGS * math.ceil((sizes[sizes <= NARROW].max(initial=2) - 2) / RUNGS)
        wide = np.flatnonzero(sizes > NARROW)
        self.matrix = Matrix(
            p=np.repeat(1 / sizes, sizes),
            offsets=starts(sizes),
            borders=lower_borders(sizes, margins),
            ladder=np.full((depth, len(sizes)), CERTAIN, np.uint32),
            wide=wide,
            edges=np.empty(sizes.sum() if len(wide) else 0, np.uint32),
        )
        self.move(self.matrix.p, 0.0)

    def sample(self, rng: np.random.Generator, count: int) -> Codes:
        points = np.empty((count, len(self.sizes)), self._dtype)
        _sample(self.matrix, new_stream(rng), points)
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
def set_edges(matrix: Matrix, i: int) -> None:
    """Bring the sampler up to date with row i."""
    start, size, total = np.uint64(matrix.offsets[i]), matrix.offsets[i + 1] - matrix.offsets[i], 0.0
    for j in range(size - 1):
        total += matrix.p[start + np.uint64(j)]
        edge = np.int64(total * CERTAIN + 0.5)
        if size <= NARROW:
            matrix.ladder[j, i] = edge
        else:
            matrix.edges[start + np.uint64(j)] = edge


@lean
def draw(ladder: NDArray[np.uint32], stream: Stream, scratch: NDArray[np.uint64], out: Codes) -> None:
    """Fill in the narrow variables of points, end to end. A value is the number of edges that a draw reaches."""
    fill(stream, scratch, np.uint64((CERTAIN - 1) * (2**32 + 1)))  # two draws a word
    draws = scratch.view(np.uint32)
    for k in range(len(out)):
        out[k] = draws[k] >= ladder[0, k]
    for first in range(1, len(ladder), RUNGS):
        for k in range(len(out)):
            reached = np.uint8(0)
            for j in range(RUNGS):
                reached = np.uint8(reached + np.uint8(draws[k] >= ladder[np.uint64(first + j), k]))
            out[k] += reached


@lean
def draw_wide(matrix: Matrix, stream: Stream, points: Codes) -> None:
    """Fill in the wide variables by binary search, one after another, so that its edges stay in the cache."""
    for i in matrix.wide:
        edges = matrix.edges[matrix.offsets[i] : matrix.offsets[i + 1]]
        for row in range(len(points)):
            drawn, value, count = np.uint32(word(stream) >> np.uint64(33)), np.uint64(0), np.uint64(len(edges))
            while count > 1:
                half = count >> np.uint64(1)
                value, count = value + half * np.uint64(drawn >= edges[value + half - np.uint64(1)]), count - half
            points[row, i] = value


@kernel
def _sample(matrix: Matrix, stream: Stream, points: Codes) -> None:
    count, n = points.shape
    rows = max(1, min(count, STRIP // (n * (len(matrix.ladder) + 2))))
    depth, width = len(matrix.ladder), -(-rows * n // 16) * 16
    memory = np.empty((depth + 1) * width + 16, np.uint32)
    memory = memory[16 - np.int64(memory.ctypes.data) % 64 // 4 :]  # so that no vector straddles two cache lines
    scratch = memory[:width].view(np.uint64)[: (rows * n + 1) // 2]
    ladder = memory[width : (depth + 1) * width].reshape(depth, width)  # repeated: several points are one loop
    for j in range(len(ladder)):
        for row in range(rows):
            copy(matrix.ladder[j], ladder[j][row * n :])
    flat = points.reshape(-1)
    for start in range(0, len(flat), rows * n):
        draw(ladder, stream, scratch, flat[start : start + rows * n])
    draw_wide(matrix, stream, points)


@lean
def _move(matrix: Matrix, goal: Floats, rate: float) -> None:
    for cell in range(len(goal)):
        matrix.p[cell] = (1 - rate) * matrix.p[cell] + rate * goal[cell]
    for i in range(len(matrix.borders)):
        restrict(matrix.p[matrix.offsets[i] : matrix.offsets[i + 1]], matrix.borders[i])
        set_edges(matrix, i)

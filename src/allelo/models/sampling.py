"""Drawing points from a matrix of frequencies."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from allelo.arrays import Codes, Floats, Ints
from allelo.kernels.jit import kernel, lean
from allelo.kernels.native import copy
from allelo.kernels.random import Stream, fill, uniform

SEARCH = 45  # a binary search takes as long as comparing with so many edges in SIMD
RUNGS = 3  # edges compared in one pass over the draws
CERTAIN = 2**31  # draws for narrow variables are whole numbers below this
STRIP = 6144  # edges and draws in use at a time: enough to vectorise, few enough to stay in the fastest cache
TILE = 256  # binary searches made side by side


class Matrix(NamedTuple):
    """Ragged rows of frequencies, and their running sums (edges) laid out for sampling."""

    p: Floats
    offsets: Ints
    borders: Floats  # the lower one of each row
    ladder: NDArray[np.uint32]  # [j, i]: edge j of narrow variable i
    wide: Ints  # the other variables
    edges: Floats  # theirs, laid out like p: the sum of the frequencies before each


def ladder_depth(sizes: Ints) -> int:
    """The quickest. Each variable pays for every rung, and one with more edges than that for a search too."""
    depths = np.arange(1, SEARCH + 1, RUNGS)
    narrow = np.searchsorted(np.sort(sizes), depths + 1, "right")
    return int(depths[np.argmin(depths - SEARCH * narrow / len(sizes))])


@lean
def set_edges(matrix: Matrix, i: int) -> None:
    """Bring the sampler up to date with row i."""
    start, size, total = np.uint64(matrix.offsets[i]), matrix.offsets[i + 1] - matrix.offsets[i], 0.0
    for j in range(size - 1):
        total += matrix.p[start + np.uint64(j)]
        if size - 1 <= len(matrix.ladder):
            matrix.ladder[j, i] = np.int64(total * CERTAIN + 0.5)
        else:
            matrix.edges[start + np.uint64(j + 1)] = total


@lean
def shift_edges(matrix: Matrix, i: int, gainer: int, loser: int, step: float) -> None:
    """The same after one value has gained a step from another. In a wide row, only the edges between them move."""
    start = matrix.offsets[i]
    if matrix.offsets[i + 1] - start - 1 <= len(matrix.ladder):
        set_edges(matrix, i)
        return
    edges = matrix.edges[start + min(gainer, loser) + 1 : start + max(gainer, loser) + 1]
    for k in range(len(edges)):
        edges[k] += step if gainer < loser else -step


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
def draw_wide(matrix: Matrix, stream: Stream, scratch: NDArray[np.uint64], points: Codes) -> None:
    """Fill in the wide variables, a tile of draws at a time. The scratch needs three words for each."""
    places, counts, draws = scratch[:TILE], scratch[TILE : 2 * TILE], scratch[2 * TILE : 3 * TILE].view(np.float64)
    rows = max(min(len(points), TILE), 1)
    for first in range(0, len(matrix.wide), TILE // rows):
        variables = matrix.wide[first : first + TILE // rows]
        for top in range(0, len(points), rows):
            tile = points[top : top + rows]
            for j, i in enumerate(variables):
                start, stop = matrix.offsets[i], matrix.offsets[i + 1]
                for row in range(len(tile)):
                    k = np.uint64(j * len(tile) + row)
                    places[k], counts[k], draws[k] = start, stop - start, uniform(stream)
            _search(matrix.edges, draws[: len(variables) * len(tile)], places, counts)
            for j, i in enumerate(variables):
                for row in range(len(tile)):
                    tile[row, i] = places[np.uint64(j * len(tile) + row)] - np.uint64(matrix.offsets[i])


@lean
def _search(edges: Floats, draws: Floats, places: NDArray[np.uint64], counts: NDArray[np.uint64]) -> None:
    """Move each place to the last of its edges that its draw reaches. In step, the searches need no branch."""
    halves = np.uint64(1)
    while halves:
        halves = np.uint64(0)
        for k in range(len(draws)):
            half = counts[k] >> np.uint64(1)
            places[k] += half * np.uint64(draws[k] >= edges[places[k] + half])
            counts[k] -= half
            halves |= counts[k] - np.uint64(1)


@kernel
def draw_points(matrix: Matrix, stream: Stream, points: Codes) -> None:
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
    if len(matrix.wide):
        draw_wide(matrix, stream, np.empty(3 * TILE, np.uint64), points)

"""Entropies of a population's columns and of pairs of them, on which all learning of dependencies rests."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from allelo.arrays import Codes, Floats, Ints
from allelo.kernels.jit import lean
from allelo.kernels.native import popcount

FEW = 16  # a column with at most this many symbols is also kept as a bitset for each symbol
LEAST_GAIN = 1e-9  # in bits; less is rounding


class Columns(NamedTuple):
    """Entropies here are in bits and summed over the rows: N·H."""

    symbols: NDArray[np.uint32]  # [column, row], numbered from 0 in each column
    kinds: Ints  # how many different symbols each column has
    entropies: Floats
    bits: NDArray[np.uint64]  # [symbol, column, word]: the rows that have the symbol
    totals: NDArray[np.uint32]  # [column, symbol]: their number
    plogp: Floats  # c·log2(c) for each count c
    counts: NDArray[np.uint32]  # scratch, all zero between calls


def columns_of(points: Codes, variables: Ints) -> Columns:
    """Column k holds the values of `variables[k]`."""
    rows = len(points)
    width = len(variables)
    columns = Columns(
        symbols=np.ascontiguousarray(points.T[variables], np.uint32),
        kinds=np.empty(width, np.int64),
        entropies=np.empty(width),
        bits=np.empty((FEW, width, (rows + 63) // 64), np.uint64),
        totals=np.empty((width, FEW), np.uint32),
        plogp=np.empty(rows + 1),
        counts=np.zeros(2 ** max(rows.bit_length(), 16), np.uint32),
    )
    _fill(columns)
    return columns


@lean
def _fill(columns: Columns) -> None:
    columns.plogp[0] = 0
    for count in range(1, len(columns.plogp)):
        columns.plogp[count] = count * np.log2(count)
    for i in range(len(columns.kinds)):
        _index(columns, i)


@lean
def clear(columns: Columns, a: int) -> None:
    """Make column a constant."""
    columns.symbols[a] = 0
    _index(columns, a)


@lean
def fuse(columns: Columns, a: int, b: int) -> None:
    """Make column a stand for the pair. Together they may have no more possible symbols than there are rows."""
    for row in range(columns.symbols.shape[1]):
        columns.symbols[a, row] = columns.symbols[a, row] * columns.kinds[b] + columns.symbols[b, row]
    _index(columns, a)


@lean
def information(columns: Columns, a: int, b: int) -> float:
    """The mutual information of two columns: H(a) + H(b) - H(a, b)."""
    left = columns.kinds[a]
    right = columns.kinds[b]
    rows = columns.symbols.shape[1]
    if left == 1 or right == 1:
        return 0.0
    if max(left, right) <= FEW and left * right <= min(2 * rows, 128):
        total = _sum_by_bitsets(columns, np.uint64(a), np.uint64(b))
    else:
        total = _sum_by_rows(columns, a, b)
    return float(columns.entropies[a] + columns.entropies[b] - (columns.plogp[rows] - total))


@lean
def _sum_by_bitsets(columns: Columns, a: np.uint64, b: np.uint64) -> float:
    """Σ c·log2(c) over the table of pairs. Its last row and column follow from the totals."""
    last_s = np.uint64(columns.kinds[a] - 1)
    last_t = np.uint64(columns.kinds[b] - 1)
    column_sums = columns.counts
    total = 0.0
    for s in range(last_s):
        rest = np.uint64(columns.totals[a, s])
        for t in range(last_t):
            count = np.uint64(0)
            for word in range(columns.bits.shape[2]):
                count += np.uint64(popcount(columns.bits[s, a, word] & columns.bits[t, b, word]))
            total += columns.plogp[count]
            column_sums[t] += count
            rest -= count
        total += columns.plogp[rest]
    rest = np.uint64(columns.totals[a, last_s])
    for t in range(last_t):
        count = np.uint64(columns.totals[b, t] - column_sums[t])
        total += columns.plogp[count]
        column_sums[t] = 0
        rest -= count
    return float(total + columns.plogp[rest])


@lean
def _sum_by_rows(columns: Columns, a: int, b: int) -> float:
    """The same sum, for columns with many symbols."""
    rows = columns.symbols.shape[1]
    right = columns.kinds[b]
    cells = columns.kinds[a] * right
    mask = np.uint64(len(columns.counts) - 1)  # only pairs of huge alphabets wrap, and then rarely collide
    for row in range(rows):
        columns.counts[np.uint64(columns.symbols[a, row] * right + columns.symbols[b, row]) & mask] += 1
    total = 0.0
    for k in range(min(rows, cells)):  # by cell or by row, whichever are fewer
        cell = k if cells <= rows else columns.symbols[a, k] * right + columns.symbols[b, k]
        total += columns.plogp[columns.counts[np.uint64(cell) & mask]]
        columns.counts[np.uint64(cell) & mask] = 0
    return total


@lean
def _index(columns: Columns, i: int) -> None:
    """Renumber a column's symbols without gaps, and work out what else is kept of it."""
    symbols = columns.symbols[i]
    scratch = columns.counts  # first each symbol's count, then its new number
    top = 0
    for row in range(len(symbols)):
        top = max(top, symbols[row])
    for symbol in symbols:
        scratch[symbol] += 1
    entropy = columns.plogp[len(symbols)]
    kinds = 0
    for symbol in range(top + 1):
        count = scratch[symbol]
        if count:
            entropy -= columns.plogp[count]
            columns.totals[i, min(kinds, FEW - 1)] = count
            scratch[symbol] = kinds
            kinds += 1
    for row in range(len(symbols)):
        symbols[row] = scratch[symbols[row]]
    scratch[: top + 1] = 0
    columns.kinds[i] = kinds
    columns.entropies[i] = entropy
    if kinds <= FEW:
        columns.bits[:kinds, i] = 0
        for row in range(len(symbols)):
            columns.bits[symbols[row], i, row >> 6] |= np.uint64(1) << np.uint64(row & 63)

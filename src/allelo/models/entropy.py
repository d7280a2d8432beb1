"""Entropies of a population's columns and of pairs of them, which both kinds of linkage learning rest on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from allelo.arrays import Codes, Floats, Ints
from allelo.kernels.jit import kernel, lean
from allelo.kernels.native import popcount

FEW = 16  # a column with at most this many symbols is also kept as a bitset a symbol


class Columns(NamedTuple):
    """Entropies here are in bits and summed over the rows: N·H."""

    symbols: NDArray[np.uint32]  # [column, row], numbered from 0 in each column
    kinds: Ints  # how many different symbols each column has
    entropies: Floats
    bits: NDArray[np.uint64]  # [column, symbol, word]
    plogp: Floats  # c·log2(c) for each count c
    counts: NDArray[np.uint32]  # scratch, all zero between calls


@kernel
def columns_of(points: Codes, variables: Ints) -> Columns:
    rows, n = len(points), len(variables)
    plogp, cells = np.zeros(rows + 1), 2**16
    for count in range(2, rows + 1):
        plogp[count] = count * np.log2(count)
    while cells < rows:
        cells *= 2
    bits = np.empty((n, FEW, (rows + 63) // 64), np.uint64)
    columns = Columns(
        np.empty((n, rows), np.uint32), np.empty(n, np.int64), np.empty(n), bits, plogp, np.zeros(cells, np.uint32)
    )
    for row in range(rows):
        for i in range(n):
            columns.symbols[i, row] = points[row, np.uint64(variables[i])]
    for i in range(n):
        _index(columns, i)
    return columns


@lean
def fuse(columns: Columns, a: int, b: int) -> None:
    """Make column a stand for the pair. Together they may have no more possible symbols than there are rows."""
    for row in range(columns.symbols.shape[1]):
        columns.symbols[a, row] = columns.symbols[a, row] * columns.kinds[b] + columns.symbols[b, row]
    _index(columns, a)


@lean
def information(columns: Columns, a: int, b: int) -> float:
    """The mutual information of two columns."""
    left, right, rows, total = columns.kinds[a], columns.kinds[b], columns.symbols.shape[1], 0.0
    if left == 1 or right == 1:
        return 0.0
    if max(left, right) <= FEW and left * right <= min(2 * rows, 128):
        for s in range(left):
            for t in range(right):
                count = 0
                for word in range(columns.bits.shape[2]):
                    count += popcount(columns.bits[a, s, word] & columns.bits[b, t, word])
                total += columns.plogp[np.uint64(count)]
    else:
        mask = np.uint64(len(columns.counts) - 1)  # only pairs of huge alphabets wrap, and then rarely collide
        for row in range(rows):
            columns.counts[np.uint64(columns.symbols[a, row] * right + columns.symbols[b, row]) & mask] += 1
        for row in range(min(rows, left * right)):
            pair = row if left * right <= rows else columns.symbols[a, row] * right + columns.symbols[b, row]
            total += columns.plogp[columns.counts[np.uint64(pair) & mask]]
            columns.counts[np.uint64(pair) & mask] = 0
    return float(columns.entropies[a] + columns.entropies[b] - (columns.plogp[rows] - total))


@lean
def _index(columns: Columns, i: int) -> None:
    """Renumber a column's symbols without gaps, and work out what else is kept of it."""
    symbols, scratch, kinds = columns.symbols[i], columns.counts, 0
    for symbol in symbols:
        scratch[symbol] += 1
    top, entropy = 0, columns.plogp[len(symbols)]
    for row in range(len(symbols)):
        top = max(top, symbols[row])
    for symbol in range(top + 1):
        if scratch[symbol]:
            entropy -= columns.plogp[scratch[symbol]]
            scratch[symbol], kinds = kinds, kinds + 1
    for row in range(len(symbols)):
        symbols[row] = scratch[symbols[row]]
    scratch[: top + 1] = 0
    columns.kinds[i], columns.entropies[i] = kinds, entropy
    if kinds <= FEW:
        columns.bits[i, :kinds] = 0
        for row in range(len(symbols)):
            columns.bits[i, symbols[row], row >> 6] |= np.uint64(1) << np.uint64(row & 63)

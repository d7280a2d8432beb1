"""Sums over the cells of a table. In a small one, a SIMD pass for each cell beats one pass that looks them up."""

import numpy as np
from numpy.typing import NDArray

from allelo.arrays import Floats
from allelo.kernels.jit import summing

type Cells = NDArray[np.uint16]  # the cell of each row
SMALL = 6


@summing
def tally(cells: Cells, values: Floats, sums: Floats, counts: Floats | None) -> None:
    """Fill in each cell's sum of values and, if wanted, its number of rows."""
    if len(sums) > SMALL:
        sums[:] = 0
        if counts is not None:
            counts[:] = 0
        for row in range(len(values)):
            sums[cells[row]] += values[row]
            if counts is not None:
                counts[cells[row]] += 1
        return
    for cell in range(len(sums)):
        total = count = 0.0
        for row in range(len(values)):
            inside = cells[row] == np.uint16(cell)
            total += values[row] if inside else 0.0
            count += 1.0 if inside else 0.0
        sums[cell] = total
        if counts is not None:
            counts[cell] = count


@summing
def subtract(cells: Cells, table: Floats, values: Floats) -> None:
    """Take from each row's value the entry of its cell."""
    if len(table) > SMALL:
        for row in range(len(values)):
            values[row] -= table[cells[row]]
        return
    for cell, entry in enumerate(table):
        for row in range(len(values)):
            values[row] -= entry * (cells[row] == np.uint16(cell))

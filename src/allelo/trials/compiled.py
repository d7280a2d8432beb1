"""The archive's functions as kernels. `archive` itself stays plain Python, so that a short run compiles nothing."""

import numpy as np
from numba.extending import register_jitable

from allelo.arrays import Codes, Ints
from allelo.kernels import native
from allelo.kernels.jit import LEAN, PART, lean
from allelo.trials import archive
from allelo.trials.archive import Archive, find, index

__all__ = ["add_rows", "find_rows", "index_all", "native"]  # importing `native` is what lets kernels call `copy`

for _function in archive.STEPS:
    register_jitable(**LEAN | PART | {"forceinline": _function is not archive._promote})(_function)  # which is rare

add_rows = lean(archive.add_rows)


def find_rows(archive: Archive, points: Codes) -> Ints:
    rows = np.empty(len(points), np.int64)
    _find_rows(archive, points, rows)
    return rows


@lean
def _find_rows(archive: Archive, points: Codes, rows: Ints) -> None:
    for k in range(len(points)):
        rows[k] = find(archive, points[k])


@lean
def index_all(archive: Archive, first: int, stop: int) -> None:
    """Let `find` see the results in a range of serial numbers."""
    for serial in range(first, stop):
        index(archive, serial)

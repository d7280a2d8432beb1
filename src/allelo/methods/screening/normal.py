"""Functions of a standard normal variable Z.

Two are logarithms, so that they still rank points far out in the tail. Those are read from tables, because NumPy has no
error function and SciPy is slow to import.
"""

import math

import numpy as np

from allelo.arrays import Floats

EDGE, STEP = 8, 0.01


def pdf(z: Floats) -> Floats:
    return np.asarray(np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi))


_Z = np.arange(-EDGE, EDGE + 2 * STEP, STEP)
_CDF = np.array([math.erfc(-z / math.sqrt(2)) / 2 for z in _Z])
_LOG_CDF = np.log(_CDF)
_LOG_EXCESS = np.log(_Z * _CDF + pdf(_Z))


def log_cdf(z: Floats) -> Floats:
    """log P(Z < z)."""
    return _read(_LOG_CDF, z)


def log_excess(z: Floats) -> Floats:
    """log E[max(Z + z, 0)], the expected improvement of a mean that lies z deviations above the best."""
    return np.asarray(_read(_LOG_EXCESS, z) + np.log(np.maximum(z, EDGE) / EDGE))


def _read(table: Floats, z: Floats) -> Floats:
    """Below the table, both functions fall as the density does."""
    places = (np.clip(z, -EDGE, EDGE) + EDGE) / STEP
    rows = places.astype(np.intp)
    inside = table[rows] + (places - rows) * (table[rows + 1] - table[rows])
    return np.asarray(inside - (np.minimum(z, -EDGE) ** 2 - EDGE**2) / 2)

"""When to restart a frequency model: when genetic drift, not the objective, would decide its frequencies.

Each update adds some variance to a neutral frequency. Relative to that frequency's square, it is r - 1 times
a `tick`: 2/K² for the r-cGA and ρ²/μ for the r-PBIL. This carries Doerr and Zheng's smart restart (2020) to r values.
"""

import math

import numpy as np

from allelo.arrays import Ints


def alphabet(sizes: Ints) -> int:
    """The r to plan for. A few huge variables must not put off all learning."""
    return min(max(int(sizes.max()), 2), 32)


def tick(selected: Ints, rate: float) -> float:
    """That of any selection: a point chosen twice adds the variance of four."""
    return float(rate**2 * (np.unique(selected, return_counts=True)[1] ** 2).sum() / len(selected) ** 2)


def updates_until_drift(sizes: Ints, tick: float, tolerance: float) -> int:
    return math.ceil(tolerance / ((alphabet(sizes) - 1) * tick))

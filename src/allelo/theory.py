"""The formulas of the two papers, under their own numbers.

Ben Jedidia, Doerr and Krejca, "Estimation-of-Distribution Algorithms for Multi-Valued Decision Variables", 2023.
Radetic and Pelikan, "Spurious Dependencies and EDA Scalability", 2010.

An argument means the same in every formula:

    n            the number of variables
    r            the number of values of each
    selected     μ, the points that each iteration selects
    iterations   the number of updates of the model
    risk         the chance of failure that is accepted
    k            the variables in a block, or in a spurious group
    blocks       the number of blocks
"""

import math
from typing import NamedTuple

from allelo.checks import positive, real, whole

BINARY_TOURNAMENT = 1 / math.sqrt(math.pi)  # its selection intensity


def drift_bound(selected: int, iterations: int, r: int) -> float:
    """Theorems 5.3 and 5.5, capped at 1.

    It bounds the chance that a neutral frequency of the r-UMDA leaves 1/r ± 1/(2r) within so many iterations,
    and the chance that a weakly preferred one falls to 1/(2r).
    """
    return min(1.0, 2 * math.exp(-whole("selected", selected) / _drift_scale(iterations, r)))


def selected_for(iterations: int, r: int, risk: float) -> int:
    """The least μ whose drift bound is at most `risk`."""
    return math.ceil(_drift_scale(iterations, r) * math.log(2 / positive("risk", risk, 1)))


def iterations_for(selected: int, r: int, risk: float) -> int:
    """The most iterations whose drift bound is at most `risk`; 0 if there are none."""
    scale = whole("selected", selected) / math.log(2 / positive("risk", risk, 1))
    return max(0, math.floor((scale / whole("r", r, 2) - 4 / 3) / 12))


def neutral_variance(selected: int, iterations: int, r: int) -> float:
    """The exact variance of a neutral frequency of the r-UMDA without margins."""
    kept = (1 - 1 / whole("selected", selected)) ** whole("iterations", iterations, 0)
    return (1 - 1 / whole("r", r, 2)) / r * (1 - kept)


class Guarantee(NamedTuple):
    selected: int
    population: int
    iterations: int
    probability: float


def leading_ones_guarantee(n: int, r: int, s: float = 1) -> Guarantee:
    """Theorem 6.1: the least μ and λ, and the iterations within which the r-UMDA then solves r-LeadingOnes.

    `s` is at least 1, and sets the selection pressure: λ is 3esμ. A higher one needs fewer iterations.
    """
    whole("n, which Theorem 6.1 needs to be 4r or more,", n, 4 * whole("r", r, 2))
    steps = math.log(2 * r, 2 * real("s", s, 1))
    selected = math.ceil(24 * (n + 1) * r * math.log(n) * (1 + math.log(r, 2 * s)))
    probability = 1 - 2 / n - steps * n ** (2 - n / 2)
    return Guarantee(selected, math.ceil(3 * s * math.e * selected), math.ceil(n * steps - 1e-9), probability)


def initial_supply(k: int, blocks: float, r: int = 2) -> float:
    """Eq. (1): the population that holds nearly every setting of each of some blocks of k variables."""
    return float(whole("r", r, 2) ** whole("k", k) * (k * math.log(r) + math.log(real("blocks", blocks, 1))))


def onemax_supply(n: int, k: int) -> float:
    """Eq. (2): the same for OneMax on n bits, with spurious groups of k."""
    return initial_supply(k, whole("n", n, whole("k", k)) / k)


def supply_ratio(n: int, k: int) -> float:
    """Eq. (3): how much spurious groups of k raise that population."""
    return onemax_supply(n, k) / onemax_supply(n, 1)


def gamblers_ruin(k: int, blocks: float, risk: float, sigma: float, signal: float) -> float:
    """Eq. (4): the population that decides a block wrongly with chance `risk`.

    `sigma` is the standard deviation of one block's value, and `signal` the gap between its best two settings.
    """
    noise = positive("sigma", sigma) * math.sqrt(math.pi * (real("blocks", blocks, 1) - 1))
    return -decision_ratio(k) * math.log(positive("risk", risk, 1)) * noise / positive("signal", signal)


def onemax_ruin(n: int, k: int, risk: float) -> float:
    """Eq. (6), and eq. (5) at k = 1: the same for OneMax on n bits, with spurious groups of k."""
    return gamblers_ruin(k, whole("n", n), risk, sigma=0.5, signal=1)


def decision_ratio(k: int) -> float:
    """Eq. (7), corrected: the paper prints 2^k, but eq. (6) over eq. (5) is 2^(k-1), which is rightly 1 at k = 1."""
    return float(2 ** (whole("k", k) - 1))


def convergence_time(n: int, intensity: float = BINARY_TOURNAMENT, p: float = 0.5) -> float:
    """Eq. (8): the generations until a population converges on OneMax, from a share p of ones.

    `intensity` is that of the selection: how many standard deviations it raises the mean.
    """
    return (
        (math.pi / 2 - math.asin(2 * real("p", p, 0, 1) - 1))
        * math.sqrt(whole("n", n))
        / positive("intensity", intensity)
    )


class Orders(NamedTuple):
    """Orders of growth of the population, without their constants."""

    necessary: float  # to find the true dependencies
    unnecessary: float  # to start finding spurious ones
    entropy_based: float  # for model building by entropy, as in ECGA


def model_building(n: int, k: int) -> Orders:
    """Section 3.1.3: how the population must grow to find blocks of k among n bits."""
    cells = 2 ** whole("k", k)
    return Orders(cells * whole("n", n) ** 1.05, cells * n**2.1, cells**2 * n * math.log(n))


def _drift_scale(iterations: int, r: int) -> float:
    return (12 * whole("iterations", iterations, 0) + 4 / 3) * whole("r", r, 2)

"""The classic functions of the theory of evolutionary algorithms, for n variables of r values each.

Each is to be maximised. `k` is the length of a trap, or of a jump.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from allelo import checks
from allelo.arrays import MOST_VARIABLES, Ints
from allelo.kernels.random import Stream
from allelo.problems.problem import Formula, Problem, compiled


def onemax(n: int, r: int = 2) -> Problem:
    """The number of variables at their highest value."""
    return _problem("OneMax", n, r, _matches(r - 1), optimum=n, best=r - 1, block=1)


def value_sum(n: int, r: int = 2) -> Problem:
    """OneMax as the sum of the values."""
    return _problem("Sum of values", n, r, _sum, optimum=n * (r - 1), best=r - 1, block=1)


def leading_ones(n: int, r: int = 2) -> Problem:
    """The r-LeadingOnes of Ben Jedidia, Doerr and Krejca, which counts leading zeros."""
    return _problem("LeadingOnes", n, r, _leading_zeros, optimum=n, best=0, block=n)


def neutral(n: int, r: int = 2) -> Problem:
    """Always 0, so that only drift moves a model."""
    return _problem("Neutral", n, r, _zero, optimum=0, best=0, block=1)


def trap(n: int, k: int = 4, r: int = 2) -> Problem:
    """A block of k scores k if all are at the highest value, and otherwise k - 1 less the number that are."""
    return _problem(f"Trap-{k}", n, r, _traps(k, r - 1), optimum=n, best=r - 1, block=k)


def deceptive_leading_blocks(n: int, r: int = 2) -> Problem:
    """2 for each leading pair at the highest value, and 1 more if neither of the next pair is."""
    problem = _problem("DLB", n, r, _leading_blocks(r - 1), optimum=n, best=r - 1, block=2)
    return replace(problem, groups=[list(range(n))])


def jump(n: int, k: int = 3, r: int = 2) -> Problem:
    """OneMax plus k, but for a valley over the last k - 1 steps before the optimum."""
    return _problem(f"Jump-{k}", n, r, _jump(k, r - 1), optimum=n + checks.whole("k", k, 1, n), best=r - 1, block=n)


def hiff(n: int, r: int = 2) -> Problem:
    """Hierarchical if-and-only-if: each aligned block of 1, 2, 4, ... equal values scores its length."""
    if checks.whole("n", n) & (n - 1):
        raise ValueError(f"n must be a power of two, not {n}")
    return _problem("HIFF", n, r, _hiff, optimum=n * n.bit_length(), best=0, block=n)


def _problem(name: str, n: int, r: int, formula: Formula, *, optimum: float, best: int, block: int) -> Problem:
    """One whose solution has the value `best` everywhere, and whose groups are blocks of neighbours."""
    checks.whole("r", r, least=2)
    if checks.whole("n", n, 1, MOST_VARIABLES) % checks.whole("k", block):
        raise ValueError(f"n must be a multiple of the block length {block}, not {n}")
    groups = np.arange(n).reshape(-1, block).tolist()
    return Problem(f"{name} {n}x{r}", [r] * n, float(optimum), np.full(n, best), groups, formula)


@compiled
def _zero(x: Ints, stream: Stream) -> float:
    return 0.0


@compiled
def _sum(x: Ints, stream: Stream) -> float:
    return float(x.sum())


@compiled
def _leading_zeros(x: Ints, stream: Stream) -> float:
    count = 0
    while count < len(x) and x[count] == 0:
        count += 1
    return float(count)


@compiled
def _hiff(x: Ints, stream: Stream) -> float:
    total = 0
    run = 0  # of equal values, up to here
    for i in range(len(x)):
        run = run + 1 if i and x[i] == x[i - 1] else 1
        length = 1
        while length <= run and (i + 1) % length == 0:  # the blocks that end here
            total += length
            length *= 2
    return float(total)


@cache
def _matches(best: int) -> Formula:
    def formula(x: Ints, stream: Stream) -> float:
        count = 0
        for i in range(len(x)):
            count += x[i] == best
        return float(count)

    return compiled(formula)


@cache
def _traps(k: int, best: int) -> Formula:
    matches = _matches(best)

    def formula(x: Ints, stream: Stream) -> float:
        total = 0.0
        for start in range(0, len(x), k):
            count = matches(x[start : start + k], stream)
            total += k if count == k else k - 1 - count
        return total

    return compiled(formula)


@cache
def _leading_blocks(best: int) -> Formula:
    def formula(x: Ints, stream: Stream) -> float:
        for i in range(0, len(x), 2):
            if x[i] != best or x[i + 1] != best:
                return float(i + (x[i] != best and x[i + 1] != best))
        return float(len(x))

    return compiled(formula)


@cache
def _jump(k: int, best: int) -> Formula:
    matches = _matches(best)

    def formula(x: Ints, stream: Stream) -> float:
        count = matches(x, stream)
        return count + k if count <= len(x) - k or count == len(x) else len(x) - count

    return compiled(formula)

"""Compiled test problems with known optima. All are maximised: `maximize(problem, problem.space, ...)`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Self

import numba
import numpy as np

from allelo import checks
from allelo.arrays import MOST_VARIABLES, Ints
from allelo.kernels.random import Stream, new_stream, uniform

Formula = Callable[[Ints, Stream], float]  # the stream is for noise


@dataclass(frozen=True, eq=False)
class Problem:
    name: str
    space: list[int] = field(repr=False)
    optimum: float
    solution: Ints = field(repr=False)  # a point that reaches it
    groups: list[list[int]] = field(repr=False)  # the sets of variables that interact; they may overlap
    formula: Formula = field(repr=False)
    stream: Stream = field(default_factory=lambda: new_stream(np.random.default_rng()), repr=False)

    def __call__(self, x: Any) -> Any:
        """The value of a point, or of each row."""
        x = np.ascontiguousarray(x, np.int64)
        if x.shape[-1] != len(self.space) or x.min() < 0 or (x >= self._sizes).any():
            raise ValueError(f"{self.name} takes {len(self.space)} codes, each below its size; use problem.space")
        return self.formula(x, self.stream) if x.ndim == 1 else np.array([self.formula(row, self.stream) for row in x])

    @cached_property
    def _sizes(self) -> Ints:
        return np.array(self.space)

    def seeded(self, seed: int) -> Self:
        """A copy whose noise follows from a seed. Each run makes one from its own."""
        return replace(self, stream=new_stream(np.random.default_rng([seed, 1])))

    def __reduce__(self) -> Any:  # without the stream: workers must not all draw the same noise
        return Problem, (self.name, self.space, self.optimum, self.solution, self.groups, self.formula)


def onemax(n: int, r: int = 2) -> Problem:
    """The number of variables at their highest value."""
    return _problem("OneMax", n, r, n, r - 1, 1, _matches(r - 1))


def value_sum(n: int, r: int = 2) -> Problem:
    """OneMax as the sum of the values."""
    return _problem("Sum of values", n, r, n * (r - 1), r - 1, 1, _sum)


def leading_ones(n: int, r: int = 2) -> Problem:
    """The r-LeadingOnes of Ben Jedidia, Doerr and Krejca, which counts leading zeros."""
    return _problem("LeadingOnes", n, r, n, 0, n, _leading_zeros)


def neutral(n: int, r: int = 2) -> Problem:
    """Always 0, so that only drift moves a model."""
    return _problem("Neutral", n, r, 0, 0, 1, _zero)


def trap(n: int, k: int = 4, r: int = 2) -> Problem:
    """A block of k scores k if all are at the highest value, and otherwise k - 1 less the number that are."""
    return _problem(f"Trap-{k}", n, r, n, r - 1, k, _traps(k, r - 1))


def deceptive_leading_blocks(n: int, r: int = 2) -> Problem:
    """2 for each leading pair at the highest value, and 1 more if neither of the next pair is."""
    return replace(_problem("DLB", n, r, n, r - 1, 2, _leading_blocks(r - 1)), groups=[list(range(n))])


def jump(n: int, k: int = 3, r: int = 2) -> Problem:
    """OneMax plus k, but for a valley over the last k - 1 steps before the optimum."""
    return _problem(f"Jump-{k}", n, r, n + checks.whole("k", k, 1, n), r - 1, n, _jump(k, r - 1))


def hiff(n: int, r: int = 2) -> Problem:
    """Hierarchical if-and-only-if: each aligned block of 1, 2, 4, ... equal values scores its length."""
    if checks.whole("n", n) & (n - 1):
        raise ValueError(f"n must be a power of two, not {n}")
    return _problem("HIFF", n, r, n * n.bit_length(), 0, n, _hiff)


def nk_chain(n: int, k: int = 3, r: int = 2, seed: int = 0) -> Problem:
    """A random table over every k neighbours. Dynamic programming gives the optimum."""
    checks.whole(
        "the number of table entries, about n·r^k,", n * checks.whole("r", r, 2) ** checks.whole("k", k, 1, n), 1, 10**7
    )
    tables, states = np.random.default_rng(seed).integers(1024, size=(n - k + 1, r**k)), r ** (k - 1)
    best, dropped = np.zeros(states, np.int64), []  # by the last k - 1 values
    for table in tables:
        totals = (best.repeat(r) + table).reshape(r, states)
        best = totals.max(axis=0)
        dropped.append(totals.argmax(axis=0))
    solution = [int(code) for code in np.unravel_index(best.argmax(), (r,) * (k - 1))]
    for choice in dropped[::-1]:
        solution.insert(0, int(choice[sum(code * r**p for p, code in enumerate(solution[: k - 1][::-1]))]))

    def formula(x: Ints, stream: Stream) -> float:
        total, cell = 0.0, 0
        for i in range(n):
            cell = cell % states * r + x[i]
            total += tables[i - k + 1, cell] if i >= k - 1 else 0
        return total

    groups = [list(range(i, i + k)) for i in range(n - k + 1)]
    return Problem(f"NK-{k} {n}x{r}", [r] * n, float(best.max()), np.array(solution), groups, _compiled(formula))


def noisy(problem: Problem, sigma: float) -> Problem:
    """Adds Gaussian noise to each call."""
    inner, sigma = problem.formula, checks.real("sigma", sigma, 0)

    def formula(x: Ints, stream: Stream) -> float:
        radius = math.sqrt(-2 * math.log(1 - uniform(stream)))
        return inner(x, stream) + sigma * radius * math.cos(2 * math.pi * uniform(stream))

    return replace(problem, name=f"Noisy {problem.name}", formula=_compiled(formula))


def shuffled(problem: Problem, seed: int = 0) -> Problem:
    """Shuffles the variables and relabels each one's values, so that neither position nor code tells anything."""
    rng, inner, sizes = np.random.default_rng(seed), problem.formula, problem.space
    place, meaning = rng.permutation(len(sizes)), np.full((len(sizes), max(sizes)), -1)
    for i, size in enumerate(sizes):
        meaning[i, :size] = rng.permutation(size)

    def formula(x: Ints, stream: Stream) -> float:
        plain = np.empty(len(x), np.int64)
        for i in range(len(x)):
            plain[i] = meaning[i, x[place[i]]]
        return inner(plain, stream)

    origin = np.argsort(place)
    solution = (meaning == problem.solution[:, None]).argmax(axis=1)[origin]
    groups = [sorted(place[group].tolist()) for group in problem.groups]
    space = [sizes[i] for i in origin]
    return replace(problem, space=space, solution=solution, groups=groups, formula=_compiled(formula))


class IOH:
    """An integer problem of the `ioh` package. Each run resets it, so an attached logger sees separate runs."""

    def __init__(self, problem: Any) -> None:
        self.problem, self.lowest = problem, np.asarray(problem.bounds.lb)
        self.space: Sequence[int] = (np.asarray(problem.bounds.ub) - self.lowest + 1).tolist()
        self.name, self.optimum = problem.meta_data.name, float(problem.optimum.y)

    def __call__(self, x: Ints) -> Any:
        return self.problem((x + self.lowest).tolist())

    def seeded(self, seed: int) -> Self:
        if self.problem.state.evaluations:
            self.problem.reset()
        return self


def _problem(name: str, n: int, r: int, optimum: float, best: int, block: int, formula: Formula) -> Problem:
    checks.whole("r", r, least=2)
    if checks.whole("n", n, 1, MOST_VARIABLES) % checks.whole("k", block):
        raise ValueError(f"n must be a multiple of the block length {block}, not {n}")
    groups = np.arange(n).reshape(-1, block).tolist()
    return Problem(f"{name} {n}x{r}", [r] * n, float(optimum), np.full(n, best), groups, formula)


def _compiled(function: Formula) -> Formula:
    formula: Formula = numba.njit(function)
    return formula


@_compiled
def _zero(x: Ints, stream: Stream) -> float:
    return 0.0


@_compiled
def _sum(x: Ints, stream: Stream) -> float:
    return float(x.sum())


@_compiled
def _leading_zeros(x: Ints, stream: Stream) -> float:
    count = 0
    while count < len(x) and x[count] == 0:
        count += 1
    return float(count)


@_compiled
def _hiff(x: Ints, stream: Stream) -> float:
    total, run = 0, 0
    for i in range(len(x)):
        run = run + 1 if i and x[i] == x[i - 1] else 1
        length = 1
        while length <= run and (i + 1) % length == 0:  # the blocks that end here
            total, length = total + length, 2 * length
    return float(total)


@cache
def _matches(best: int) -> Formula:
    def formula(x: Ints, stream: Stream) -> float:
        count = 0
        for i in range(len(x)):
            count += x[i] == best
        return float(count)

    return _compiled(formula)


@cache
def _traps(k: int, best: int) -> Formula:
    matches = _matches(best)

    def formula(x: Ints, stream: Stream) -> float:
        total = 0.0
        for start in range(0, len(x), k):
            count = matches(x[start : start + k], stream)
            total += k if count == k else k - 1 - count
        return total

    return _compiled(formula)


@cache
def _leading_blocks(best: int) -> Formula:
    def formula(x: Ints, stream: Stream) -> float:
        for i in range(0, len(x), 2):
            if x[i] != best or x[i + 1] != best:
                return float(i + (x[i] != best and x[i + 1] != best))
        return float(len(x))

    return _compiled(formula)


@cache
def _jump(k: int, best: int) -> Formula:
    matches = _matches(best)

    def formula(x: Ints, stream: Stream) -> float:
        count = matches(x, stream)
        return count + k if count <= len(x) - k or count == len(x) else len(x) - count

    return _compiled(formula)

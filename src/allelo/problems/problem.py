"""What a test problem is, and the problems that are made from others."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numba
import numpy as np

from allelo import checks
from allelo.arrays import Ints
from allelo.kernels.jit import lean
from allelo.kernels.random import Stream, new_stream, uniform

type Formula = Callable[[Ints, Stream], float]  # the stream is for noise


@dataclass(frozen=True, eq=False)
class Problem:
    """A function to maximise, and what is known of it.

    Attributes:
        space: The number of values of each variable.
        optimum, solution: The best value and a point that has it, or None where they are not known.
        groups: The sets of variables that interact. They may overlap.
        noise_free: For a noisy problem, the same without the noise.
    """

    name: str
    space: list[int] = field(repr=False)
    optimum: float | None
    solution: Ints | None = field(repr=False)
    groups: list[list[int]] = field(repr=False)
    formula: Formula = field(repr=False)
    noise_free: Problem | None = field(default=None, repr=False)
    stream: Stream = field(default_factory=lambda: new_stream(np.random.default_rng()), repr=False)

    def __call__(self, x: Any) -> Any:
        """The value of a point, or of each row."""
        x = np.ascontiguousarray(x, np.int64)
        if x.ndim > 1:
            return np.array([self(row) for row in x])
        if not _fits(x, self._sizes):
            raise ValueError(f"{self.name} takes {len(self.space)} codes, each below its size; use problem.space")
        return self.formula(x, self.stream)

    @cached_property
    def _sizes(self) -> Ints:
        return np.array(self.space)

    def seeded(self, seed: int) -> Self:
        """A copy whose noise follows from a seed. Each run makes one from its own."""
        return replace(self, stream=new_stream(np.random.default_rng([seed, 1])))

    def __reduce__(self) -> Any:  # without the stream: workers must not all draw the same noise
        return Problem, tuple(getattr(self, each.name) for each in fields(self) if each.name != "stream")


def compiled(function: Formula) -> Formula:
    """Not a kernel, since a formula holds its instance's numbers and so cannot be kept on disk."""
    formula: Formula = numba.njit(function)
    return formula


def noisy(problem: Problem, sigma: float) -> Problem:
    """A problem with Gaussian noise on each call.

    Args:
        sigma: The standard deviation of the noise.
    """
    inner = problem.formula
    sigma = checks.real("sigma", sigma, 0)

    def formula(x: Ints, stream: Stream) -> float:
        radius = math.sqrt(-2 * math.log(1 - uniform(stream)))
        return inner(x, stream) + sigma * radius * math.cos(2 * math.pi * uniform(stream))

    name = f"Noisy {problem.name}"
    return replace(problem, name=name, formula=compiled(formula), noise_free=problem.noise_free or problem)


def shuffled(problem: Problem, seed: int = 0) -> Problem:
    """A problem with its variables shuffled and their values relabelled, so that no position or code tells anything.

    Args:
        seed: Chooses the order and the labels.
    """
    rng = np.random.default_rng(seed)
    inner = problem.formula
    sizes = problem.space
    place = rng.permutation(len(sizes))  # where each variable goes
    meaning = np.full((len(sizes), max(sizes)), -1)  # the old code of each new one
    for i, size in enumerate(sizes):
        meaning[i, :size] = rng.permutation(size)

    def formula(x: Ints, stream: Stream) -> float:
        plain = np.empty(len(x), np.int64)
        for i in range(len(x)):
            plain[i] = meaning[i, x[place[i]]]
        return inner(plain, stream)

    origin = np.argsort(place)
    return replace(
        problem,
        space=[sizes[i] for i in origin],
        solution=None if problem.solution is None else (meaning == problem.solution[:, None]).argmax(axis=1)[origin],
        groups=[sorted(place[group].tolist()) for group in problem.groups],
        formula=compiled(formula),
        noise_free=problem.noise_free and shuffled(problem.noise_free, seed),
    )


class IOH:
    """An integer problem of the `ioh` package. Each run resets it, so an attached logger sees separate runs.

    Args:
        problem: What `ioh.get_problem` returned.
    """

    def __init__(self, problem: Any) -> None:
        self.problem = problem
        self.lowest = np.asarray(problem.bounds.lb)
        self.space: Sequence[int] = (np.asarray(problem.bounds.ub) - self.lowest + 1).tolist()
        self.name = problem.meta_data.name
        self.optimum = float(problem.optimum.y)

    def __call__(self, x: Ints) -> Any:
        return self.problem((x + self.lowest).tolist())

    def seeded(self, seed: int) -> Self:
        if self.problem.state.evaluations:
            self.problem.reset()
        return self


@lean
def _fits(x: Ints, sizes: Ints) -> bool:
    fits = len(x) == len(sizes)
    for i in range(len(x) if fits else 0):
        fits &= 0 <= x[i] < sizes[i]
    return fits

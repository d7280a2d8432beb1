"""What a method is, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from allelo.arrays import Bools, Codes, Floats, Population
from allelo.kernels.random import Stream, new_stream
from allelo.methods.account import Account
from allelo.models.frequencies import Frequencies
from allelo.ranking.averages import lower_fence, spread, spread_within
from allelo.ranking.fitness import INFEASIBLE
from allelo.trials.log import Log
from allelo.work.work import Job


class Outcomes(NamedTuple):
    """A row a result. A failure has NaN for all gains and slacks."""

    points: Codes
    gains: Floats  # a column an objective; higher is better
    slacks: Floats  # a column for each bound of a limit, which is met at 0 and above


class Context:
    """One run, as its method sees it. A point is a row of numbers, and a higher value is better."""

    def __init__(self, log: Log, rng: np.random.Generator) -> None:
        self._log = log
        self.rng = rng
        self.space = log.space
        self.sizes = log.space.sizes
        self.ordered = log.space.ordered
        self.archive = log.archive
        self.front = log.front
        self.objectives = len(log.goal.objectives)
        self.limits = len(log.goal.columns) - self.objectives
        self.floor = INFEASIBLE if self.limits and self.objectives == 1 else -np.inf  # values above it meet the limits

        # What the run may change on the way.
        self.budget: int | None = None
        self.time_limit = np.inf  # in seconds. A method may plan by it, but must read no clock
        self.noisy = False
        self.start: Codes | None = None  # the first start point that the user gave
        self.width = 1  # points out at a time
        self.generation = 1  # a generation that sizes itself is a multiple of this, to keep the evaluator busy
        self.hints: list[tuple[Codes, float]] = []  # results that no job asked for

        # What the method reports back.
        self.account = Account()  # for the calls of the job that starts next
        self.model: Any = None
        self.population: Population | None = None
        self.terms: Any = None  # the exact model, as far as one was learned
        self.favourite: Codes | None = None  # under noise, the point that it believes in
        self.drift: list[tuple[int, float]] = []  # at each restart: the calls so far, and the drift a call
        self.iterations = np.zeros(1, np.int64)

    def updated(self, model: Any, population: Population | None = None) -> None:
        """Count an iteration, and show its model to the user's callback."""
        self.model = model
        self.population = population
        self.iterations[0] += 1

    def restarted(self, tick: float, calls_ago: int = 0) -> None:
        """Note for `Result.drift` that a fresh model began, and how much drift each of its calls adds."""
        self.drift.append((self.calls - calls_ago, tick))

    @property
    def best(self) -> float:
        return float(self._log.tally["best"])

    @property
    def stored(self) -> int:
        """Results so far, counting those that were known."""
        return self._log.stored

    @property
    def calls(self) -> int:
        """The length of the run so far. Results that were known cost no call."""
        return int(self._log.tally["calls"])

    @property
    def left(self) -> float:
        """The calls that the budget still allows."""
        return (self.budget or np.inf) - self.calls

    @property
    def since_record(self) -> int:
        """Results since the best one."""
        return self.stored - self.archive.champion_serial()

    @cached_property
    def changes(self) -> int:
        """The points that differ from any one point in a single listed variable."""
        return int((self.sizes - 1).sum())

    def catches_up(self, value: float, gain: float) -> bool:
        """Whether a local search would pass the best value, if it gained so much more. If not, it should restart."""
        return gain > self.best - value

    def best_point(self) -> Codes:
        """To search on from. Variables that do not exist in it are drawn at random."""
        return self.redraw_inactive(self.archive.champion())

    def redraw_inactive(self, point: Codes) -> Codes:
        """The point, with random entries for the variables that do not exist in it."""
        return np.asarray(self.space.redraw_inactive(self.rng, point[None])[0])

    def recent(self, most: int) -> Population:
        """The newest results, oldest first."""
        rows = self.archive.rows(self.stored - most)
        return Population(self.archive.points[rows], np.fmax(self.archive.values[rows], -np.inf))

    def outcomes(self, most: int | None = None) -> Outcomes:
        """The newest results with all of their scores, oldest first."""
        rows = self.archive.rows(0 if most is None else self.stored - most)
        scores = self._log.scores(rows)
        return Outcomes(self.archive.points[rows], scores[:, : self.objectives], scores[:, self.objectives :])

    def outcomes_of(self, points: Codes) -> tuple[Floats, Floats]:
        """The gains and slacks of some points. They are NaN for one that failed or has no result."""
        rows = self._log.find(self.space.canonical(points))
        scores = np.where(rows[:, None] >= 0, self._log.scores(rows), np.nan)
        return scores[:, : self.objectives], scores[:, self.objectives :]

    def noise_share(self) -> float:
        """The share of the variance of the first gain that repeats show to be noise."""
        repeated = (np.array([repeat.scores[0] for repeat in each]) for each in self._log.repeats.values())
        groups = [finite for gains in repeated if len(finite := gains[np.isfinite(gains)]) > 1]
        gains = self._log.scores(self.archive.rows())[:, 0]
        gains = gains[np.isfinite(gains)]
        if not groups or not len(gains):
            return 0
        floor = lower_fence(gains)  # or penalties would make any noise look slight
        noise = float(spread_within([np.maximum(each, floor) for each in groups]))
        total = float(spread(np.maximum(gains, floor)))
        return (noise / total) ** 2 if noise < total else 1

    def reweigh(self, weights: Floats) -> None:
        """Make each point's value, also of those in the archive, a weighted sum of its gains and then its slacks."""
        self._log.reweigh(weights)

    def is_new(self, points: Codes) -> Bools:
        """Which canonical points are neither evaluated nor out."""
        return self._log.is_new(points)

    def pending(self) -> Codes:
        """The points that are being evaluated."""
        return np.array(list(self._log.out.values()), self.space.dtype).reshape(-1, len(self.space))

    def admissible(self, points: Codes) -> Codes:
        """The points, repaired and canonical, less those that a constraint forbids."""
        return self.space.admissible(self.rng, points)

    def position(self, name: Hashable, where: str) -> int:
        """The place of a variable that the settings name."""
        return self.space.index(name, where)

    def take_best_hint(self) -> tuple[Codes, float] | None:
        self.hints[:] = sorted((hint for hint in self.hints if hint[1] > -np.inf), key=lambda hint: hint[1])[-10:]
        return self.hints.pop() if self.hints else None

    def random_points(self, count: int) -> Codes:
        return self.space.sample(self.rng, count)

    @cached_property
    def uniform(self) -> Frequencies:
        return Frequencies(self.sizes)

    @cached_property
    def stream(self) -> Stream:
        """Random numbers for kernels."""
        return new_stream(self.rng)


class Method(ABC):
    """The base of a search method: frozen settings, and a generator of jobs.

    Attributes:
        generational: Like the papers' methods, it has one job and samples a model. To keep its counts exact, it gets
            no cache and no check for noise unless the user asks.
        widest: The most points that it can have out at once and still be itself.
        takes_reals, takes_several_objectives: What it can search. A run refuses the rest.
    """

    generational: ClassVar[bool] = True
    widest: ClassVar[int | None] = None
    takes_reals: ClassVar[bool] = False
    takes_several_objectives: ClassVar[bool] = False

    @abstractmethod
    def jobs(self, context: Context) -> Iterator[Job]:
        """Jobs that may run side by side. The run starts another whenever those under way all wait for values.

        When the one job of a generational method waits, the run draws more points from `context.model`.
        """

"""The r-PBIL and the r-UMDA, its case of rate 1: Algorithms 3 and 2 of Ben Jedidia, Doerr and Krejca (2023)."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from allelo import checks
from allelo.methods import drift
from allelo.methods.eda import EDA, doubling
from allelo.methods.method import Context, Method
from allelo.models.frequencies import Frequencies, lower_borders
from allelo.models.selection import Truncation
from allelo.work.work import Job

PRESSURE = 4  # population over selected, where only one of them is given
TOLERANCE = 4.0  # the relative variance that drift may reach before a restart


@dataclass(frozen=True)
class PBIL(Method):
    """Move each frequency a share `rate` of the way to its share among the best `selected` of `population` points.

    `margins` is True for the paper's borders, False for none, or the lower border.
    With neither size given, it restarts with twice the size whenever drift is due.
    """

    population: int | None = None
    selected: int | None = None
    rate: float = 0.5
    margins: bool | float = True

    def __post_init__(self) -> None:
        checks.real("rate", self.rate, 0, 1)
        if self.population is not None:
            checks.whole("population", self.population)
        if self.selected is not None:
            checks.whole("selected", self.selected, 1, self.population or float("inf"))
        if self.population is None and self.selected is None:
            checks.positive("rate, with no population given,", self.rate)

    def jobs(self, context: Context) -> Iterator[Job]:
        lower_borders(context.sizes, self.margins)
        if population := self.population or PRESSURE * (self.selected or 0):
            return self._loop(context, population).jobs(context)
        return iter([self._restarts(context)])

    def _loop(self, context: Context, population: int) -> EDA:
        model = Frequencies(context.sizes, self.rate, self.margins)
        return EDA(model, population, Truncation(self.selected or max(population // PRESSURE, 1)))

    def _restarts(self, context: Context) -> Job:
        for population in doubling(context, 2 * PRESSURE * drift.alphabet(context.sizes)):
            loop, tick = self._loop(context, population), self.rate**2 * PRESSURE / population
            yield from islice(
                loop.evolve(context, loop.model), drift.updates_until_drift(context.sizes, tick, TOLERANCE)
            )


@dataclass(frozen=True)
class UMDA(Method):
    """Set each frequency to its share among the best `selected` of `population` points. Otherwise as `PBIL`."""

    population: int | None = None
    selected: int | None = None
    margins: bool | float = True

    def __post_init__(self) -> None:
        self._as_pbil()

    def jobs(self, context: Context) -> Iterator[Job]:
        return self._as_pbil().jobs(context)

    def _as_pbil(self) -> PBIL:
        return PBIL(self.population, self.selected, 1.0, self.margins)

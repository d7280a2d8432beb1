"""The extended compact genetic algorithm, as Radetic and Pelikan (2010) ran it, for any alphabet."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from allelo import checks
from allelo.arrays import Ints
from allelo.methods import drift
from allelo.methods.eda import EDA, SELF_SIZED_GENES, doubling
from allelo.methods.method import Context, Method
from allelo.models import replacement
from allelo.models.marginal_product import MarginalProduct
from allelo.models.selection import Tournament
from allelo.work.work import Job

REPLACEMENTS = {"full": replacement.full, "elitist": replacement.elitist, "restricted": replacement.restricted}
PATIENCE = 10  # generations without a better point before a restart


@dataclass(frozen=True)
class ECGA(Method):
    """Learn groups of variables from the winners of tournaments, and sample each group as a whole.

    `groups` fixes the groups instead; variables left out stand alone. `penalty` multiplies the cost of a larger
    model: above 1, fewer groups are spurious and more are missed.
    With no population given, it restarts with twice the size whenever it has converged.
    """

    population: int | None = None
    tournament: int = 8
    replacement: str = "full"
    groups: Sequence[Sequence[Hashable]] | None = None
    penalty: float = 1.0

    def __post_init__(self) -> None:
        if self.population is not None:
            checks.whole("population", self.population, least=2)
        checks.whole("tournament", self.tournament)
        checks.one_of("replacement", self.replacement, REPLACEMENTS)
        checks.real("penalty", self.penalty, 0)

    def jobs(self, context: Context) -> Iterator[Job]:
        group = self._numbered_groups(context)
        if self.population is None:
            return iter([self._restarts(context, group)])
        return self._loop(context, self.population, group).jobs(context)

    def _loop(self, context: Context, population: int, group: Ints | None) -> EDA:
        model = MarginalProduct(context.sizes, group, self.penalty, int(context.rng.integers(2**63)))
        offspring = population // 2 if self.replacement == "elitist" else population
        return EDA(model, population, Tournament(self.tournament), REPLACEMENTS[self.replacement], offspring)

    def _restarts(self, context: Context, group: Ints | None) -> Job:
        # Learning groups takes time in n² a generation, which small populations would pay too often.
        least = min(len(context.sizes) // 16, SELF_SIZED_GENES // len(context.sizes))
        for population in doubling(context, max(16 * drift.alphabet(context.sizes), least)):
            loop, best, stale = self._loop(context, population, group), -math.inf, 0
            context.population = None
            for work in loop.evolve(context, loop.model):
                if context.population:
                    points, values = context.population
                    best, stale = max(best, values.max()), 0 if values.max() > best else stale + 1
                    if stale >= PATIENCE or (points == points[0]).all():
                        break
                yield work

    def _numbered_groups(self, context: Context) -> Ints | None:
        if self.groups is None:
            return None
        group, grouped = np.arange(len(context.sizes)), set()
        for number, names in enumerate(self.groups, start=len(group)):
            if isinstance(names, str) or not hasattr(names, "__iter__"):
                raise TypeError(f"groups must be a list of lists of variables, but it holds {names!r}")
            for name in names:
                if (i := context.position(name, "groups")) in grouped:
                    raise ValueError(f"groups overlap: variable {name!r} is named twice")
                grouped.add(i)
                group[i] = number
        return group

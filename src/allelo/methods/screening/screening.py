"""Bayesian optimisation: models of the outcomes screen many candidates, and only the most promising is evaluated."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from allelo.arrays import Codes, Floats, starts
from allelo.methods.method import Context, Method
from allelo.methods.screening.acquisition import Acquisition
from allelo.methods.screening.candidates import CandidateSearch
from allelo.methods.screening.embedding import Embedding
from allelo.methods.screening.models import Models, ranking
from allelo.methods.screening.settings import Settings
from allelo.methods.screening.spread import Novelty
from allelo.models.model import Inspectable
from allelo.space import Space
from allelo.work.batch import evaluate
from allelo.work.work import Job


@dataclass(frozen=True)
class Screening(Method):
    """For budgets of tens to hundreds of evaluations, on any space, with any objectives and limits.

    Args:
        settings: Its priors, and how much work it spends on a point.
    """

    settings: Settings = field(default_factory=Settings, repr=False)
    generational = False
    takes_reals = True
    takes_several_objectives = True

    def jobs(self, context: Context) -> Iterator[Job]:
        screen = Screen(context, self.settings)
        while True:
            yield screen.job()


class Screen:
    """One run. Each job chooses a point from all results so far, and evaluates it."""

    def __init__(self, context: Context, settings: Settings) -> None:
        self.context = context
        self.settings = settings
        self.embedding = Embedding(context.space, settings)
        self.models = Models(context, self.embedding)
        self._out: dict[int, Codes] = {}
        self._changes = 1.0  # above 1, so many more variables are changed in the most promising point

    def job(self) -> Job:
        self.models.read()
        point = self._most_promising() if self.models.informative else self._farthest()
        if point is None:
            point = self.context.random_points(1)[0]
        best = self.context.best
        self._out[id(point)] = point
        _, (value,) = yield from evaluate(point[None].copy())
        del self._out[id(point)]
        is_tie = value == best > -np.inf
        factor = self.settings.widening if is_tie else 1 / self.settings.widening
        self._changes = min(max(self._changes * factor, 1), len(point))

    def _pending(self) -> Codes:
        """Under noise a point may be out several times at once, so the run keeps no list of them."""
        context = self.context
        pending = context.pending()
        if context.noisy and self._out:
            pending = context.space.canonical(np.array(list(self._out.values())))
        return pending[-self.settings.most :]

    def _most_promising(self) -> Codes | None:
        context, models = self.context, self.models
        models.update()
        acquisition = Acquisition(models, self._pending())
        order, leaders = ranking(acquisition.standing, context.objectives, context.rng)
        ranked = models.points[models.succeeded[order]]
        context.favourite = ranked[0]
        context.updated(Elite(context.space, ranked[: len(ranked) // 5 + 1]))
        search = CandidateSearch(context, acquisition, self.settings)
        if len(neglected := self._in_neglected_branches()) and (point := search.best_of(neglected, 0)) is not None:
            return point
        worst = models.scores[models.succeeded[order[-1]]]
        if self._stays_near() and (models.scores == worst).all(axis=1).mean() > 1 / 2:  # most results are dead
            parents = ranked[context.rng.integers(leaders, size=self.settings.candidates)]
            if (point := search.best_of(context.space.neighbours(context.rng, parents), climbs=0)) is not None:
                return point
        point = search.best_of(search.around(ranked, leaders), self.settings.climbs)
        if point is None or self._changes < 2:
            return point
        copies = np.tile(point, (self.settings.tries, 1))
        further = search.best_of(context.space.neighbours(context.rng, copies, self._changes - 1), climbs=0)
        return point if further is None else further

    def _stays_near(self) -> bool:
        """Far from a user's start, all may be dead. If results suggest so, three points in four change one variable."""
        turn = self.context.stored + len(self._pending())
        return self.context.start is not None and turn >= 2 * self.settings.first and turn % 4 > 0

    def _in_neglected_branches(self) -> Codes:
        """Random points in those that have had too few trials. A branch is a value of a variable in a condition.

        Other branches say little about it, so one poor result must not close it. Its due grows as the root of the run.
        """
        context, space = self.context, self.context.space
        parents = {need.parent for options in space.conditions.values() for needs in options for need in needs}
        if not parents:
            return self.models.points[:0]
        tried = np.concatenate([self.models.points, self._pending()])
        candidates = context.random_points(self.settings.candidates)
        was_active, is_active = space.active(tried), space.active(candidates)
        neglected = np.zeros(len(candidates), bool)
        for i in parents:
            counts = np.bincount(tried[was_active[:, i], i].astype(int), minlength=space.sizes[i])
            due = math.isqrt(len(tried) // (len(parents) * len(counts)))
            neglected |= is_active[:, i] & (counts[candidates[:, i].astype(int)] < due)
        return np.asarray(candidates[neglected])

    def _farthest(self) -> Codes | None:
        """With nothing to model yet, the candidate that is least like the points so far."""
        context = self.context
        pending = self._pending()
        novelty = Novelty(self.embedding, np.concatenate([self.models.points, pending]))
        candidates = context.random_points(self.settings.candidates // 4)
        if context.start is not None and self._stays_near():
            candidates = context.space.neighbours(context.rng, np.tile(context.start, (len(candidates), 1)))
        return CandidateSearch(context, novelty, self.settings).best_of(candidates, climbs=0)


class Elite(Inspectable):
    """What a callback sees as the model: how often each value occurs in the best fifth of the results."""

    def __init__(self, space: Space, points: Codes) -> None:
        self.sizes = space.sizes
        self._codes = np.where(space.continuous, 0, points).astype(np.int64)

    def marginals(self) -> Floats:
        offsets = starts(self.sizes)
        return np.bincount((self._codes + offsets[:-1]).ravel(), minlength=offsets[-1]) / len(self._codes)

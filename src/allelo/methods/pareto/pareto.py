"""Several objectives in a long run: evolution of the front, beside engines that use the structure of choices."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from allelo.arrays import Floats
from allelo.methods.factors.factors import ExactModel
from allelo.methods.method import Context, Method
from allelo.methods.moves import try_points
from allelo.methods.pareto.evolution import Evolution
from allelo.methods.pareto.models import OutcomeModels
from allelo.methods.pareto.weightings import weighting_with_slacks
from allelo.methods.pyramid.pyramid import Pyramid
from allelo.methods.waiting import to_their_end
from allelo.ranking.averages import units
from allelo.work.work import Job

SAMPLE = 30  # results from which the outcomes' units are taken
WARM_UP = 3  # evaluations of evolution for each value in the space, which give the model a good anchor
LONGEST_ASCENT = 20  # of the pyramid, in evaluations for each value in the space
EFFORT = 40  # steps of annealing on the models for each evaluation; five times as many found no more of the front

# Evolution's evaluations for each one of another engine's.
WHILE_LEARNING = 0.1
ONCE_LEARNED = 30
WHILE_MIXING = 1


@dataclass(frozen=True)
class Pareto(Method):
    """Evolve the front. On choices, also learn an exact model of each outcome, or else mix along weightings."""

    generational = False
    takes_reals = True
    takes_several_objectives = True

    def jobs(self, context: Context) -> Iterator[Job]:
        while context.stored < SAMPLE:
            yield try_points(context.random_points(1))
        scale = units(np.hstack(context.outcomes(1000)[1:]))
        evolution = Evolution(context, scale).jobs()
        if context.space.discrete and context.objectives > 1:
            while context.stored < WARM_UP * context.changes:
                yield next(evolution)
            if not context.space.sums:  # the model needs exactly the points that it asks for
                yield from _beside(context, evolution, _modelling(context, scale))
            yield from _beside(context, evolution, _mixing(context, scale))
        yield from evolution


def _beside(context: Context, evolution: Iterator[Job], jobs: Iterator[tuple[Job | None, float]]) -> Iterator[Job]:
    """Share with an engine until it ends, or the values turn out noisy. Each of its jobs comes with evolution's due."""
    owed = 0.0
    while not context.noisy and (turn := next(jobs, None)):
        job, due = turn
        before = context.stored
        yield job or next(evolution)
        owed += due * (context.stored - before + 0.1) if job else 0  # a job whose points are all known counts too
        while owed > 0:
            before = context.stored
            yield next(evolution)
            owed -= context.stored - before + 1


def _modelling(context: Context, scale: Floats) -> Iterator[tuple[Job, float]]:
    """Learn the terms of one weighted sum, and now and then evaluate the front that they predict."""
    context.reweigh(context.rng.uniform(0.8, 1.2, len(scale)) / scale)  # random, so that no two terms cancel
    model = ExactModel(context, np.flatnonzero(context.sizes > 1).tolist(), effort=EFFORT)
    outcomes = OutcomeModels(context, model.terms, scale)
    searched_at = context.stored
    for job in model.jobs():
        yield job, WHILE_LEARNING if model.learning else ONCE_LEARNED
        waited = context.stored - searched_at
        # Time and evaluations keep in step with the run's, and go mostly to a model that has just become good.
        ripe = model.nearly_complete and model.learning
        if model.terms.count and waited > max(searched_at * (0.05 if ripe else 0.2), SAMPLE):
            searched_at = context.stored
            effort = waited * (EFFORT if ripe else EFFORT // 10)
            points = outcomes.front(effort)[: waited if ripe else waited // 10]
            if len(points):
                yield try_points(points), 0


def _mixing(context: Context, scale: Floats) -> Iterator[tuple[Job | None, float]]:
    """Each ascent of one shared pyramid has a weighting of its own, as in MO-P3 (Przewozniczek et al. 2021)."""
    ascents = Pyramid().jobs(context)
    while True:
        context.reweigh(weighting_with_slacks(context) / scale)
        for job in to_their_end(context, itertools.islice(ascents, context.width), LONGEST_ASCENT * context.changes):
            yield job, WHILE_MIXING

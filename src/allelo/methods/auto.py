"""The default method: it opens with the engine that suits the space, then funds whichever engine is paying."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from allelo.methods.annealing import PASSES, Annealer
from allelo.methods.factors import Factoring
from allelo.methods.method import Context, Method
from allelo.methods.pyramid import Levels, Pyramid
from allelo.methods.regression import Regression, trend
from allelo.methods.screening import Screening
from allelo.methods.sharing import as_long_as, shared
from allelo.methods.sieve import Sifting
from allelo.work.work import Job

FEW_VARIABLES, MANY_VARIABLES, SCREENED = 24, 500, 300  # for screening


@dataclass(frozen=True)
class Auto(Method):
    generational = False

    def jobs(self, context: Context) -> Iterator[Job]:
        if _suits_screening(context):
            limit = max(SCREENED, 6 * min(context.width, 200))
            yield from as_long_as(lambda: context.stored < limit, Screening().jobs(context))
        yield from as_long_as(lambda: not context.noisy, _without_noise(context))
        yield from _under_noise(context)


def _suits_screening(context: Context) -> bool:
    """Few variables, or too few evaluations or rounds for the other engines to get far."""
    n, rounds = len(context.sizes), (context.budget or math.inf) / context.width
    short = _ends_within(context, max(context.changes, PASSES * n))
    return n <= FEW_VARIABLES or short or ((rounds < 12 or context.repairs) and n <= MANY_VARIABLES)


def _ends_within(context: Context, evaluations: int) -> bool:
    """And soon enough, on few enough variables, for screening to be quick."""
    left = (context.budget or math.inf) - int(context.archive.tally[0]["calls"])
    return left <= min(evaluations, 1000) and len(context.sizes) <= MANY_VARIABLES


def _without_noise(context: Context) -> Iterator[Job]:
    pyramid = Levels(context)
    if not context.repairs:  # the sieve and the exact model need exactly the points that they ask for
        sifting = Sifting(context)
        yield from sifting.jobs()
        factoring = Factoring(context, sifting.live)
        yield from shared(context, factoring.jobs(), pyramid.jobs(), lambda: 1 if factoring.learning else 0.1)
        yield from factoring.as_product()
        if _ends_within(context, PASSES * context.changes):  # the engines below would start afresh too late
            yield from Screening().jobs(context)
        if factoring.outgrown:  # blocks too wide to tabulate are what mixing is for
            yield from pyramid.jobs()
        yield from trend(context)
        context.hints.append((context.archive.champion(), context.best))
    annealer = Annealer(context)
    yield from shared(context, annealer.jobs(), pyramid.jobs(), lambda: 0.85 if annealer.best >= pyramid.best else 0.15)


def _under_noise(context: Context) -> Iterator[Job]:
    enough = context.stored + 30 * context.sizes.sum()  # for the regression to have found what it can
    regression, pyramid = Regression().jobs(context), Pyramid().jobs(context)
    yield from shared(context, regression, pyramid, lambda: 1 if context.stored < enough else 0.5)

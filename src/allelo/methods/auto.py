"""The default method: it opens with the engine that suits the space, then funds whichever engine is paying."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from allelo.methods.factors import Factoring
from allelo.methods.method import Context, Method
from allelo.methods.pyramid import Pyramid
from allelo.methods.regression import MOST_GENES, Regression
from allelo.methods.screening import Screening
from allelo.methods.sieve import Sifting
from allelo.work.work import Job

FEW_VARIABLES, SCREENED = 24, 300


@dataclass(frozen=True)
class Auto(Method):
    generational = False

    def jobs(self, context: Context) -> Iterator[Job]:
        if _suits_screening(context):
            limit = max(SCREENED, 6 * min(context.width, 200))
            yield from _while(lambda: context.stored < limit, Screening().jobs(context))
        yield from _while(lambda: not context.noisy, _without_noise(context))
        yield from _under_noise(context)


def _suits_screening(context: Context) -> bool:
    """Few variables, or too few evaluations or rounds for a pass over them."""
    n, budget = len(context.sizes), context.budget or math.inf
    short = budget < min(int(context.sizes.sum()) - n, 1000) or budget < 12 * context.width
    return n <= FEW_VARIABLES or ((short or context.repairs) and n <= 500)


def _without_noise(context: Context) -> Iterator[Job]:
    pyramid = Pyramid().jobs(context)
    if not context.repairs:  # these two need exactly the points that they ask for
        sifting = Sifting(context)
        yield from sifting.jobs()
        factoring = Factoring(context, sifting.live)
        yield from _share(context, factoring.jobs(), pyramid, lambda: 1 if factoring.learning else 0.1)
        yield from _trend(context)
        context.hints.append((context.archive.champion(), context.best))
    yield from pyramid


def _trend(context: Context) -> Iterator[Job]:
    """What is rugged nearby may be smooth from afar. Regression gets a short try, and more while it sets records."""
    jobs, best, needed = Regression().jobs(context), -math.inf, 2 * int((context.sizes - 1).sum()) + 20
    while context.best > best and needed * len(context.sizes) <= MOST_GENES:  # or else it could not fit them all
        best, until = context.best, context.stored + needed
        while context.stored < until:
            yield next(jobs)


def _under_noise(context: Context) -> Iterator[Job]:
    enough = context.stored + 30 * context.sizes.sum()  # for the regression to have found what it can
    regression, pyramid = Regression().jobs(context), Pyramid().jobs(context)
    yield from _share(context, regression, pyramid, lambda: 1 if context.stored < enough else 0.5)


def _share(context: Context, first: Iterator[Job], second: Iterator[Job], share: Callable[[], float]) -> Iterator[Job]:
    """Give the first engine a share of the evaluations, for as long as it has jobs."""
    owed = 0.0  # to the second
    while job := next(second if owed > 0 else first, None):
        before, portion, seconds_turn = context.stored, share(), owed > 0
        yield job
        spent = max(context.stored - before, 0.1)
        owed += -portion * spent if seconds_turn else (1 - portion) * spent


def _while(condition: Callable[[], bool], jobs: Iterator[Job]) -> Iterator[Job]:
    while condition() and (job := next(jobs, None)):
        yield job

"""An evolution strategy with restarts: CatCMA, with a surrogate that spares the evaluations it can predict."""

import itertools
import math
from collections.abc import Generator, Iterator

import numpy as np

from allelo.arrays import Bools, Codes, Floats
from allelo.methods.method import Context
from allelo.methods.mixed.distribution import Distribution, Samples
from allelo.methods.mixed.scales import PRECISION
from allelo.methods.mixed.surrogate import Surrogate
from allelo.space import Space
from allelo.work.batch import evaluate, values_of
from allelo.work.work import Job, Work

SIGMA = 0.3  # of each range: the first deviation of a run
NEAR = 0.05  # of each range: that of a local run, which refines the best point
POPULATIONS = 1.5, 3, 6, 12, 24, 48  # of one run after another, as multiples of the usual size for CMA-ES


class Strategy:
    """Each restart doubles the population (Auger and Hansen 2005), which smooths out more local optima and noise.

    Between two such runs, a local one refines the best point, unless that has been done.
    """

    def __init__(self, context: Context) -> None:
        self.context = context
        self.spent = 0
        self.beaten = False  # the last run ended below the best point

    def jobs(self) -> Iterator[Job]:
        context, space = self.context, self.context.space
        start = context.best_point() if context.best > -np.inf else space.sample(context.rng, 1)[0]
        sigma = SIGMA
        refined: list[Codes] = []  # where the local runs have ended
        for multiple in itertools.cycle(POPULATIONS):
            last = Distribution(space, start, sigma, self._size(multiple))
            yield from self._run(last)
            if context.noisy:  # it was the noise that stopped the run, so go on from there
                start = last.mode
                sigma = math.sqrt(SIGMA * min(last.gaussian.deviations.max(initial=PRECISION), SIGMA))
                continue
            if self.beaten and not _is_near(space, best := context.archive.champion(), refined):
                local = Distribution(space, best, NEAR, self._size(1), local=True)
                yield from self._run(local)
                refined.append(local.mode)
            start = space.sample(context.rng, 1)[0]

    def _run(self, distribution: Distribution) -> Iterator[Job]:
        run = Descent(self, distribution)
        while not run.stalled:
            yield run.spare() if run.waiting else run.generation()
        self.beaten = max(run.tops) < self.context.best

    def _size(self, multiple: float) -> int:
        usual = 4 + int(3 * math.log(len(self.context.space)))
        return max(int(multiple * usual), self.context.width)


class Descent:
    def __init__(self, strategy: Strategy, distribution: Distribution) -> None:
        self.strategy = strategy
        self.context = strategy.context
        self.distribution = distribution
        self.surrogate = Surrogate(distribution)
        self.started = 0  # generations
        self.spares: list[Codes] = []  # points evaluated beside a generation, which join the next one
        self.out = False  # a generation
        self.tops: list[float] = []  # the best value of each generation
        self.medians: list[float] = []
        self.patience = 10 + 10 * len(self.context.space) // distribution.size  # in generations

    @property
    def waiting(self) -> bool:
        """For a generation's results, but not for ever: one may never come."""
        return self.out and len(self.spares) < 3 * self.distribution.size

    @property
    def stalled(self) -> bool:
        """The run has converged, or gains nothing, or gains too slowly to catch up with the best point."""
        if len(self.tops) < 2 * self.patience:
            return False
        tops, medians = (np.reshape(each[-2 * self.patience :], (2, -1)) for each in (self.tops, self.medians))
        earlier, later = np.sort(medians)[:, self.patience // 2].tolist()
        top = float(tops[1].max())
        deviations = self.distribution.gaussian.deviations
        converged = len(deviations) > 0 and deviations.max() < PRECISION
        level = later <= earlier and top <= tops[0].max()
        slow = not (self.context.noisy or self.context.catches_up(top, 2 * (top - earlier)))
        return bool(converged or level or slow)

    def generation(self) -> Job:
        """Sample a population, evaluate its most promising members, and rank the others by the surrogate."""
        context, distribution, surrogate = self.context, self.distribution, self.surrogate
        self.out = True
        self.started = number = self.started + 1
        steps, points = distribution.sample(context.rng, distribution.size)
        for row, guest in enumerate(guests := self._guests()):
            points[row] = guest
        foreign = ~context.space.meets_sums(points)  # the samples that a repair moves are as foreign as guests
        foreign[: len(guests)] = True
        points, allowed = _repaired(context, points)
        x = distribution.x(points)
        if foreign.any():
            steps[foreign] = distribution.steps_to(points[foreign], steps[foreign])

        values = surrogate.predict(x, points)
        count = max(math.ceil(surrogate.share_to_evaluate(values) * len(points)), context.width)
        values[~allowed] = -np.inf
        chosen = np.argsort(-values, kind="stable")[: min(count, allowed.sum())]
        found = yield from self._evaluate(x[chosen], points[chosen])
        if number < self.started:  # it was given up for lost
            return
        values += surrogate.bias(found, values[chosen])
        values[chosen] = found

        order = np.argsort(-values, kind="stable")
        worse = order[len(order) // 2 :]
        steps[worse[foreign[worse]]] = 0  # a bad point from elsewhere says nothing against the distribution
        distribution.update(Samples(steps[order], points[order]))
        self.tops.append(float(found.max(initial=-np.inf)))
        self.medians.append(float(values[order[len(order) // 2]]))
        self.out = False
        context.updated(context.model)
        if context.noisy:
            context.favourite = next(iter(context.admissible(distribution.mode[None])), None)

    def spare(self) -> Job:
        """Work for a slot that is free while a generation is out."""
        points = self.context.admissible(self.distribution.sample(self.context.rng, 1).points)
        yield from self._evaluate(self.distribution.x(points), points)
        self.spares.extend(points)

    def _guests(self) -> list[Codes]:
        """Points that take the place of samples: the surrogate's peak, and the spare ones."""
        context = self.context
        guests = self.spares[: self.distribution.size // 2]
        self.spares = []
        if not self.surrogate.refit():
            return guests
        peaks = self.surrogate.peaks(context.rng)
        return [*peaks[context.is_new(context.space.canonical(peaks))][:1], *guests]

    def _evaluate(self, x: Floats, points: Codes) -> Generator[Work, None, Floats]:
        self.strategy.spent += max(int(self.context.is_new(points).sum()), 1)
        if not len(points):  # all were forbidden; a job with no work would keep the run from ever giving up
            yield from evaluate(self.context.random_points(1))
            return np.empty(0)
        values = np.array((yield from values_of(list(points))))
        self.surrogate.add(x, points, values)
        return values


def _is_near(space: Space, point: Codes, others: list[Codes]) -> bool:
    positions = space.positions(np.array([point, *others]))
    return bool((abs(positions[1:] - positions[0]).max(axis=1) < NEAR).any())


def _repaired(context: Context, points: Codes) -> tuple[Codes, Bools]:
    """The points as they would be evaluated, in their order, and which of them the rules allow."""
    if len(kept := context.admissible(points.copy())) == len(points):
        return kept, np.ones(len(points), bool)
    rows = [context.admissible(point[None].copy()) for point in points]
    allowed = np.array([len(row) == 1 for row in rows])
    points[allowed] = np.concatenate(rows)
    return points, allowed

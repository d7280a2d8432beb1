"""At a limit, a single change is worse or misses it. This engine combines changes that make up for each other.

It is separable programming (Miller 1963), repeated within a trust region.
"""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np

from allelo.arrays import Codes, Floats
from allelo.methods.method import Context, Method
from allelo.methods.mixed.scales import PRECISION, numeric_variables, spacing
from allelo.methods.moves import kicked, try_nearby, try_points
from allelo.methods.separable.effects import MOST_CHOICES, Moves, measure
from allelo.methods.separable.knapsack import best_shares
from allelo.methods.waiting import to_their_end
from allelo.work.batch import evaluate
from allelo.work.work import Job, Work

FIRST_STEP, LONGEST_STEP = 0.1, 0.3  # along a number, as shares of its range
SHRINKING = 3  # of a step from one iteration to the next, at most
MOST_VARIABLES = 100  # in an iteration, which bounds the time for each call
LONGEST_SEARCH = 30  # for a combination that gains, in rounds of evaluations
PATIENCE = 4  # iterations within which a descent must be on course to reach the best value
TRIES = 4  # to meet the limits at one radius
MARGIN = 0.1  # of a correction, so that the next try lands inside a curved limit
ROUNDING = 1e-6  # of the largest effect: the solver's tolerance, and so the least margin


@dataclass(frozen=True)
class Separable(Method):
    """For one objective under limits. Measure what single changes do to each outcome, and take the best sum of them."""

    generational = False
    takes_reals = True

    def jobs(self, context: Context) -> Iterator[Job]:
        polished = -np.inf  # the best value that a descent has ended at
        most_moves = MOST_CHOICES * min(len(context.space), MOST_VARIABLES)
        while True:
            is_record = context.best > polished
            start = context.archive.champion() if is_record else kicked(context)
            if not (is_record or context.is_new(context.space.canonical(start[None]))[0]):
                yield try_points(start[None])  # in a space that is nearly used up, a descent would only take time
                continue
            descent = Descent(context, start)
            while not descent.stalled:
                rounds = most_moves // context.width + LONGEST_SEARCH
                for job in to_their_end(context, [descent.iteration()], rounds):
                    yield job or try_nearby(context)
            polished = max(polished, descent.value)


class Descent:
    def __init__(self, context: Context, start: Codes) -> None:
        self.context = context
        self.space = context.space
        self.point = start
        self.value = -np.inf
        self.numeric = numeric_variables(self.space)
        self.steps = np.full(len(start), FIRST_STEP)
        self.length = float(len(start))  # of the last combination, in steps
        self.stalled = False

    def iteration(self) -> Job:
        """Measure the moves from the present point, and combine ever fewer of them until that gains."""
        context, space = self.context, self.space
        self.stalled = True  # if it is given up, for a result that never comes
        yield from self._try(self.point.copy())
        base = context.redraw_inactive(self.point)
        before = self.value
        shortest = np.maximum(spacing(space, base), PRECISION)
        steps = np.maximum(self.steps, shortest)
        movable = (self.numeric | (space.sizes > 1)) & space.active(base[None])[0]
        variables = context.rng.permutation(np.flatnonzero(movable))[:MOST_VARIABLES]
        moves = yield from measure(context, base, variables, steps)

        radius = 2 * max(self.length, 2)  # of the trust region
        while moves and radius >= 1 and self.value == before:
            self.length = yield from self._combine(base, moves, radius)
            radius = min(self.length, radius) / 2

        moved = np.ptp(space.positions(np.array([base, self.point])), axis=0)
        self.steps = np.minimum(np.maximum(moved, steps / SHRINKING), LONGEST_STEP)
        catches_up = context.catches_up(self.value, PATIENCE * (self.value - before))
        can_refine = (self.numeric & movable & (steps > shortest)).any() and self.value == context.best > -np.inf
        self.stalled = not (catches_up or can_refine)
        context.updated(context.model)

    def _combine(self, base: Codes, moves: Moves, radius: float) -> Generator[Work, None, float]:
        """Try the best combination, and give its length. If it misses a limit, allow for the error and try again."""
        space = self.space
        slacks = self._slacks(base)
        origin = space.positions(base[None])
        on_slacks = moves.effects[:, 1:]
        for _ in range(TRIES):
            shares = best_shares(self.context.rng, moves, ~space.continuous[moves.variables], slacks, radius)
            shifts = np.bincount(moves.variables, shares * moves.shifts, len(base))
            point = yield from self._try(np.where(shifts, space.at(origin + shifts)[0], base))
            found = self._slacks(point)
            if not -np.inf < found.min(initial=0) < 0:
                break
            errors = found - (slacks + shares @ on_slacks)
            slacks = slacks + errors - MARGIN * abs(errors) - ROUNDING * abs(on_slacks).max(axis=0)
        return float(shares @ moves.lengths)

    def _try(self, point: Codes) -> Generator[Work, None, Codes]:
        """Move there if that is better. Gives the point as it was evaluated."""
        points, (value,) = yield from evaluate(point[None])
        if value > self.value:
            self.point = points[0]
            self.value = float(value)
        return np.asarray(points[0])

    def _slacks(self, point: Codes) -> Floats:
        return np.asarray(self.context.outcomes_of(point[None])[1][0])

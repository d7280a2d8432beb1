"""For noisy or rugged objectives: regress on the values, and sample where the optimum may be."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from allelo.arrays import Bools, Codes, Floats, starts
from allelo.methods.method import Context, Method
from allelo.methods.moves import try_points
from allelo.methods.regression.group_effects import GroupEffects
from allelo.methods.regression.lagrangian import Lagrangian
from allelo.methods.warps import Warp, normal_scores, ranked, standard
from allelo.models.model import shares
from allelo.work.batch import evaluate
from allelo.work.work import Job

EXPLOITING = 7  # one point in so many tries for the optimum
FIRST = 10  # random points before there is a model
MOST_GENES = 2**22  # points times variables that are fitted
REGROUPING = 1.15  # the growth of the data after which the groups are learned afresh, so that no false alarm lasts
# Effects add up in the values themselves, but one penalty would swamp them all.
WARPS: tuple[Warp, ...] = standard, partial(ranked, worst=1 / 3, weight=1)


@dataclass(frozen=True)
class Regression(Method):
    """Fit a table of effects to each group of variables, and join groups only past a test of significance."""

    generational = False

    def jobs(self, context: Context) -> Iterator[Job]:
        most = MOST_GENES // len(context.sizes) + 50
        model = GroupEffects(context.sizes)
        grouped_at = 0
        warp: Warp = standard
        lagrangian = Lagrangian(context) if context.limits else None
        while True:
            cells = int(model.offsets[-1])
            points, values = (lagrangian or context).recent(min(max(60 * cells, 4000), most))
            finite = values[np.isfinite(values)]
            if len(finite) < FIRST:
                yield try_points(context.random_points(FIRST))
                continue

            bounded = np.clip(values, finite.min(), finite.max())
            if context.stored >= REGROUPING * grouped_at:
                warp, model = _best_fit(context, points, bounded)
                grouped_at = context.stored
            model.fit(points, warp(bounded))

            # A fit takes time in proportion to the points and the cells, so a generation grows with both.
            count = min(max(len(values) // 25, min(cells // 6, len(values)), 8, context.width), most)
            drawn = model.draw(context.rng, _temperatures(count))
            _avoid_failures(context, drawn, points, values == -np.inf)
            context.favourite = drawn[0].copy()
            context.updated(model)
            yield _generation(drawn, lagrangian)


def _best_fit(context: Context, points: Codes, values: Floats) -> tuple[Warp, GroupEffects]:
    """Learn a model behind each warp, and keep the one that puts the results most nearly in their true order."""
    models = {warp: GroupEffects.learned(context.sizes, points, warp(values), context.rng) for warp in WARPS}
    truth = normal_scores(values)
    best = max(WARPS, key=lambda warp: truth @ normal_scores(models[warp].fitted))
    return best, models[best]


def _generation(drawn: Codes, lagrangian: Lagrangian | None) -> Job:
    exploiting = drawn[: len(drawn) // EXPLOITING + 1].copy()
    yield from evaluate(drawn)
    if lagrangian:
        lagrangian.update(exploiting)


def _temperatures(count: int) -> Floats:
    """The first points try for the optimum. The others range from near it to nearly uniform, and teach most."""
    exploiting = np.linspace(0, 0.5, count // EXPLOITING + 1)
    exploring = np.geomspace(2, 400, count)
    return np.append(exploiting, exploring)[:count]


def _avoid_failures(context: Context, drawn: Codes, points: Codes, failed: Bools) -> None:
    """A value that has only ever failed mostly gives way to that of the first point."""
    if failed.any():
        offsets = starts(context.sizes)
        never_succeeded = shares(points[~failed], offsets) == 0
        failures = shares(points[failed], offsets) * failed.sum() * never_succeeded
        replace = context.rng.random(drawn.shape) * failures[offsets[:-1] + drawn] > 3
        np.copyto(drawn, drawn[0].copy(), where=replace)

"""The one place where the best points are chosen from the results."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from allelo.arrays import Codes, Floats, Ints, distinct_rows, row_keys
from allelo.ranking.averages import group_means, mean, pooled_spread, spread
from allelo.ranking.front import balanced, feasible_front
from allelo.trials.log import Log, Repeat
from allelo.trials.measurement import Measurement

CAUTION = 2  # standard errors that are taken off a noisy mean before it is ranked


@dataclass(frozen=True)
class Estimate:
    """What is known of one point.

    Attributes:
        row: The point as methods see it.
        outcomes: Its outcomes. Under noise, each number is a mean.
        spreads: The standard deviation of each number, which is NaN if it was measured once.
        repeats: The number of calls behind the means.
    """

    row: Codes
    outcomes: dict[str, Any]
    spreads: dict[str, float]
    repeats: int

    @classmethod
    def of(cls, row: Codes, measurements: list[Measurement]) -> Estimate:
        outcomes: dict[str, Any] = {}
        for measurement in measurements:
            outcomes |= measurement.outcomes
        spreads = {}
        for name in [name for name, value in outcomes.items() if type(value) in (int, float)]:
            values = [each.outcomes[name] for each in measurements if type(each.outcomes.get(name)) in (int, float)]
            spreads[name] = math.nan
            if len(values) > 1:
                outcomes[name] = float(mean(np.array(values, float)))
                spreads[name] = float(spread(np.array(values, float)))
        return cls(row, outcomes, spreads, len(measurements))


class Answer(NamedTuple):
    best: Estimate | None  # if no point meets the limits, the nearest miss
    front: list[Estimate]  # kept only for several objectives
    feasible: bool


class Means(NamedTuple):
    """Each point that succeeded, in the order first seen."""

    points: Codes
    scores: Floats
    counts: Ints
    errors: Floats  # the standard errors of the scores
    rows: Ints  # of its first result, or -1 if that has left the archive

    @property
    @np.errstate(invalid="ignore", over="ignore")
    def cautious(self) -> Floats:
        """The scores less some standard errors, so that few lucky calls do not lead."""
        return self.scores - CAUTION * self.errors


def answer(log: Log) -> Answer:
    if log.best == -math.inf:
        return Answer(None, [], False)
    objectives = len(log.goal.objectives)
    front = _noisy_front(log) if log.noisy else _exact_front(log)
    if not front:
        return Answer(_nearest_miss(log), [], False)
    if objectives == 1:
        return Answer(front[0], [], True)
    gains = np.array([log.goal.scores(each.outcomes)[:objectives] for each in front])
    in_order = [front[k] for k in np.lexsort(-gains.T[::-1])]
    return Answer(front[balanced(gains)], in_order, True)


def estimate(log: Log, point: Codes, until: int | None = None) -> Estimate:
    """A first value may be the luck that got a point chosen, so it is left out where there are repeats enough."""
    repeats = _succeeded(log.repeats.get(point.tobytes(), []), until)
    if len(repeats) > 1:
        return Estimate.of(point, [repeat.measurement for repeat in repeats])
    rows = log.rows_of(point, until)
    measurements = [log.measurement(row) for row in rows[log.archive.values[rows] > -math.inf].tolist()]
    return Estimate.of(point, measurements or [log.leader(point)])


@np.errstate(invalid="ignore", over="ignore")
def means(log: Log, until: int | None = None) -> Means:
    archive, rows = log.archive, log.archive.rows(until=until)
    rows = rows[archive.values[rows] > -math.inf]
    points, scores = archive.points[rows], log.scores(rows)
    if not log.fitness:  # the best points stay, when the others have left
        left = archive.leader_serials < min(log.stored - len(archive.values), log.stored if until is None else until)
        points = np.concatenate([archive.leaders[left], points])
        scores = np.concatenate([archive.leader_values[left, None], scores])
        rows = np.concatenate([np.full(left.sum(), -1), rows])
    first, groups = distinct_rows(points)
    counts = np.bincount(groups)
    averages = group_means(scores, first, groups)
    noise = pooled_spread(np.nan_to_num(scores - averages[groups]), len(first))

    places = {point.tobytes(): k for k, point in enumerate(points[first])} if log.noisy and log.repeats else {}
    for key in places.keys() & log.repeats.keys():
        if len(repeats := _succeeded(log.repeats[key], until)) > 1:
            averages[places[key]] = mean([repeat.scores for repeat in repeats])
            counts[places[key]] = len(repeats)
    errors = log.noisy * np.nan_to_num(noise) / np.sqrt(counts)[:, None]
    return Means(points[first], averages, counts, errors, rows[first])


def unconfirmed(log: Log, front: list[Estimate]) -> int:
    """How many points would join a noisy front if their values held up when repeated."""
    if not front:
        return 0
    table = means(log)
    leading = row_keys(table.points[feasible_front(table.scores, len(log.goal.objectives))])
    return len(set(leading) - set(log.raced) - {each.row.tobytes() for each in front})


def _exact_front(log: Log) -> list[Estimate]:
    members = log.front.members() if log.fitness else [log.champion()]
    if len(log.goal.objectives) == 1:
        members = members[:1]
    return [Estimate.of(point, [measurement]) for point, measurement in members]


def _noisy_front(log: Log) -> list[Estimate]:
    """From the points that were repeated on purpose, if any of them will do."""
    objectives = len(log.goal.objectives)
    if log.verdict and objectives == 1:
        winner = Estimate.of(log.verdict.point, [repeat.measurement for repeat in log.verdict.repeats])
        if not log.goal.misses(winner.outcomes):
            return [winner]
    if log.fitness and (repeated := _repeated(log)):
        scores = np.array([log.goal.scores(each.outcomes) for each in repeated])
        return [repeated[k] for k in feasible_front(scores, objectives)]
    table = means(log)
    if objectives > 1:
        best = feasible_front(table.scores, objectives)
    else:  # ranked by its cautious mean, though its plain means decide whether it meets the limits
        best = feasible_front(np.column_stack([table.cautious[:, 0], table.scores[:, 1:]]), 1)[:1]
    return [estimate(log, table.points[row]) for row in best]


def _repeated(log: Log) -> list[Estimate]:
    """Those that have been in a playoff."""
    keys = [key for key in log.raced if _succeeded(log.repeats[key], None)]
    return [estimate(log, np.frombuffer(key, log.space.dtype)) for key in keys]


def _nearest_miss(log: Log) -> Estimate:
    """Each limit's miss counts in units of that outcome's range."""
    candidates, table = _repeated(log) if log.noisy else [], means(log)
    scores = np.array([log.goal.scores(each.outcomes) for each in candidates]) if candidates else table.scores
    if not len(scores):
        return estimate(log, log.archive.champion())
    limits = slice(len(log.goal.objectives), None)
    with np.errstate(invalid="ignore", over="ignore"):
        ranges = np.ptp(np.nan_to_num(table.scores[:, limits] / 2), axis=0) + 1e-300
        nearest = int((np.minimum(scores[:, limits], 0) / ranges).sum(axis=1).argmax())
    return candidates[nearest] if candidates else estimate(log, table.points[nearest])


def _succeeded(repeats: list[Repeat], until: int | None) -> list[Repeat]:
    return [each for each in repeats if np.isfinite(each.scores).all() and (until is None or each.serial < until)]

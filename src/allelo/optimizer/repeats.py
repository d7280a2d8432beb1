"""Repeats of evaluations. They show whether the objective is noisy, and if so which points are really best."""

import math
from collections import deque
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from allelo.arrays import Codes, Floats
from allelo.methods.method import Context
from allelo.models.model import Inspectable
from allelo.optimizer.answer import means
from allelo.ranking.averages import mean, spread
from allelo.ranking.front import feasible
from allelo.ranking.playoff import Playoff, best_with_room, dominated, shortlist
from allelo.trials.log import CHECK, FINAL, PLAYOFF, Log, differ, failed

FIRST_CHECK, FIRST_PLAYOFF = 8, 48  # calls
CONFIRMING = 8  # repeats, at least, before a noisy target counts as reached
WITNESSES = 3  # fresh calls that must agree, to show that a stored value is stale and not just noisy
MOST_FAILURES = 10  # of a best point's repeats, before it is left alone
MOST_CANDIDATES = 200  # in a playoff for the front


class Request(NamedTuple):
    point: Codes
    purpose: str
    expected: Floats | None = None  # a check's earlier scores
    race: list[Floats] | None = None  # where a playoff's scores belong


class Repeats:
    """Checks repeat the best point now and then. Once one differs, playoffs take over.

    It never waits for a value, so a trial that is not told blocks nothing.
    """

    def __init__(self, context: Context, log: Log, enabled: bool) -> None:
        self.context, self.log, self.enabled = context, log, enabled
        self.target = math.nan
        self.due: float = FIRST_PLAYOFF if context.noisy else FIRST_CHECK  # in calls asked for
        self.checked = -math.inf  # the best value for which a check has been asked
        self.confirmed = -math.inf  # and for which one has agreed
        self._asked = -1  # calls before the last repeat
        self._queue: deque[Request] = deque()
        self._playoff: Playoff | None = None
        self._candidates: list[Codes] = []
        self._judged = 0  # results that earlier playoffs drew candidates from

    @property
    def reached_target(self) -> bool:
        if not self.context.noisy:
            return (self.confirmed if self.enabled else self.log.best) >= self.target
        if len(values := self._best_values()) < CONFIRMING:
            return False
        error = spread(values) / math.sqrt(len(values))
        return bool(mean(values) - 2 * error >= self.target)  # with room to spare, as each playoff may be lucky

    def extend(self, asked: int, more_calls: float) -> None:
        """The budget has changed, and so perhaps has the program. Check at once, if there are calls enough."""
        if more_calls >= (asked / 4 if self.context.noisy else WITNESSES + 1):
            self.due = asked
            self.checked = self.confirmed = -math.inf
        self._asked = max(self._asked, asked - 1)

    def calls_until_due(self, asked: int, ending: bool) -> float:
        """A run that is `ending` checks its best point first."""
        if not self.enabled:
            return math.inf
        unchecked = not self.context.noisy and self.log.best > self.checked
        if self._queue or self._playoff or (ending and unchecked):
            return 0
        if asked + 1 == self.context.budget and self.log.best == self.checked and not self.context.noisy:
            return self.due - asked  # the last call is not needed for a check
        for closing_call in self._closing_calls():
            if self._asked < closing_call < self.due:
                return closing_call - asked
        return self.due - asked

    def request(self, asked: int) -> Request | None:
        """The repeat that is due, if it is still needed."""
        self._asked = asked
        if self._queue:
            return self._queue.popleft()
        if self.log.best == -math.inf:
            self.due = asked + FIRST_CHECK
            return None
        if self.context.noisy:
            return self._race(asked)
        self.due = max(4 * asked, FIRST_CHECK)
        self.checked = self.log.best
        point, measurement = self.log.champion()
        return Request(point, CHECK, np.array(self.log.goal.scores(measurement.outcomes)))

    def absorb(self, request: Request, scores: Floats, asked: int) -> None:
        if request.expected is not None:
            self._compare(request, request.expected, scores, asked)
        elif np.isfinite(scores).all():
            if request.race is not None:
                request.race.append(scores)
            if not self._playoff and self._may_reach_target():
                self.due = asked

    def _closing_calls(self) -> tuple[int, ...]:
        return _closing_calls(self.context.budget or 0, self.context.noisy, self.context.objectives)

    def _compare(self, request: Request, expected: Floats, scores: Floats, asked: int) -> None:
        repeats = self.log.repeats[request.point.tobytes()]
        if failed(scores):  # so that the result can say how often it fails
            self._queue.extend([request] * (sum(failed(each.scores) for each in repeats) < MOST_FAILURES))
        elif not differ(scores, expected):
            self.confirmed = max(self.confirmed, self._value_of(expected))
        elif not self.context.noisy:
            self.context.noisy = self.log.noisy = True
            self._queue.extend([request] * (WITNESSES - 1))
            self._asked = -1  # the last playoff may be overdue
            self.due = max(asked, FIRST_PLAYOFF)
        elif len(repeats) == WITNESSES and not any(differ(each.scores, scores) for each in repeats):
            self._queue.extend(self._witness(request.point))

    def _value_of(self, scores: Floats) -> float:
        return self.log.fitness(scores.tolist()) if self.log.fitness else float(scores[0])

    def _witness(self, doubted: Codes) -> list[Request]:
        """Fresh calls agree, but not with a stored value. Repeating a second old point shows if that is stale too."""
        archive = self.log.archive
        others = (archive.leader_values > -math.inf) & (archive.leaders != doubted).any(axis=1)
        oldest = archive.leaders[others][np.argsort(archive.leader_serials[others])[:1]]
        return [Request(point, CHECK) for point in oldest for _ in range(WITNESSES)]

    def _race(self, asked: int) -> Request:
        self.due = max(asked * 3 // 2, FIRST_PLAYOFF)
        if self._playoff is None and self._may_reach_target():
            assert self.log.verdict
            return Request(self.log.verdict.point, FINAL)
        playoff = self._playoff = self._playoff or self._new_playoff(asked)
        turn = playoff.next()
        if not playoff.left:
            self._playoff = None
        return Request(self._candidates[turn], PLAYOFF if playoff.winner is None else FINAL, race=playoff.scores[turn])

    def _new_playoff(self, asked: int) -> Playoff:
        finale = min(self._closing_calls(), default=math.inf)
        if asked >= finale:
            calls = max((self.context.budget or 0) - asked, 1)
        else:
            calls = int(min(max(asked // 60, 6), 200, finale - asked))
        count = min(max(calls // 5, 2), 16)
        if self.context.objectives > 1:
            self._candidates = self._near_the_front(calls)
        elif self.context.limits:
            self._candidates = self._near_the_limits(count)
        else:
            self._candidates = self._near_the_best(count)
        return Playoff(len(self._candidates), calls, self.context.objectives)

    def _near_the_best(self, count: int) -> list[Codes]:
        """The last winner, the method's favourite, and the best values seen since the last playoff."""
        context, archive = self.context, self.log.archive
        rows = archive.rows(self._judged)
        self._judged = self.log.stored
        rows = rows[np.isfinite(archive.values[rows])]
        seen = archive.points[rows[np.argsort(-archive.values[rows], kind="stable")[: 4 * count]]]
        favourite = context.favourite
        if favourite is None and isinstance(context.model, Inspectable) and context.space.discrete:
            favourite = np.array([row.argmax() for row in context.model.frequencies], seen.dtype)
        favourites = seen[:0] if favourite is None else context.admissible(favourite[None].copy())
        winners = [self.log.verdict.point] if self.log.verdict else []
        return _distinct([*winners, *favourites, *seen, archive.champion()])[:count]

    def _near_the_limits(self, count: int) -> list[Codes]:
        table = means(self.log)
        chosen = table.points[best_with_room(table.scores, table.errors, count)]
        return _distinct([*chosen, self.log.archive.champion()])[:count]

    def _near_the_front(self, calls: int) -> list[Codes]:
        """As many as the calls allow. Where noise is small beside the gaps on the front, one repeat each will do."""
        table, objectives = means(self.log), self.context.objectives
        front = shortlist(table.scores, objectives, MOST_CANDIDATES)
        front = front[~dominated(table.scores[front], table.scores[front], objectives)]
        cautious = table.cautious[front]
        unsure = dominated(cautious, table.scores[front], objectives) | ~feasible(cautious, objectives)
        repeats = 1 + 3 * unsure.sum() / max(len(front), 1)
        count = min(max(int(calls / repeats), 2), MOST_CANDIDATES)
        chosen = table.points[shortlist(table.scores, objectives, count)]
        return _distinct([*chosen, self.log.archive.champion()])[:count]

    def _best_values(self) -> Floats:
        """The fresh values of the last playoff's winner, if it meets the limits and there is a target."""
        if math.isnan(self.target) or self.log.verdict is None:
            return np.empty(0)
        scores = np.array([repeat.scores for repeat in self.log.verdict.repeats])
        return scores[:, 0] if (mean(scores)[1:] >= 0).all() else np.empty(0)

    def _may_reach_target(self) -> bool:
        """Whether more repeats may show that the answer does."""
        values = self._best_values()
        return 1 < len(values) < 3 * CONFIRMING and bool(mean(values) >= self.target)


@lru_cache
def _closing_calls(budget: int, noisy: bool, objectives: int) -> tuple[int, ...]:
    """When repeats are due near the end: at the start of the last playoff, and without noise also at the last call."""
    share = 8 if objectives == 1 else 5
    fewest = min(budget // 2, 4) if noisy else 0
    reserve = min(max(budget // share, fewest), 400 * objectives)
    if reserve < 2:
        return ()
    return (budget - reserve,) if noisy else (budget - reserve, budget - 1)


def _distinct(points: list[Codes]) -> list[Codes]:
    return list({point.tobytes(): point for point in points}.values())

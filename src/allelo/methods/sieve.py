"""Hill climbing with adaptive group testing, so that variables that make no difference cost little."""

import math
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from itertools import takewhile

from allelo.arrays import Codes
from allelo.methods.bisection import shortest_prefix
from allelo.methods.method import Context, Method
from allelo.methods.moves import try_nearby, try_points, unrepaired, until_a_record, values_to_try
from allelo.methods.waiting import Running
from allelo.work.batch import values_of
from allelo.work.work import Job, Work

PATIENCE = 12  # rounds to wait for the last tests, whose values may never be told
HITS_IN_A_GROUP = 0.65  # changes that matter, on average. A test tells most when about half of the tests tie
MEMORY = 0.9  # what is left of the counts after each change that matters

type Changes = list[tuple[int, int]]  # each is a variable and its new value


@dataclass(frozen=True)
class Sieve(Method):
    """Change a group of variables. If the value moves, halve the group down to a variable that matters, and tune it."""

    generational = False

    def jobs(self, context: Context) -> Iterator[Job]:
        while True:
            before = context.best
            yield from unrepaired(context, Sifting(context).jobs())
            if context.best == before:
                yield from until_a_record(context)


class Sifting:
    """One pass from the best point. Jobs that run side by side test different variables, and share their gains."""

    def __init__(self, context: Context) -> None:
        order = context.rng.permutation(len(context.sizes)).tolist()
        self.context = context
        self.point = context.best_point() if context.best > -math.inf else context.random_points(1)[0]
        self.queue = deque(i for i in order if context.sizes[i] > 1)  # the variables to test
        self.relevant: list[int] = []  # those that were seen to matter
        self.neutral: list[int] = []  # those whose values have all tied since the last gain
        self.untried: dict[int, list[int]] = {}  # values, by variable
        self.listed_since_gain: set[int] = set()  # variables whose untried values were listed since the last gain
        self.tested = 1.0  # changes, with older ones fading
        self.hits = 0.5  # those of them that mattered
        self.largest_effect = 0.0
        self.tests = Running(context)

    def jobs(self) -> Iterator[Job]:
        context = self.context
        while self.queue:
            group = [self.queue.popleft() for _ in range(self._group_size())]
            yield self.tests.counted(self._test(group))
            for _ in takewhile(lambda _: not self.queue, self.tests.wait(PATIENCE)):  # a test may add to the queue
                yield try_nearby(context)
        yield try_points(self.point[None].copy())  # gains made side by side have not been evaluated together
        context.updated(context.model)

    def _group_size(self) -> int:
        ideal = max(int(HITS_IN_A_GROUP * self.tested / self.hits), 1)
        fair = math.ceil(2 * len(self.queue) / (self.context.width + 1))  # so that some are left for other workers
        return min(ideal, fair)

    def _test(self, group: list[int]) -> Job:
        base = self.point
        changes = [(i, self._untried_values(i)[-1]) for i in group]
        before, after = yield from values_of([base, _changed(base, changes)])
        if before == -math.inf < self.context.best:  # gains made side by side fail together
            if base is self.point:
                self.point = self.context.best_point()
            self.queue.extend(group)
        elif _tie(before, after):
            self.tested += len(group)
            self._note_ties(base, group)
            self._drift(base, changes)
        else:
            first, after = yield from self._first_hit(base, changes, before, after)
            self.tested = MEMORY * (self.tested + first + 1)
            self.hits = MEMORY * (self.hits + 1)
            self.queue.extendleft(reversed(group[first + 1 :]))
            yield from self._tune(base, changes[: first + 1], before, after)
            self._note_ties(base, group[:first])
            self._drift(base, changes[:first])

    def _untried_values(self, i: int) -> list[int]:
        if not self.untried.get(i):
            self.untried[i] = values_to_try(self.context, i, int(self.point[i]))
            self.listed_since_gain.add(i)
        return self.untried[i]

    def _first_hit(
        self, base: Codes, changes: Changes, before: float, after: float
    ) -> Generator[Work, None, tuple[int, float]]:
        """Bisect for the end of a shortest prefix of the changes that moves the value. Gives that value too."""
        values = {len(changes): after}

        def move_the_value(cuts: list[int]) -> Generator[Work, None, list[bool]]:
            found = yield from values_of([_changed(base, changes[:cut]) for cut in cuts])
            values.update(zip(cuts, found, strict=True))
            return [not _tie(before, value) for value in found]

        def workers() -> int:
            return max(self.context.width // self.tests.count, 1)

        length = yield from shortest_prefix(len(changes), move_the_value, workers)
        return length - 1, values[length]

    def _tune(self, base: Codes, changes: Changes, before: float, after: float) -> Job:
        """The last of the changes matters. Find the best value of its variable."""
        *ties, (i, tried) = changes
        self.relevant.append(i)
        scores = {tried: after}
        # An effect as large as the largest so far leaves no room for a better value.
        at_its_limit = math.isfinite(after - before) and _tie(abs(after - before), self.largest_effect)
        if (others := self.untried[i][:-1]) and not at_its_limit:
            values = yield from values_of([_changed(base, [*ties, (i, other)]) for other in others])
            scores |= zip(others, values, strict=True)
        finite = [score for score in (before, *scores.values()) if math.isfinite(score)]
        self.largest_effect = max(self.largest_effect, max(finite, default=0) - min(finite, default=0))
        best = max(scores, key=scores.__getitem__)
        if scores[best] > before:
            self.point = _changed(self.point, [*ties, (i, best)])
            self.queue.extend(self.neutral)  # they may matter now
            self.neutral.clear()
            self.listed_since_gain.clear()

    def _note_ties(self, base: Codes, variables: list[int]) -> None:
        for i in variables:
            self.untried[i] = self.untried[i][:-1] if self.point[i] == base[i] else []
            if self.untried[i] or i not in self.listed_since_gain:
                self.queue.append(i)
            else:
                self.neutral.append(i)

    def _drift(self, base: Codes, ties: Changes) -> None:
        """Keep changes that made no difference, unless the point has moved meanwhile. That is what crosses plateaus."""
        if self.point is base:
            self.point = _changed(base, ties)


def _changed(point: Codes, changes: Changes) -> Codes:
    point = point.copy()
    for i, value in changes:
        point[i] = value
    return point


def _tie(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-13)

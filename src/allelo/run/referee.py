"""Finds out whether the objective is noisy, and if so which point is really best, by repeating evaluations."""

import math
import statistics
from typing import NamedTuple

import numpy as np

from allelo.arrays import Codes
from allelo.methods.method import Context
from allelo.models.model import Inspectable

FIRST_CHECK, FIRST_PLAYOFF = 8, 48  # calls
CONFIRMING = 8  # repeats, at least, before a target counts as reached
ROUNDING = 1e-9  # a relative difference that is no sign of noise


class Verdict(NamedTuple):
    point: Codes
    values: list[float]  # fresh repeats: they played no part in choosing the point, so their mean is unbiased

    @property
    def mean(self) -> float:
        return statistics.fmean(self.values)


class Playoff:
    """Spends two thirds of its calls on finding the best of some candidates, and the rest on measuring that one."""

    def __init__(self, candidates: list[Codes], calls: int) -> None:
        self.candidates, self.left, self.final = candidates, calls, min(calls, max(calls // 3, 2))
        self.asked = np.zeros(len(candidates))
        self.values: list[list[float]] = [[] for _ in candidates]
        self.verdict: Verdict | None = None

    def next(self) -> tuple[Codes, list[float]]:
        """The point to repeat, and the list that its value belongs in."""
        self.left -= 1
        means = np.array([statistics.fmean(values) if values else -math.inf for values in self.values])
        if self.left < self.final:
            self.verdict = self.verdict or Verdict(self.candidates[means.argmax()], [])
            return self.verdict
        residuals = [value - mean for values, mean in zip(self.values, means, strict=True) for value in values[1:]]
        if self.asked.min() < 2 or not residuals:
            k = self.asked.argmin()
        else:  # the highest upper confidence bound
            k = (means + 3 * math.sqrt(np.square(residuals).mean()) / np.sqrt(self.asked)).argmax()
        self.asked[k] += 1
        return self.candidates[k], self.values[k]


class Referee:
    """It never waits for a value, so a trial that is not told blocks nothing."""

    def __init__(self, context: Context, target: float, enabled: bool) -> None:
        self.context, self.target, self.enabled, budget = context, target, enabled, context.budget or 0
        self.reserve = min(max(budget // 8, min(budget // 2, 4) * context.noisy), 400)
        self.finale = budget - self.reserve if self.reserve >= 2 else math.inf
        self.due = min(FIRST_PLAYOFF if context.noisy else FIRST_CHECK, self.finale) if enabled else math.inf
        self.trusts = not enabled  # that a single value is true: not before a first repeat
        self.playoff: Playoff | None = None
        self.verdicts: list[Verdict] = []
        self.unchecked = enabled and not context.noisy
        self.judged = 0  # points that earlier playoffs drew candidates from

    @property
    def verdict(self) -> Verdict | None:
        return next((verdict for verdict in self.verdicts[::-1] if len(verdict.values) >= 2), None)

    @property
    def confirms_target(self) -> bool:
        """By two standard errors, because every playoff is another chance to be lucky."""
        verdict = self.verdict
        if verdict is None or len(verdict.values) < CONFIRMING or not verdict.mean >= self.target:
            return False
        return verdict.mean - 2 * statistics.stdev(verdict.values) / math.sqrt(len(verdict.values)) >= self.target

    def request(self, asked: int) -> tuple[Codes, "Note"] | None:
        """A point to repeat, once `due` calls have been asked for, and a note for `absorb`."""
        archive = self.context.archive
        if archive.tally[0]["best"] == -math.inf:
            self.due = asked + FIRST_CHECK
            return None
        if not self.context.noisy:
            self._postpone(asked, max(4 * asked, FIRST_CHECK))
            self.unchecked = False
            return archive.champion(), float(archive.tally[0]["best"])
        if self.playoff is None and (verdict := self._promising()):
            self._postpone(asked, max(asked * 3 // 2, FIRST_PLAYOFF))
            return verdict
        if self.playoff is None:
            closing = (self.context.budget or 0) - asked if asked >= self.finale else 0
            calls = closing or int(min(max(asked // 60, 6), 200, self.finale - asked))
            self.playoff = Playoff(self._candidates(min(max(calls // 5, 2), 16)), calls)
        playoff, request = self.playoff, self.playoff.next()
        if playoff.verdict and playoff.left == playoff.final - 1:
            self.verdicts = [*filter(None, [self.verdict]), playoff.verdict]
        if not playoff.left:
            self.playoff = None
            self._postpone(asked, max(asked * 3 // 2, FIRST_PLAYOFF))
        return request

    def absorb(self, note: "Note", value: float, asked: int) -> None:
        self.trusts = True
        if not math.isfinite(value):
            return
        if isinstance(note, list):
            note.append(value)
            self.due = asked if self._promising() else self.due
        else:
            self.compare(value, note, asked)

    def compare(self, value: float, earlier: float, asked: int = 0) -> None:
        """Take two values of one point."""
        if self.context.noisy or not math.isfinite(value - earlier) or math.isclose(value, earlier, rel_tol=ROUNDING):
            return
        self.context.noisy, self.unchecked = True, False
        self.due = min(max(asked, FIRST_PLAYOFF), self.finale)

    def _promising(self) -> Verdict | None:
        """The verdict, if more repeats may show that it reaches the target."""
        verdict = self.verdict
        return verdict if verdict and verdict.mean >= self.target and len(verdict.values) < 3 * CONFIRMING else None

    def _postpone(self, asked: int, until: int) -> None:
        self.due = min(until, self.finale) if asked < self.finale else math.inf

    def _candidates(self, count: int) -> list[Codes]:
        """The last winner, the method's favourite, and the best values seen since the last playoff."""
        context, archive = self.context, self.context.archive
        rows, self.judged = archive.rows(self.judged), int(archive.tally[0]["stored"])
        rows = rows[np.isfinite(archive.values[rows])]
        seen = archive.points[rows[np.argsort(-archive.values[rows], kind="stable")[: 4 * count]]]
        favourite = context.favourite
        if favourite is None and isinstance(context.model, Inspectable):
            favourite = np.array([row.argmax() for row in context.model.frequencies], seen.dtype)
        allowed = seen[:0] if favourite is None else context.admissible(favourite[None].copy())
        points = [self.verdict and self.verdict.point, *allowed, *seen]
        distinct = {point.tobytes(): point for point in [*points, archive.champion()] if point is not None}
        return list(distinct.values())[:count]


Note = float | list[float]  # the value that a check expects again, or the list that a playoff's value joins

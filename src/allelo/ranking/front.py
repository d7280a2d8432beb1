"""The Pareto front: the points that no other dominates. One dominates another if it is nowhere worse, and not equal."""

import math
import operator
from typing import Any

import numpy as np

from allelo.arrays import Bools, Codes, Floats, Ints


class Front:
    """It takes points one at a time, and is exact over all of them. Points with equal gains share one place."""

    def __init__(self, objectives: int, like: Codes) -> None:
        self._gains = np.empty((objectives, 16))  # a row an objective, which is the quickest to compare
        self._points = np.empty((16, len(like)), like.dtype)
        self._members: list[dict[bytes, Any]] = []  # at each place, what was given with each point
        self._dominator = [-math.inf] * objectives  # of the last point refused. It often beats the next one too

    def __len__(self) -> int:
        return len(self._members)

    @property
    def gains(self) -> Floats:
        """A row for each place. Higher is better. It is a view, which the next `add` may change."""
        return self._gains[:, : len(self)].T

    @property
    def points(self) -> Codes:
        """The newest point at each place. It is a view too."""
        return self._points[: len(self)]

    def members(self) -> list[tuple[Codes, Any]]:
        """Every point, ties included, with what was given with it."""
        dtype = self._points.dtype
        return [(np.frombuffer(key, dtype), given) for place in self._members for key, given in place.items()]

    def add(self, point: Codes, gains: list[float], given: Any = None) -> None:
        if gains != self._dominator and all(map(operator.ge, self._dominator, gains, strict=False)):
            return
        held = self._gains[:, : len(self._members)]
        column = np.array(gains)[:, None]
        no_worse = np.logical_and.reduce(held >= column).nonzero()[0]
        if len(no_worse):
            place = int(no_worse[0])
            if (rival := held[:, place].tolist()) != gains:
                self._dominator = rival
                return
        else:
            for beaten in np.flatnonzero((held <= column).all(axis=0))[::-1].tolist():
                self._remove(beaten)
            place = self._new_place()
        self._gains[:, place] = gains
        self._points[place] = point
        self._members[place][point.tobytes()] = given

    def _new_place(self) -> int:
        if len(self) == len(self._points):
            self._gains = np.hstack([self._gains, self._gains])
            self._points = np.vstack([self._points, self._points])
        self._members.append({})
        return len(self) - 1

    def _remove(self, place: int) -> None:
        """The last place fills the gap."""
        last = len(self) - 1
        self._gains[:, place] = self._gains[:, last]
        self._points[place] = self._points[last]
        self._members[place] = self._members[last]
        self._members.pop()


def as_good(gains: Floats, others: Floats) -> Bools:
    """For each row of `gains` and each row of `others`, whether the first is nowhere worse."""
    columns = [own[:, None] >= other for own, other in zip(gains.T, others.T, strict=True)]
    return np.asarray(np.logical_and.reduce(columns))


def nondominated(gains: Floats) -> Ints:
    """The rows that no other dominates, best first by the first column."""
    rest, kept = np.lexsort(-gains.T[::-1]), []
    while len(rest):
        leader, others = gains[rest[0]], gains[rest]
        kept.append(rest[(others == leader).all(axis=1)])
        rest = rest[(others > leader).any(axis=1)]
    return np.concatenate([np.empty(0, np.int64), *kept])


def feasible(scores: Floats, objectives: int) -> Bools:
    """Which rows succeeded and meet the limits."""
    return np.asarray((scores[:, :objectives] > -np.inf).all(axis=1) & (scores[:, objectives:] >= 0).all(axis=1))


def feasible_front(scores: Floats, objectives: int) -> Ints:
    """Of the rows that meet the limits, those that no other dominates. A row holds gains, and then slacks."""
    rows = np.flatnonzero(feasible(scores, objectives))
    return np.asarray(rows[nondominated(scores[rows, :objectives])])


@np.errstate(invalid="ignore", over="ignore")
def balanced(gains: Floats) -> int:
    """The row whose largest shortfall is least. A shortfall is from an objective's best, as a share of its range."""
    best, worst = gains.max(axis=0), gains.min(axis=0)
    shortfalls = np.where(gains == best, 0, np.nan_to_num((best - gains) / (best - worst), nan=1))
    return int(np.lexsort([shortfalls.sum(axis=1), shortfalls.max(axis=1)])[0])

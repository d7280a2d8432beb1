"""Under noise: which of a few candidates are really best, and how good they are."""

import numpy as np

from allelo.arrays import Bools, Floats, Ints
from allelo.ranking.averages import mean, spread_within
from allelo.ranking.front import as_good, feasible, nondominated

OPTIMISM = 2.5  # standard errors by which a candidate may be better than its mean
MOST_ROOM = 3  # standard errors under a limit that make a point safe


class Playoff:
    """A race: the candidates that could still be on the front take turns, and the others drop out.

    With one objective, the last third of the calls then measures the winner afresh.
    """

    def __init__(self, candidates: int, calls: int, objectives: int) -> None:
        self.left = calls
        self.finals = min(calls, max(calls // 3, 2)) if objectives == 1 else 0
        self.objectives = objectives
        self.asked = np.zeros(candidates)
        self.scores: list[list[Floats]] = [[] for _ in range(candidates)]
        self.winner: int | None = None

    def next(self) -> int:
        """The candidate to repeat. Its scores belong in `scores`."""
        self.left -= 1
        if self.winner is None and self.left < self.finals:
            self.winner = self._leader()
        if self.winner is not None:
            return self.winner
        turn = int(np.where(self._contenders(), self.asked, np.inf).argmin())
        self.asked[turn] += 1
        return turn

    def _contenders(self) -> Bools:
        everyone = np.ones(len(self.scores), bool)
        if self.asked.min() < 2 or not any(self.scores):
            return everyone
        means, errors = self._estimates()
        hopes = means + OPTIMISM * errors
        contenders = feasible(hopes, self.objectives) & ~dominated(hopes, means, self.objectives)
        return contenders if contenders.any() else everyone

    def _leader(self) -> int:
        """The best mean among those that meet the limits with a standard error to spare, or else come nearest."""
        if not any(self.scores):
            return 0
        means, errors = self._estimates()
        missed = [((means - margin)[:, 1:] < 0).sum(axis=1) for margin in (errors, 0)]
        return int(np.lexsort([-means[:, 0], *missed, np.isnan(means[:, 0])])[0])

    @np.errstate(over="ignore", invalid="ignore")
    def _estimates(self) -> tuple[Floats, Floats]:
        """Each candidate's mean scores, which are NaN if it has none, and their standard errors."""
        counts = np.array([len(each) for each in self.scores])
        means = np.array([mean(each) if each else np.nan * self.scores[counts.argmax()][0] for each in self.scores])
        noise = spread_within([each for each in self.scores if each])
        return means, noise / np.sqrt(np.maximum(counts, 1))[:, None]


def dominated(scores: Floats, rivals: Floats, objectives: int) -> Bools:
    """Which rows are dominated by a rival that meets the limits. Row k is never compared with rival k."""
    gains, theirs = scores[:, :objectives], rivals[:, :objectives]
    beats = as_good(theirs, gains) & ~as_good(gains, theirs).T & feasible(rivals, objectives)[:, None]
    np.fill_diagonal(beats, False)
    return np.asarray(beats.any(axis=0))


def best_with_room(scores: Floats, errors: Floats, count: int) -> list[int]:
    """For one objective: the best rows with ever fewer standard errors to spare under the limits, since luck fades."""
    slacks, errors = scores[:, 1:], errors[:, 1:]
    with np.errstate(all="ignore"):
        room = np.where((errors == 0) & (slacks >= 0), np.inf, slacks / errors).min(axis=1)
    chosen: list[int] = []
    for wanted in np.linspace(MOST_ROOM, 0, count):
        order = np.lexsort([-scores[:, 0], -np.minimum(room, wanted)])
        chosen += order[~np.isin(order, chosen)][:1].tolist()
    return chosen


def shortlist(scores: Floats, objectives: int, count: int) -> Ints:
    """Rows spread along the front, then along the next."""
    rest = np.flatnonzero(feasible(scores, objectives))
    chosen: list[int] = []
    while len(rest) and len(chosen) < count:
        layer = rest[nondominated(scores[rest, :objectives])]
        places = np.linspace(0, len(layer) - 1, min(count - len(chosen), len(layer))).round().astype(int)
        chosen += layer[places].tolist()
        rest = np.setdiff1d(rest, layer)
    return np.array(chosen, np.int64)

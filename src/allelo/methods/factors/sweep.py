"""Finds the terms that a model lacks, by making ever more changes to the anchor in a fixed order."""

import math
from collections.abc import Generator

from allelo.methods.bisection import shortest_prefix
from allelo.methods.factors.probing import Prober
from allelo.methods.factors.terms import MAX_ORDER
from allelo.work.work import Work


class Sweep:
    """Once the model predicts a prefix of the changes, an error on a longer one is blamed on a new change.

    The order is fixed, so a sweep tests each pair once, and the bisections for several terms share their first points.

    Args:
        prober: It holds the model, and evaluates points.
        changes: At most one for each variable.
    """

    def __init__(self, prober: Prober, changes: list[int]) -> None:
        self.prober = prober
        self.changes = changes
        self.predicted = 0  # the length of the prefix that the model is right about
        self.reached = 0  # that of the prefix that is being checked
        self.ended = False  # at its last change, or because going on would mislead
        self._values: dict[bytes, float] = {}  # of the points since the prefix last grew

    @property
    def failed(self) -> bool:
        return -math.inf in self._values.values()

    def extend(self, probe_size: float) -> list[int]:
        """The prefix to check. If the last one is predicted, this one adds about `probe_size`² / 2 pairs."""
        if self.predicted == self.reached:
            length = max(round(math.hypot(self.predicted, probe_size)), self.predicted + 1)
            self.reached = min(length, len(self.changes))
            self._values.clear()
        return self.changes[: self.reached]

    def find_cause(self, neighbours: dict[int, set[int]]) -> Generator[Work, None, list[int]]:
        """A few changes of the prefix that are mispredicted together.

        There are none if the model is right, if the prefix fails, or if another job finds the term meanwhile.
        """
        is_wrong = yield from self._mispredicts(self.changes[: self.reached])
        if self.failed:
            return []
        if not (is_wrong and self.changes):
            self.predicted = self.reached
            self.ended = self.predicted == len(self.changes)
            return []
        new_changes = self.changes[self.predicted : self.reached]
        self.predicted += yield from self._last_needed(self.changes[: self.predicted], new_changes)
        cause = yield from self._with_partners(self.changes[self.predicted], self.changes[: self.predicted], neighbours)
        if len(cause) > 2 and (yield from self._mispredicts(cause[1:])):
            self.ended = True  # the prefix only seemed right, since its missing terms cancel out
            return cause[1:]
        return cause

    def _with_partners(
        self, change: int, suspects: list[int], neighbours: dict[int, set[int]]
    ) -> Generator[Work, None, list[int]]:
        """Add to a change the suspects that it needs for an error, each found by bisection."""
        variable = self.prober.variable
        cause = [change]
        likely = 0  # so many suspects, at the front, are known to interact with the cause
        while suspects and len(cause) <= MAX_ORDER:
            if not (yield from self._mispredicts(cause + suspects)):
                return []  # another job has found the term meanwhile
            last = yield from self._last_needed(cause, suspects, likely)
            cause.append(suspects[last])
            suspects = suspects[:last]
            if suspects and tuple(sorted(cause)) not in self.prober.measured and (yield from self._mispredicts(cause)):
                break
            linked = set.union(*(neighbours.get(variable[cell], set()) for cell in cause))
            suspects.sort(key=lambda cell: variable[cell] not in linked)
            likely = sum(variable[cell] in linked for cell in suspects)
        return cause

    def _last_needed(self, made: list[int], suspects: list[int], first_cut: int = 0) -> Generator[Work, None, int]:
        """The end of a shortest prefix of the suspects that is mispredicted together with the changes made."""

        def are_mispredicted(cuts: list[int]) -> Generator[Work, None, list[bool]]:
            (cut,) = cuts
            return [(yield from self._mispredicts(made + suspects[:cut]))]

        length = yield from shortest_prefix(len(suspects), are_mispredicted, guess=first_cut)
        return length - 1

    def _mispredicts(self, changes: list[int]) -> Generator[Work, None, bool]:
        """By the model as it is now, so a point that was evaluated for one term also serves for the next."""
        return self.prober.mispredicts(changes, self._values)

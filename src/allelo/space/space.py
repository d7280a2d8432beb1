"""The search space: variables, the conditions under which they exist, and constraints."""

import graphlib
import reprlib
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import compress
from typing import Any, TypeAlias

import numpy as np

from allelo import checks
from allelo.arrays import MOST_VARIABLES, Bools, Codes, Ints, code_type
from allelo.space.choices import Choices, Ordered, count_of, label
from allelo.space.constraints import Count, Quota

Point = Any  # a dict in a named space, an int64 array of codes in a list of sizes
Variables: TypeAlias = Mapping[Any, Any] | Sequence[int] | Ints
SpaceLike: TypeAlias = "Space | Variables"

MOST_CELLS = 2**27  # values over all variables; a frequency model holds a float for each
CELLS = "the number of values over all variables"
REPAIR_ROUNDS = 8  # meeting one Count can break another


class Space:
    """Variables, as a dict of choices or a list of sizes, with rules on their combinations.

    A constraint is a function from a point to a bool, or a `Count`.
    `when={"level": {"codec": ["zstd"]}}` makes `level` exist only where `codec` is "zstd".
    """

    def __init__(
        self,
        variables: Variables,
        constraints: Iterable[Count | Callable[[Point], bool]] = (),
        when: Mapping[Any, Mapping[Any, Sequence[Any]]] | None = None,
    ) -> None:
        if isinstance(variables, str | bytes) or not isinstance(variables, Mapping | Sequence | np.ndarray):
            raise TypeError(f"space must be a dict of choices or a list of sizes, not {reprlib.repr(variables)}")
        checks.whole("the number of variables in the space", len(variables), 1, MOST_VARIABLES)
        self.named = isinstance(variables, Mapping)
        self.names: Sequence[Any] = list(variables) if self.named else range(len(variables))
        if isinstance(variables, Mapping):
            checks.whole(CELLS, sum(map(count_of, variables.values())), 0, MOST_CELLS)  # before any is copied
            self.choices = [Choices(name, given) for name, given in variables.items()]
        else:
            self.choices = _sized(variables)
        self._values = [choices.values for choices in self.choices]
        self.sizes: Ints = np.array([len(values) for values in self._values], np.int64)
        checks.whole(CELLS, self.sizes.sum(), 1, MOST_CELLS)
        self.ordered: Bools = np.array([self.named and choices.ordered for choices in self.choices])
        self.dtype = code_type(self.sizes)
        self._decoded: tuple[Any, dict[Any, Any]] = np.full(len(self), -1), {}

        if not isinstance(constraints, Iterable):
            raise TypeError("constraints must be a list of functions and Counts")
        rules = list(constraints)
        self.quotas = [self._quota(rule) for rule in rules if isinstance(rule, Count)]
        self.tests = [rule for rule in rules if not isinstance(rule, Count)]
        for test in self.tests:
            checks.function("each of the constraints, if not a Count,", test)
        self.conditions = self._conditions(when or {})
        self.has_rules = bool(rules or self.conditions)

    @staticmethod
    def of(space: SpaceLike) -> "Space":
        return space if isinstance(space, Space) else Space(space)

    def __len__(self) -> int:
        return len(self.sizes)

    def __repr__(self) -> str:
        return f"<Space of {len(self):,} variables and 10^{np.log10(self.sizes).sum():.1f} combinations>"

    def position(self, name: Hashable, where: str) -> int:
        if not isinstance(name, Hashable) or name not in self._positions:
            raise ValueError(f"{where} names the unknown variable {name!r}{checks.suggestion(name, self.names)}")
        return self._positions[name]

    def decode(self, codes: Codes, active: Bools | None = None) -> Point:
        """A fresh point for the user, without the variables that do not exist in it."""
        if not self.named:
            return codes.astype(np.int64)
        last, point = self._decoded  # most points differ little from the last, and copying a dict is quick
        point, names, values, changed = point.copy(), self.names, self._values, (codes != last).nonzero()[0]
        for i, code in zip(changed.tolist(), codes[changed].tolist(), strict=True):
            point[names[i]] = values[i][code]
        self._decoded = codes.copy(), point
        if not self.conditions:
            return point.copy()
        return dict(compress(point.items(), self.active(codes[None])[0] if active is None else active))

    def encode(self, point: Point, where: str = "the point") -> Codes:
        """The codes of a user's point. A variable that does not exist in it gets code 0."""
        if not self.named:
            codes = np.asarray(point)
            if codes.shape != self.sizes.shape or codes.dtype.kind not in "biuf" or not self.holds(codes):
                raise ValueError(f"{where} must be {len(self)} codes, each below its size, not {reprlib.repr(point)}")
            return codes.astype(self.dtype)
        if not isinstance(point, Mapping):
            raise TypeError(f"{where} must be a dict from variables to values, not {reprlib.repr(point)}")
        codes, given = np.zeros(len(self), self.dtype), np.zeros(len(self), bool)
        for name, value in point.items():
            i = self.position(name, where)
            try:
                codes[i], given[i] = self.choices[i].code(value), True
            except ValueError as error:
                raise ValueError(f"{where}: {error}") from None
        if missing := list(compress(self.names, self.active(codes[None])[0] & ~given)):
            raise ValueError(f"{where} has no value for {missing[0]!r}")
        return np.asarray(self.canonical(codes[None])[0])

    def labels(self, codes: Codes) -> dict[str, str]:
        """A point in texts that stay the same when choices are added or moved."""
        return {
            label(name): each.labels[code] for name, each, code in zip(self.names, self.choices, codes, strict=True)
        }

    def holds(self, codes: Codes) -> bool:
        return bool(((codes >= 0) & (codes < self.sizes) & (codes % 1 == 0)).all())

    def active(self, points: Codes) -> Bools:
        """Which variables exist in each point."""
        active = np.ones(points.shape, bool)
        for child, parent, allowed in self.conditions:
            active[:, child] &= active[:, parent] & allowed[points[:, parent]]
        return active

    def canonical(self, points: Codes) -> Codes:
        """One spelling for all points that differ only in variables that do not exist."""
        return points * self.active(points) if self.conditions else points

    def repair(self, rng: np.random.Generator, points: Codes) -> None:
        """Change points in place to meet the Counts, which sampling until they hold could not."""
        for _ in range(REPAIR_ROUNDS):
            changed = False
            for quota in self.quotas:
                active = self.active(points)
                for row in np.flatnonzero(~quota.holds(points, active)):
                    quota.repair(rng, points[row], active[row])
                    changed = True
            if not changed:
                return

    def admissible(self, rng: np.random.Generator, points: Codes) -> Codes:
        if not self.has_rules:
            return points
        self.repair(rng, points)
        points = self.canonical(points)
        return points[self.allows(points)]

    def allows(self, points: Codes) -> Bools:
        allowed, active = np.ones(len(points), bool), self.active(points)
        for quota in self.quotas:
            allowed &= quota.holds(points, active)
        for test in self.tests:
            for row in np.flatnonzero(allowed):
                if (verdict := test(self.decode(points[row], active[row]))) is None:
                    raise TypeError(f"the constraint {test!r} returned None; it must return True or False")
                allowed[row] = verdict
        return allowed

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {name: i for i, name in enumerate(self.names)}

    def _quota(self, count: Count) -> Quota:
        among = range(len(self)) if count.among is None else [self.position(name, "Count") for name in count.among]
        codes = {i: code for i in among if (code := self.choices[i].find(count.value)) is not None}
        if len(codes) < max(count.at_least, 1):
            raise ValueError(f"the constraint {count} is impossible: {len(codes)} variables can take that value")
        variables, most = np.array(list(codes)), len(codes) if count.at_most is None else count.at_most
        return Quota(variables, np.array(list(codes.values())), self.sizes[variables], count.at_least, most)

    def _conditions(self, when: Mapping[Any, Mapping[Any, Sequence[Any]]]) -> list[tuple[int, int, Bools]]:
        """(child, parent, the parent's codes that let the child exist), with parents before their children."""
        if not isinstance(when, Mapping) or not all(isinstance(needs, Mapping) for needs in when.values()):
            raise TypeError('when must look like {"level": {"codec": ["zstd"]}}')
        if when and not self.named:
            raise ValueError("when needs named variables: an array of codes cannot leave one out")
        try:
            order = list(graphlib.TopologicalSorter(when).static_order())
        except graphlib.CycleError as error:
            raise ValueError(f"when is circular: {' needs '.join(map(repr, error.args[1]))}") from None
        conditions = []
        for child in order:
            for name, values in when.get(child, {}).items():
                parent = self.position(name, "when")
                allowed = np.zeros(self.sizes[parent], bool)
                values = [values] if isinstance(values, str) or not isinstance(values, Collection | Ordered) else values
                allowed[[self.choices[parent].code(value) for value in Choices(name, values).values]] = True
                conditions.append((self.position(child, "when"), parent, allowed))
        return conditions


def _sized(sizes: Iterable[Any]) -> list[Choices]:
    """Variables of one size share their choices, so a million of them are quick to set up."""
    shared: dict[tuple[type, Any], Choices] = {}
    choices = []
    for i, size in enumerate(sizes):
        key = type(size), size
        if not isinstance(size, int | np.integer) or key not in shared:
            shared[key] = Choices(i, range(checks.whole(f"the size of variable {i} in the space", size)))
        choices.append(shared[key])
    return choices

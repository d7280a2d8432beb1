"""The search space: variables, the conditions under which they exist, and constraints."""

import reprlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from allelo import checks
from allelo.arrays import MOST_VARIABLES, Bools, Codes, Ints
from allelo.space import conditions
from allelo.space.geometry import Geometry
from allelo.space.program import Impossible, Program
from allelo.space.repair import Repair
from allelo.space.sums import Count, Sum, Sums
from allelo.space.variables import Variable, declared, sized, values_to_copy

type Point = Any  # a dict in a named space, an int64 array of codes in a list of sizes
type Variables = Mapping[Any, Any] | Sequence[int] | Ints
type SpaceLike = Space | Variables

MOST_CELLS = 2**27  # values over all variables; a frequency model holds a float for each
CELLS = "the number of values over all variables"


class Space(Geometry):
    """Variables, with rules on their combinations.

    Args:
        variables: A dict from each name to a list of choices, a range, `Ordered`, `Described`, `Real` or `Integer`.
            Or a list of sizes, for points that are arrays of codes from 0.
        constraints: `Sum`s, `Count`s, and functions that take a point and say whether it is allowed.
        when: `{"level": {"codec": ["zstd"]}}` makes `level` exist only where `codec` is "zstd".
            A list of such dicts means "or".
        previously: For a variable that is added to a journalled study, the value that it had in the old trials.
    """

    def __init__(
        self,
        variables: Variables,
        constraints: Iterable[Sum | Count | Callable[[Point], bool]] = (),
        when: conditions.When | None = None,
        previously: Mapping[Any, Any] | None = None,
    ) -> None:
        super().__init__(_checked(variables))
        checks.whole(CELLS, self.sizes.sum(), 1, MOST_CELLS)
        self.named = isinstance(variables, Mapping)
        self.names: Sequence[Any] = list(variables) if self.named else range(len(variables))
        self._last_decoded: tuple[Any, dict[Any, Any]] = np.full(len(self), np.nan), {}

        if when and not self.named:
            raise ValueError("when needs named variables: an array of codes cannot leave one out")
        self.conditions = conditions.parse(when or {}, self.variables, self.index)
        self.previously = self._entries({} if previously is None else previously, "previously")

        if not isinstance(constraints, Iterable):
            raise TypeError("constraints must be a list of Sums, Counts and functions")
        rules = list(constraints)
        sums = [rule for rule in rules if isinstance(rule, Sum | Count)]
        self.sums = Sums(sums, self.variables, self.index)
        self.tests = [rule for rule in rules if not isinstance(rule, Sum | Count)]
        for test in self.tests:
            checks.function("each of the constraints, if not a Sum or a Count,", test)
        self.has_rules = bool(rules or self.conditions)
        if sums:
            self._refuse_impossible(sums)

    @staticmethod
    def of(space: SpaceLike) -> Space:
        return space if isinstance(space, Space) else Space(space)

    def __repr__(self) -> str:
        size = f"10^{np.log10(self.sizes).sum():.1f} combinations" if self.discrete else "countless combinations"
        return f"<Space of {len(self):,} variables and {size}>"

    def index(self, name: Hashable, where: str) -> int:
        """The place of a variable. `where` says, for the error, what named it."""
        if not isinstance(name, Hashable) or name not in self._places:
            raise ValueError(f"{where} names the unknown variable {name!r}{checks.suggestion(name, self.names)}")
        return self._places[name]

    def decode(self, row: Codes, active: Bools | None = None) -> Point:
        """A fresh point for the user, without the variables that do not exist in it."""
        if not self.named:
            return row.astype(np.int64)
        last_row, last_point = self._last_decoded  # most points differ little from the last, and a copy is quick
        point = last_point.copy()
        changed = (row != last_row).nonzero()[0]
        names, readers = self.names, self._readers
        for i, entry in zip(changed.tolist(), row[changed].tolist(), strict=True):
            point[names[i]] = readers[i](entry)
        self._last_decoded = row.copy(), point
        if not self.conditions:
            return point.copy()
        return dict(compress(point.items(), self.active(row[None])[0] if active is None else active))

    def by_name(self, row: Codes) -> dict[Any, Any]:
        """The point as a dict, also in a space of sizes, where the names are positions."""
        point = self.decode(row)
        return point if self.named else dict(enumerate(point.tolist()))

    @property
    def columns(self) -> list[str]:
        """The heading of each variable in a table."""
        return [str(name) if self.named else f"x{name}" for name in self.names]

    def encode(self, point: Point, where: str = "the point") -> Codes:
        """The row of a user's point."""
        if not self.named:
            row = np.asarray(point)
            if row.shape != self.sizes.shape or row.dtype.kind not in "biuf" or not self._holds(row):
                raise ValueError(f"{where} must be {len(self)} codes, each below its size, not {reprlib.repr(point)}")
            return row.astype(self.dtype)
        entries = self._entries(point, where)
        row = self.lowest.astype(self.dtype)
        row[list(entries)] = list(entries.values())
        for i in np.flatnonzero(self.active(row[None])[0]).tolist():
            if i not in entries:
                raise ValueError(f"{where} has no value for {self.names[i]!r}")
        return np.asarray(self.canonical(row[None])[0])

    def active(self, points: Codes) -> Bools:
        """Which variables exist in each point."""
        return conditions.active(self._layers, points)

    def canonical(self, points: Codes) -> Codes:
        """One spelling for all points that differ only in variables that do not exist: those get their lowest entry."""
        return np.where(self.active(points), points, self.lowest.astype(self.dtype)) if self.conditions else points

    def redraw_inactive(self, rng: np.random.Generator, points: Codes) -> Codes:
        """Random entries for the variables that do not exist, so that a change of their parent favours no value."""
        return np.where(self.active(points), points, self.sample(rng, len(points))) if self.conditions else points

    def neighbours(self, rng: np.random.Generator, points: Codes, changes: float = 1) -> Codes:
        return super().neighbours(rng, self.redraw_inactive(rng, points), changes)

    def meets_sums(self, points: Codes, active: Bools | None = None) -> Bools:
        active = self.active(points) if active is None else active
        met = np.ones(len(points), bool)
        for rows in self.sums.chunks(len(points)) if self.sums else ():
            _, gaps = self.sums.totals_and_gaps(points[rows], active[rows])
            met[rows] = ~gaps.any(axis=1)
        return met

    def allows(self, points: Codes) -> Bools:
        if not (self.sums or self.tests):
            return np.ones(len(points), bool)
        active = self.active(points)
        allowed = self.meets_sums(points, active)
        for test in self.tests:
            for row in np.flatnonzero(allowed).tolist():
                if (verdict := test(self.decode(points[row], active[row]))) is None:
                    raise TypeError(f"the constraint {test!r} returned None; it must return True or False")
                allowed[row] = verdict
        return allowed

    def allows_one(self, point: Codes) -> bool:
        return not self.has_rules or bool(self.allows(point[None])[0])

    def breach(self, point: Codes) -> str:
        """For a message: why a point is not allowed."""
        totals, gaps = self.sums.totals_and_gaps(point[None], self.active(point[None]))
        for k in np.flatnonzero(gaps[0]).tolist():
            names = ", ".join(str(self.names[i]) for i in sorted(self.sums.variable_of[self.sums.terms_of(k)]))
            bound = f"at least {self.sums.least[k]:.12g}" if gaps[0, k] > 0 else f"at most {self.sums.most[k]:.12g}"
            return f"the sum over {names:.200} is {totals[0, k]:.12g}, and must be {bound}"
        return "it is a forbidden combination"

    def repair(self, rng: np.random.Generator, points: Codes) -> None:
        """Change points in place to meet the sums. If that fails for them all, a solver mends one."""
        if not self.sums or not len(points) or self._repair(rng, points) < len(points):
            return
        if (solved := self._program.solve(rng, points[0])) is not None:
            points[0] = solved
            self._repair(rng, points[:1])  # the solver is exact to only seven digits

    def admissible(self, rng: np.random.Generator, points: Codes) -> Codes:
        """The points, repaired and canonical, less those that are forbidden."""
        if not self.has_rules:
            return points
        self.repair(rng, points)
        points = self.canonical(points)
        return points[self.allows(points)]

    def _refuse_impossible(self, sums: list[Sum | Count]) -> None:
        rng = np.random.default_rng(0)
        try:
            self.repair(rng, self.sample(rng, 8))
        except Impossible:
            text = " and ".join(f"{rule!r:.300}" for rule in sums[:5])
            raise ValueError(f"the constraints are impossible: no point meets {text}") from None

    def _entries(self, point: Any, where: str) -> dict[int, float]:
        if not isinstance(point, Mapping):
            raise TypeError(f"{where} must be a dict from variables to values, not {reprlib.repr(point)}")
        places = {self.index(name, where): value for name, value in point.items()}
        try:
            return {i: self.variables[i].entry(value) for i, value in places.items()}
        except ValueError as error:
            raise ValueError(f"{where}: {error}") from None

    def _holds(self, codes: Codes) -> bool:
        return bool(((codes >= 0) & (codes < self.sizes) & (codes % 1 == 0)).all())

    @cached_property
    def _layers(self) -> list[conditions.Layer]:
        return conditions.in_layers(self.conditions)

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return {name: i for i, name in enumerate(self.names)}

    @cached_property
    def _readers(self) -> list[Callable[[Any], Any]]:
        """From an entry to its value. Where all entries are codes, indexing is quicker than a method."""
        return [each.values.__getitem__ if self.discrete else each.value for each in self.variables]  # type: ignore[union-attr]

    @cached_property
    def _repair(self) -> Repair:
        return Repair(self)

    @cached_property
    def _program(self) -> Program:
        return Program(self)


def _checked(variables: Variables) -> list[Variable]:
    if isinstance(variables, str | bytes) or not isinstance(variables, Mapping | Sequence | np.ndarray):
        raise TypeError(f"space must be a dict of variables or a list of sizes, not {reprlib.repr(variables)}")
    checks.whole("the number of variables in the space", len(variables), 1, MOST_VARIABLES)
    if not isinstance(variables, Mapping):
        return sized(variables)
    checks.whole(CELLS, sum(map(values_to_copy, variables.values())), 0, MOST_CELLS)  # before any is copied
    return [declared(name, kind) for name, kind in variables.items()]

"""The experiments that build an exact model: predicting, tracing an error to its cause, and measuring terms."""

import itertools
import math
from collections.abc import Generator, Iterable, Sequence

import numpy as np

from allelo.arrays import Codes, Ints, other_code
from allelo.methods.factors.scale import Scale
from allelo.methods.factors.terms import Changes, Scope, Terms
from allelo.methods.factors.tolerance import Tolerance
from allelo.methods.method import Context
from allelo.work.batch import values_of
from allelo.work.work import Job, Work

MOST_CELLS = 256  # a table up to this size is measured whole, which is cheaper than finding its terms one by one


class Prober:
    """Measures terms around the best point so far, which becomes the anchor.

    Args:
        context: The run.
        relevant: The variables that are known to affect the value.
        scale: The scale on which the objective is taken to be a sum.
    """

    def __init__(self, context: Context, relevant: Sequence[int], scale: Scale) -> None:
        self.context = context
        self.relevant = set(relevant)
        self.scale = scale
        self.terms = Terms(context.sizes, context.archive.champion(), scale.transform(context.best))
        self.tolerance = Tolerance(self.terms, scale, context.best)
        self.variable: list[int] = self.terms.table.variable.tolist()  # of each cell
        self.measured: set[Changes] = {()}  # a set's weight is exact once all of its subsets are here
        self.fails_alone = np.zeros(len(self.variable), bool)  # by cell
        self.untried_alone = np.isin(self.terms.table.variable, relevant)  # by cell
        self.spent = 0  # points asked for
        self.spent_on_singles = 0  # those with one change
        self.failures = 0  # those that failed

    @property
    def fails_often(self) -> bool:
        return self.failures > 10 + self.spent / 3

    def random_changes(self, variables: Ints) -> Ints:
        """A change to each of some variables, leaving out those that are known to fail."""
        shares = self.context.rng.random(len(variables))
        codes = other_code(self.terms.anchor[variables], self.context.sizes[variables], shares)
        cells = self.terms.table.offsets[variables] + codes
        return np.asarray(cells[~self.fails_alone[cells]])

    def mispredicts(self, changes: list[int] | Ints, values: dict[bytes, float]) -> Generator[Work, None, bool]:
        """Whether the model is wrong about the anchor with these changes. A failed point tells nothing.

        The point is evaluated only if `values` lacks it, and is then added.
        """
        point = self.terms.point(changes)
        if (key := point.tobytes()) not in values:
            (values[key],) = yield from self._evaluate([point])
        return self.tolerance.exceeded_by(values[key] - self.terms.predict(point), values[key], len(changes))

    def measure_singles(self, cells: Ints) -> Job:
        """Measure the effect that each of some changes has alone, if its variable is relevant."""
        singles = [(cell,) for cell in cells[self.untried_alone[cells]].tolist() if (cell,) not in self.measured]
        self.spent_on_singles += len(singles)
        yield from self._measure(singles)
        self.untried_alone[cells] = False

    def measure_table(self, changes: list[int]) -> Generator[Work, None, list[Scope]]:
        """Measure the terms within some changes, or within their variables. Gives the scopes of the new terms."""
        variables = sorted(self.variable[cell] for cell in changes)
        if len(variables) > 1 and math.prod(self.context.sizes[variables].tolist()) <= MOST_CELLS:
            axes = [self._changes_to(i) for i in variables]
        else:
            axes = [[cell] for cell in sorted(changes)]
        subsets = (subset for order in range(len(axes)) for subset in itertools.combinations(axes, order + 1))
        found = yield from self._measure(each for subset in subsets for each in itertools.product(*subset))
        return list(dict.fromkeys(tuple(self.variable[cell] for cell in each) for each in found))

    def compare_elsewhere(self, pair: list[int], distance: int) -> Generator[Work, None, tuple[bool, list[float]]]:
        """Measure two changes and their interaction at the anchor, and with `distance` other variables changed.

        Returns:
            Whether the interaction differs, and for each change the share by which its effect grew for each unit of
            value that the other variables gained.
        """
        others = np.array(sorted(self.relevant - {self.variable[cell] for cell in pair}), np.int64)
        elsewhere = self.random_changes(self.context.rng.permutation(others)[:distance]).tolist()
        square = [[], pair[:1], pair[1:], pair]
        corners = [*map(self.terms.point, square), *(self.terms.point(elsewhere + corner) for corner in square)]
        here, there = np.reshape((yield from self._evaluate(corners)), (2, 4))
        with np.errstate(all="ignore"):  # points may fail or tie
            ratios = (there[1:3] - there[0]) / (here[1:3] - here[0])  # in a product, no effect changes its sign
            growth_rates = np.where(ratios > 0, (ratios - 1) / (there[0] - here[0]), np.nan)
            difference = (here - there) @ [1, -1, -1, 1]
            varies = self.tolerance.exceeded_by(difference, max(*here, *there, key=abs), len(corners))
        return varies, growth_rates.tolist()

    def _changes_to(self, i: int) -> list[int]:
        first = int(self.terms.table.offsets[i])
        return [first + value for value in range(self.context.sizes[i]) if value != self.terms.anchor[i]]

    def _measure(self, sets: Iterable[Changes]) -> Generator[Work, None, list[Changes]]:
        """A set's weight is what the terms of its subsets leave unexplained, so those must come before it."""
        wanted = [changes for changes in sets if changes not in self.measured]
        if not wanted:
            return []
        points = [self.terms.point(changes) for changes in wanted]
        values = yield from self._evaluate(points)
        found = []
        for changes, point, value in zip(wanted, points, values, strict=True):
            order = len(changes)
            if not math.isfinite(value):
                self.fails_alone[changes[0]] |= order == 1
            elif changes not in self.measured and self.measured.issuperset(itertools.combinations(changes, order - 1)):
                self.measured.add(changes)
                weight = value - self.terms.predict(point)
                if self.tolerance.exceeded_by(weight, value, order) and self.tolerance.accepts(weight, order):
                    self.terms.add(changes, weight)
                    found.append(changes)
        return found

    def _evaluate(self, points: list[Codes]) -> Generator[Work, None, list[float]]:
        """The values of some points, on the model's scale. A point that misses a limit counts as failed."""
        self.spent += len(points)
        values = yield from values_of(points)
        values = [value if value > self.context.floor else -math.inf for value in values]
        self.failures += values.count(-math.inf)
        return [self.scale.transform(value) for value in values]

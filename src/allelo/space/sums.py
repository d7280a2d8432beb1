"""Constraints that bound a sum over the variables."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from allelo import checks
from allelo.arrays import Bools, Codes, Floats, Ints, starts
from allelo.space.choices import Choices
from allelo.space.variables import Variable

type Index = Callable[[Hashable, str], int]  # gives the place of a named variable
type Terms = dict[int, Floats | float]  # by variable: a cost for each code, or the weight of a continuous one
ROUNDING = 1e-13  # of the terms' sizes: 0.1 + 0.2 is at most 0.3


@dataclass(frozen=True)
class Sum:
    """A sum over some variables lies within bounds. A variable that does not exist in a point adds nothing.

    Args:
        weights: For each variable, a number to multiply its value by, or a dict with a cost for each choice.
            A choice that is left out costs nothing.
        at_least, at_most: The bounds, which are included. Give one or both.
    """

    weights: Mapping[Any, float | Mapping[Any, float]]
    at_least: float | None = None
    at_most: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.weights, Mapping) or not self.weights:
            raise TypeError(f'a Sum needs a dict of weights, such as {{"a": 1, "b": 2}}, not {self.weights!r}')
        checks.bounds(f"the Sum of {', '.join(map(repr, list(self.weights)[:5]))}", self.at_least, self.at_most)

    def terms(self, variables: Sequence[Variable], index: Index) -> Terms:
        places = {index(name, "Sum"): weight for name, weight in self.weights.items()}
        return {i: _costs(variables[i], weight) for i, weight in places.items()}


@dataclass(frozen=True)
class Count:
    """The number of variables that take a value lies within bounds: a `Sum` in which that value costs 1.

    Args:
        value: The value to count.
        at_least, at_most: The bounds, which are included.
        among: The names of the variables to count. By default, all.
    """

    value: Any
    at_least: int = 0
    at_most: int | None = None
    among: Sequence[Hashable] | None = None

    def __post_init__(self) -> None:
        checks.whole("at_least", self.at_least, least=0)
        if self.at_most is not None:
            checks.whole("at_most", self.at_most, least=self.at_least)
        if isinstance(self.among, str):
            raise TypeError(f"among must be a list of variables, not {self.among!r}")

    def terms(self, variables: Sequence[Variable], index: Index) -> Terms:
        among = range(len(variables)) if self.among is None else [index(name, "Count") for name in self.among]
        for variable in (variables[i] for i in among):
            if variable.continuous and variable.find(self.value) is not None:
                raise ValueError(f"a Count cannot count {variable.name!r}, whose values are not listed; set among")
        codes = {i: variables[i].find(self.value) for i in among if not variables[i].continuous}
        terms: Terms = {
            i: 1.0 * (np.arange(variables[i].size) == code) for i, code in codes.items() if code is not None
        }
        if not terms:
            raise ValueError(f"the constraint {self} is impossible: no variable can take that value")
        return terms


class BoundedSum:
    """A `Sum` or a `Count` over rows of entries."""

    def __init__(self, declared: Sum | Count, terms: Terms) -> None:
        self.least = -math.inf if declared.at_least is None else float(declared.at_least)
        self.most = math.inf if declared.at_most is None else float(declared.at_most)
        tables = {i: term for i, term in terms.items() if isinstance(term, np.ndarray)}
        self.listed: Ints = np.array(list(tables), np.int64)
        self.offsets = starts(np.array([len(table) for table in tables.values()], np.int64))
        self.costs: Floats = np.concatenate([np.empty(0), *tables.values()])  # of the listed variables, end to end
        self.continuous: Ints = np.array([i for i in terms if i not in tables], np.int64)
        self.weights: Floats = np.array([terms[i] for i in self.continuous.tolist()], float)

    def listed_costs(self, points: Codes, active: Bools) -> Floats:
        cells = self.offsets[:-1] + points.take(self.listed, axis=1).astype(np.intp)
        return self.costs[cells] * active.take(self.listed, axis=1)

    def totals(self, points: Codes, active: Bools) -> tuple[Floats, Floats]:
        """Each point's sum, and how far rounding may have moved it."""
        terms = self.listed_costs(points, active)
        if len(self.continuous):
            terms = np.hstack([terms, self.weights * points[:, self.continuous] * active[:, self.continuous]])
        sizes = abs(terms).sum(axis=1)
        return terms.sum(axis=1), np.minimum(ROUNDING * sizes, 0.25 + sizes / 2**52)  # whole numbers add exactly

    def holds(self, points: Codes, active: Bools) -> Bools:
        totals, rounding = self.totals(points, active)
        return np.asarray((totals + rounding >= self.least) & (totals - rounding <= self.most))

    def gaps(self, points: Codes, active: Bools) -> Floats:
        """What each point's sum must gain to lie within the bounds: 0 if it does, and negative if it is too high."""
        totals, _ = self.totals(points, active)
        return np.where(self.holds(points, active), 0, np.clip(totals, self.least, self.most) - totals)


def _costs(variable: Variable, weight: Any) -> Floats | float:
    name = f"the weight of {variable.name!r} in a Sum"
    if not isinstance(variable, Choices):
        return checks.finite(name, weight)
    if isinstance(weight, Mapping):
        costs = np.zeros(variable.size)
        for value, cost in weight.items():
            costs[variable.entry(value)] = checks.finite(name, cost)
        return costs
    if not np.isfinite(variable.numbers).all():
        raise ValueError(f"not all choices of {variable.name!r} are numbers, so a Sum needs a dict of their costs")
    return checks.finite(name, weight) * variable.numbers

"""Constraints that bound a sum over the variables."""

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
CHUNK = 2**17  # terms, over all points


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


class Sums:
    """All of a space's `Sum`s and `Count`s, as one list of terms. A term is what one variable adds to one sum.

    Its methods take rows of entries and which of them exist, and give a row for each point and a column for each sum.

    Attributes:
        least, most: The bounds of each sum.
        first_terms: Where each sum's terms begin.
        sum_of, variable_of, listed: For each term, its sum, its variable, and whether that has listed values.
        costs: The terms' costs by code, end to end. A continuous variable has just its weight.
        offsets: Where each term's costs begin.
    """

    def __init__(self, rules: list[Sum | Count], variables: Sequence[Variable], index: Index) -> None:
        terms = [rule.terms(variables, index) for rule in rules]
        tables = [np.atleast_1d(table) for each in terms for table in each.values()]
        self.least: Floats = np.array([-np.inf if rule.at_least is None else rule.at_least for rule in rules], float)
        self.most: Floats = np.array([np.inf if rule.at_most is None else rule.at_most for rule in rules], float)
        self.first_terms = starts(np.array([len(each) for each in terms], np.int64))
        self.sum_of: Ints = np.repeat(np.arange(len(rules)), np.diff(self.first_terms))
        self.variable_of: Ints = np.array([i for each in terms for i in each], np.int64)
        self.listed: Bools = np.array([not variables[i].continuous for each in terms for i in each], bool)
        self.costs: Floats = np.concatenate([np.empty(0), *tables])
        self.offsets = starts(np.array([len(table) for table in tables], np.int64))

    def __len__(self) -> int:
        return len(self.least)

    def terms_of(self, k: int) -> slice:
        return slice(self.first_terms[k], self.first_terms[k + 1])

    def chunks(self, points: int) -> list[slice]:
        """Of so many points. Taking one at a time bounds the memory that their terms need."""
        size = CHUNK // len(self.sum_of) + 1
        return [slice(first, first + size) for first in range(0, points, size)]

    def weights(self, variables: int) -> Floats:
        """Of the continuous variables: a row for each sum, and a column for each variable."""
        terms = np.flatnonzero(~self.listed)
        weights = np.zeros((len(self), variables))
        weights[self.sum_of[terms], self.variable_of[terms]] = self.costs[self.offsets[terms]]
        return weights

    def totals(self, points: Codes, active: Bools) -> tuple[Floats, Floats]:
        """The sums, and how far rounding may have moved them."""
        entries = points.take(self.variable_of, axis=1)
        terms = self.costs[self.offsets[:-1] + (entries * self.listed).astype(np.intp)]
        np.multiply(terms, entries, out=terms, where=~self.listed)
        terms *= active.take(self.variable_of, axis=1)
        totals = np.add.reduceat(terms, self.first_terms[:-1], axis=1)
        sizes = np.add.reduceat(abs(terms), self.first_terms[:-1], axis=1)
        return totals, np.minimum(ROUNDING * sizes, 0.25 + sizes / 2**52)  # whole numbers add exactly

    def totals_and_gaps(self, points: Codes, active: Bools) -> tuple[Floats, Floats]:
        """A gap is what a sum must gain to lie within its bounds: 0 if it does, and negative if it is too high."""
        totals, rounding = self.totals(points, active)
        holds = (totals + rounding >= self.least) & (totals - rounding <= self.most)
        return totals, np.where(holds, 0, totals.clip(self.least, self.most) - totals)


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

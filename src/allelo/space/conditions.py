"""When a variable exists."""

import graphlib
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from allelo.arrays import Bools, Codes
from allelo.space.choices import Choices
from allelo.space.kinds import Ordered
from allelo.space.variables import Variable

type When = Mapping[Any, Mapping[Any, Any] | Sequence[Mapping[Any, Any]]]


class Need(NamedTuple):
    """A parent variable must exist and have one of some values."""

    parent: int
    allowed: Bools  # by code


# By child, with parents before their children. A child exists if all needs of any one of its alternatives are met.
type Conditions = dict[int, list[list[Need]]]


def active(conditions: Conditions, points: Codes) -> Bools:
    exists = np.ones(points.shape, bool)
    for child, alternatives in conditions.items():
        exists[:, child] = False
        for needs in alternatives:
            met = np.ones(len(points), bool)
            for parent, allowed in needs:
                met &= exists[:, parent] & allowed[points[:, parent].astype(np.intp)]
            exists[:, child] |= met
    return exists


def parse(when: When, variables: Sequence[Variable], index: Callable[[Hashable, str], int]) -> Conditions:
    """`index` gives the place of a named variable."""
    rules = _alternatives(when)
    parents = {child: [parent for needs in alternatives for parent in needs] for child, alternatives in rules.items()}
    try:
        order = list(graphlib.TopologicalSorter(parents).static_order())
    except graphlib.CycleError as error:
        raise ValueError(f"when is circular: {' needs '.join(map(repr, error.args[1]))}") from None

    def need(name: Hashable, values: Any) -> Need:
        parent = index(name, "when")
        return Need(parent, _allowed(variables[parent], values))

    return {
        index(child, "when"): [[need(*item) for item in needs.items()] for needs in rules[child]]
        for child in order
        if child in rules
    }


def _alternatives(when: When) -> dict[Any, list[Mapping[Any, Any]]]:
    if isinstance(when, Mapping):
        rules: dict[Any, list[Any]] = {
            child: list(rule) if isinstance(rule, list | tuple) else [rule] for child, rule in when.items()
        }
        if all(each and all(isinstance(needs, Mapping) for needs in each) for each in rules.values()):
            return rules
    raise TypeError('when must look like {"level": {"codec": ["zstd"]}}, with a list of such dicts to say "or"')


def _allowed(parent: Variable, values: Any) -> Bools:
    if not isinstance(parent, Choices):
        raise ValueError(f"when cannot depend on {parent.name!r}, whose values are not listed; add a choice for it")
    values = values.values if isinstance(values, Ordered) else values
    values = [values] if isinstance(values, str) or not isinstance(values, Collection) else values
    if not len(values):
        raise ValueError(f"when lists no value of {parent.name!r}")
    allowed = np.zeros(parent.size, bool)
    allowed[[parent.entry(value) for value in values]] = True
    return allowed

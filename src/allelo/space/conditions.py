"""When a variable exists."""

import graphlib
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence, Sized
from typing import Any, NamedTuple

import numpy as np

from allelo.arrays import Bools, Codes, Ints, starts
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


class Layer:
    """Children whose parents are all in earlier layers, so that whether they exist can be worked out at once."""

    def __init__(self, conditions: Conditions) -> None:
        alternatives = [needs for each in conditions.values() for needs in each]
        needs = [need for each in alternatives for need in each]
        self.children = np.array(list(conditions))
        self.parents = np.array([need.parent for need in needs])
        self.allowed = np.concatenate([need.allowed for need in needs])
        self.first_codes = _firsts([need.allowed for need in needs])
        self.first_needs = _firsts(alternatives)
        self.first_alternatives = _firsts(conditions.values())

    def exist(self, points: Codes, exists: Bools) -> Bools:
        codes = points.take(self.parents, axis=1).astype(np.intp)
        needs_met = exists.take(self.parents, axis=1) & self.allowed[self.first_codes + codes]
        alternatives_met = np.logical_and.reduceat(needs_met, self.first_needs, axis=1)
        return np.logical_or.reduceat(alternatives_met, self.first_alternatives, axis=1)


def in_layers(conditions: Conditions) -> list[Layer]:
    depths: dict[int, int] = {}
    layers: dict[int, Conditions] = defaultdict(dict)
    for child, alternatives in conditions.items():
        if all(alternatives):  # one that needs nothing is always met
            depths[child] = 1 + max(depths.get(need.parent, 0) for needs in alternatives for need in needs)
            layers[depths[child]][child] = alternatives
    return [Layer(layers[depth]) for depth in sorted(layers)]


def active(layers: list[Layer], points: Codes) -> Bools:
    exists = np.ones(points.shape, bool)
    for layer in layers:
        exists[:, layer.children] = layer.exist(points, exists)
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


def _firsts(parts: Iterable[Sized]) -> Ints:
    """Where each part begins when they are joined."""
    return starts(np.array([len(part) for part in parts]))[:-1]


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

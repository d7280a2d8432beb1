"""A space as a journal keeps it: the texts of its names and values, which the stored codes point into."""

import ast
import zlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from allelo.space import Integer, Ordered, Real, Space
from allelo.space.choices import Choices, label
from allelo.space.interval import Interval
from allelo.space.variables import Variable

type Layout = dict[str, Any]


class Text(str):
    """Stands for a value that cannot be rebuilt from its label, such as a class."""

    def __repr__(self) -> str:
        return str(self)


def describe(space: Space, renamed: dict[str, dict[str, str]]) -> Layout:
    """`renamed` has, by variable, the first label of each choice that an objective has since changed."""
    names = [label(name) for name in space.names]
    values = [_values(each, renamed.get(name, {})) for name, each in zip(names, space.variables, strict=True)]
    when = {
        names[child]: [
            {names[parent]: np.compress(allowed, labels(values[parent])).tolist() for parent, allowed in needs}
            for needs in alternatives
        ]
        for child, alternatives in space.conditions.items()
    }
    return {
        "named": space.named,
        "variables": dict(zip(names, values, strict=True)),
        "ordered": [name for name, ordered in zip(names, space.ordered.tolist(), strict=True) if ordered],
        "when": when,
        "alike": {name: alike for name, each in zip(names, space.variables, strict=True) if (alike := _alike(each))},
    }


def space_of(layout: Layout) -> Space:
    """The space that a layout describes, without its constraints."""
    if not layout["named"]:
        return Space([len(labels(values)) for values in layout["variables"].values()])
    ordered = set(layout["ordered"])
    variables = {literal(name): _kind(values, name in ordered) for name, values in layout["variables"].items()}
    when = {
        literal(child): [
            {literal(parent): [*map(literal, allowed)] for parent, allowed in needs.items()} for needs in rule
        ]
        for child, rule in layout["when"].items()
    }
    return Space(variables, when=when)


def blob_type(space: Space) -> str:
    return "<u2" if space.discrete else "<f8"


def labels(values: Any) -> Sequence[str]:
    return [repr(value) for value in range(*values["range"])] if isinstance(values, dict) else values


def literal(text: str) -> Any:
    with suppress(ValueError, SyntaxError, TypeError):
        if label(value := ast.literal_eval(text)) == text and not isinstance(value, set):
            return value
    return float(text) if text in ("inf", "-inf", "nan") else Text(text)


def _values(variable: Variable, renamed: dict[str, str]) -> Any:
    if isinstance(variable, Interval):
        return {"integer" if variable.whole else "real": [variable.low, variable.high], "log": variable.log}
    if isinstance(values := variable.values, range):
        return {"range": [values.start, values.stop, values.step]} | ({"log": True} if variable.log else {})
    texts = variable.labels()
    present = set(texts)
    return [renamed[text] if text in renamed and renamed[text] not in present else text for text in texts]


def _kind(values: Any, ordered: bool) -> Any:
    if isinstance(values, list):
        return Ordered([*map(literal, values)]) if ordered else [*map(literal, values)]
    if "real" in values:
        return Real(*values["real"][:2], log=values["log"])  # type: ignore[misc]
    if "integer" in values:
        return Integer(*values["integer"][:2], log=values["log"])  # type: ignore[misc]
    steps = range(*values["range"])
    return Integer(steps[0], steps[-1], log=True) if values.get("log") else steps


def _alike(variable: Variable) -> dict[str, list[int]]:
    """For each label that several choices share, a checksum of what is inside each."""
    groups = defaultdict(list)
    if isinstance(variable, Choices) and not isinstance(variable.values, range):
        for value in variable.values:
            groups[label(value)].append(value)
    return {text: [*map(_checksum, values)] for text, values in groups.items() if len(values) > 1}


def _checksum(value: Any) -> int:
    inside = [getattr(value, "__dict__", None)]
    if code := getattr(value, "__code__", None):
        inside += [code.co_code, code.co_consts, code.co_names, value.__defaults__]
        inside += [cell.cell_contents for cell in value.__closure__ or ()]
    return zlib.crc32(label(inside).encode(errors="replace"))

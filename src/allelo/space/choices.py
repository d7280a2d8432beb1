"""The values of one variable."""

import re
import reprlib
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from allelo import checks

MOST_VALUES = 65_536


@dataclass(frozen=True)
class Ordered:
    """Choices whose order means something: neighbours in the list are expected to score alike."""

    values: Sequence[Any]


class Choices:
    def __init__(self, name: Hashable, given: Any) -> None:
        self.name = name
        self.ordered = isinstance(given, Ordered | range)
        self.values = _listed(name, given.values if isinstance(given, Ordered) else given)
        if not isinstance(self.values, range):
            self._refuse_repeats()

    @cached_property
    def labels(self) -> list[str]:
        """A text for each value that is the same in every process. Values that print alike are numbered."""
        seen: Counter[str] = Counter()
        labels = []
        for text in map(label, self.values):
            seen[text] += 1
            labels.append(text if seen[text] == 1 else f"{text}#{seen[text]}")
        return labels

    def find(self, value: Any) -> int | None:
        """The code of a value. 1.0 finds the choice 1, unless 1.0 is a choice too."""
        if isinstance(self.values, range) and type(value) is int:
            return self.values.index(value) if value in self.values else None
        alike = self._alike.get(label(value), [])
        for code in alike:
            if _same(self.values[code], value):
                return code
        equal = alike or [code for code, choice in enumerate(self.values) if _same(choice, value)]
        return equal[0] if len(equal) == 1 else None

    def code(self, value: Any) -> int:
        if (code := self.find(value)) is None:
            hint = checks.suggestion(value, self.values) if isinstance(value, str) else ""
            raise ValueError(f"{value!r} is not among the choices of {self.name!r}, {reprlib.repr(self.values)}{hint}")
        return code

    @cached_property
    def _alike(self) -> dict[str, list[int]]:
        codes: dict[str, list[int]] = {}
        for code, value in enumerate(self.values):
            codes.setdefault(label(value), []).append(code)
        return codes

    def _refuse_repeats(self) -> None:
        with suppress(TypeError):  # the quick way, if they can be hashed
            if len(set(self.values)) == len(self.values):
                return
        for first, *others in self._alike.values():
            if any(_same(self.values[first], self.values[other]) for other in others):
                raise ValueError(f"variable {self.name!r} repeats the choice {self.values[first]!r}")


def label(value: Any) -> str:
    """A value's repr, less what differs between processes: addresses, and the order of a set."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int | float):
        return repr(value)
    if isinstance(value, Set):
        return f"{{{', '.join(sorted(map(label, value)))}}}"
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


def count_of(given: Any) -> int:
    """How many values `Choices` would copy."""
    values = given.values if isinstance(given, Ordered) else given
    return min(len(values), MOST_VALUES) if isinstance(values, list | tuple | np.ndarray) else 0


def _same(a: Any, b: Any) -> bool:
    try:
        return a is b or bool(a == b)
    except (ValueError, RuntimeError):  # arrays and tensors have no single truth
        return False


def _listed(name: Hashable, given: Any) -> Sequence[Any]:
    if isinstance(given, set | frozenset):
        raise TypeError(f"variable {name!r} has a set of choices, which has no stable order; use a list")
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Collection):
        raise TypeError(f"variable {name!r} needs a list of choices, a range or Ordered, not {reprlib.repr(given)}")
    if isinstance(given, np.ndarray):
        given = given[: MOST_VALUES + 1].tolist()
    values = given[: MOST_VALUES + 1] if isinstance(given, range) else tuple(islice(given, MOST_VALUES + 1))
    if not values:
        raise ValueError(f"variable {name!r} has no choices")
    if len(values) > MOST_VALUES:
        raise ValueError(
            f"variable {name!r} has more than {MOST_VALUES:,} values; "
            "use a coarser step, or split it into a coarse and a fine variable"
        )
    return values

"""A variable whose values are listed. Its entry in a point is a code: the place of the value in the list."""

import math
import numbers
import re
import reprlib
from collections import Counter
from collections.abc import Hashable, Sequence, Set
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from allelo import checks
from allelo.arrays import Floats
from allelo.space.scale import Scale

MOST_VALUES = 65_536
ROUNDING = 1e-12  # numbers this close, such as 0.1 + 0.2 and 0.3, are one value


class Choices:
    """`log` is for a range of integers. `features` has a row of standardised numbers for each value."""

    continuous = False

    def __init__(
        self,
        name: Hashable,
        values: Sequence[Any],
        ordered: bool = False,
        log: bool = False,
        features: Floats | None = None,
    ) -> None:
        self.name = name
        self.values = values
        self.size = len(values)
        self.ordered = ordered
        self.log = log
        self.features = features
        self.first = values[0] if log else 0  # the number that code 0 stands for on the scale
        self.scale = Scale(self.first - 0.5, self.first + self.size - 0.5, log)
        if not isinstance(values, range):
            self._refuse_repeats()

    def value(self, entry: float) -> Any:
        return self.values[int(entry)]

    def find(self, value: Any) -> int | None:
        """The code of a value, or None. Numbers match by value: 1.0 finds the choice 1, unless 1.0 is a choice too."""
        if isinstance(self.values, range) and type(value) is int:
            return self.values.index(value) if value in self.values else None
        alike = self._codes_by_label.get(label(value), [])
        for code in alike:
            if _same(self.values[code], value):
                return code
        equal = alike or self._equal_to(value)
        return equal[0] if len(equal) == 1 else None

    def entry(self, value: Any) -> int:
        if (code := self.find(value)) is None:
            hint = checks.suggestion(value, self.values)
            raise ValueError(f"{value!r} is not among the choices of {self.name!r}, {reprlib.repr(self.values)}{hint}")
        return code

    def labels(self) -> list[str]:
        """A text for each value that is the same in every process. Values that print alike are numbered."""
        seen: Counter[str] = Counter()
        labels = []
        for text in map(label, self.values):
            seen[text] += 1
            labels.append(text if seen[text] == 1 else f"{text}#{seen[text]}")
        return labels

    @cached_property
    def numbers(self) -> Floats:
        """Each value as a float, or NaN if it is no number."""
        if isinstance(self.values, range):
            return np.array(self.values, float)
        return np.array(
            [value if isinstance(value, numbers.Real | np.bool_) else math.nan for value in self.values], float
        )

    def _equal_to(self, value: Any) -> list[int]:
        near: Sequence[int] = range(self.size)
        if isinstance(value, numbers.Real):
            near = np.flatnonzero(abs(self.numbers - float(value)) <= ROUNDING * abs(float(value))).tolist()
        equal = [code for code in near if _same(self.values[code], value)]
        if isinstance(value, numbers.Real) and not equal:
            return [code for code in near if float in (type(value), type(self.values[code]))]
        return equal

    @cached_property
    def _codes_by_label(self) -> dict[str, list[int]]:
        codes: dict[str, list[int]] = {}
        for code, value in enumerate(self.values):
            codes.setdefault(label(value), []).append(code)
        return codes

    def _refuse_repeats(self) -> None:
        with suppress(TypeError):  # the quick way, if they can be hashed
            if len(set(self.values)) == len(self.values):
                return
        for first, *others in self._codes_by_label.values():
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


def _same(a: Any, b: Any) -> bool:
    try:
        return a is b or bool(a == b)
    except ValueError, RuntimeError:  # arrays and tensors have no single truth
        return False

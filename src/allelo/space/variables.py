"""From what a user declares to a checked variable."""

import reprlib
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from itertools import islice
from numbers import Real as Number
from typing import Any

import numpy as np

from allelo import checks
from allelo.space.choices import MOST_VALUES, Choices
from allelo.space.interval import Interval, bounds
from allelo.space.kinds import Described, Integer, Ordered, Real

type Variable = Choices | Interval


def declared(name: Hashable, kind: Any) -> Variable:
    if isinstance(kind, Real | Integer):
        return _numeric(name, kind)
    if isinstance(kind, Described):
        return _described(name, kind.features)
    if isinstance(kind, Ordered):
        return Choices(name, listed(name, kind.values), ordered=True)
    if _looks_like_bounds(kind):
        raise ValueError(
            f"variable {name!r} is the pair {kind}. For any number between them write Real{kind}; "
            f"for just these two values write {list(kind)}"
        )
    return Choices(name, listed(name, kind), ordered=isinstance(kind, range))


def sized(sizes: Iterable[Any]) -> list[Variable]:
    """Variables of one size share their choices, so a million of them are quick to set up."""
    shared: dict[tuple[type, Any], Choices] = {}
    variables: list[Variable] = []
    for i, size in enumerate(sizes):
        key = type(size), size
        if not isinstance(size, (int, np.integer)) or key not in shared:  # a union would be built each time
            shared[key] = Choices(i, listed(i, range(checks.whole(f"the size of variable {i} in the space", size))))
        variables.append(shared[key])
    return variables


def values_to_copy(kind: Any) -> int:
    values = kind.values if isinstance(kind, Ordered) else kind
    return min(len(values), MOST_VALUES) if isinstance(values, list | tuple | np.ndarray) else 0


def listed(name: Hashable, given: Any) -> Sequence[Any]:
    if isinstance(given, set | frozenset):
        raise TypeError(f"variable {name!r} has a set of choices, which has no stable order; use a list")
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Collection):
        raise TypeError(
            f"variable {name!r} needs a list of choices, a range, Ordered, Described, Real or Integer, "
            f"not {reprlib.repr(given)}"
        )
    if isinstance(given, np.ndarray):
        given = given[: MOST_VALUES + 1].tolist()
    values = given[: MOST_VALUES + 1] if isinstance(given, range) else tuple(islice(given, MOST_VALUES + 1))
    if not values:
        raise ValueError(f"variable {name!r} has no choices")
    if len(values) > MOST_VALUES:
        raise ValueError(f"variable {name!r} lists more than {MOST_VALUES:,} values; for numbers, use Integer or Real")
    return values


def _looks_like_bounds(kind: Any) -> bool:
    is_pair = isinstance(kind, tuple) and len(kind) == 2 and all(isinstance(end, Number) for end in kind)
    return is_pair and any(isinstance(end, float | np.floating) for end in kind)


def _numeric(name: Hashable, kind: Real | Integer) -> Variable:
    low, high = bounds(name, kind)
    if low == high:
        return Choices(name, (low,), ordered=True)
    if isinstance(kind, Integer) and high - low < MOST_VALUES:
        return Choices(name, range(low, high + 1), ordered=True, log=bool(kind.log))
    return Interval(name, kind)


def _described(name: Hashable, table: Any) -> Choices:
    if isinstance(table, Mapping):
        values, rows = listed(name, list(table)), list(table.values())
    elif hasattr(table, "to_numpy"):
        values, rows = listed(name, table.index.tolist()), list(table.to_numpy())
    else:
        raise TypeError(f"Described for {name!r} needs a dict from choices to numbers, or a DataFrame")
    keys = list(rows[0]) if isinstance(rows[0], Mapping) else []
    features = [_features(name, value, row, keys) for value, row in zip(values, rows, strict=True)]
    for value, row in zip(values, features, strict=True):
        if len(row) != len(features[0]):
            raise ValueError(
                f"the features of {name!r} are ragged: {values[0]!r} has {len(features[0])}, and {value!r} {len(row)}"
            )
    matrix = np.array(features)
    matrix = matrix[:, np.ptp(matrix, axis=0) > 0]  # a constant tells nothing
    matrix /= abs(matrix).max(axis=0)  # so that squares cannot overflow
    standard = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0)
    return Choices(name, values, features=standard if standard.size else None)


def _features(name: Hashable, value: Any, row: Any, keys: list[Any]) -> Any:
    """`keys` names the features, where each choice has a dict of them."""
    if isinstance(row, Mapping) and row.keys() == set(keys):
        row = [row[key] for key in keys]
    try:
        numbers = np.atleast_1d(np.array(row, float))
    except TypeError, ValueError:
        raise ValueError(f"the features of {value!r} in {name!r} must be numbers, not {reprlib.repr(row)}") from None
    if numbers.ndim > 1 or not numbers.size or not np.isfinite(numbers).all():
        raise ValueError(f"a feature of {value!r} in {name!r} is missing or not finite: {reprlib.repr(row)}")
    return numbers

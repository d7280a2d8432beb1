"""Names for the arrays that every layer passes around."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Codes = NDArray[Any]  # a point, or one a row: the code of each listed value, or a continuous value
type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Bools = NDArray[np.bool_]
type Record = NDArray[Any]  # one structured entry: the mutable counters that Python and compiled code share

MOST_VARIABLES = 1_000_000


class Population(NamedTuple):
    """Points and their values. Higher is better, and a failure is -inf."""

    points: Codes
    values: Floats


def code_type(sizes: Ints) -> type[np.uint8] | type[np.uint16]:
    return np.uint8 if sizes.max() <= 256 else np.uint16


def starts(lengths: Ints) -> Ints:
    """Where each of some runs begins when they lie end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def other_code(code: Any, size: Any, share: Any) -> Any:
    """The code that lies so far along the others, from 0 to below 1. It takes numbers, or arrays of them."""
    return (np.int64(share * (size - 1)) + code + 1) % size


def row_keys(points: Codes) -> list[bytes]:
    """The bytes of each row, for a dict."""
    return list(np.ascontiguousarray(points).view(f"V{points.shape[1] * points.itemsize}").ravel().tolist())


def distinct_rows(points: Codes) -> tuple[Ints, Ints]:
    """Where each different row first stands, in order, and for every row which of those it equals."""
    keys = row_keys(points)
    seen: dict[bytes, int] = {}
    earliest = np.fromiter(map(seen.setdefault, keys, range(len(keys)), strict=True), np.int64, len(keys))
    is_first = earliest == np.arange(len(keys))
    return np.flatnonzero(is_first), (is_first.cumsum() - 1)[earliest]


def copy(source: NDArray[Any], target: NDArray[Any]) -> None:
    """For contiguous rows of one type. In a kernel it is several times as fast as a slice assignment."""
    target[: len(source)] = source


def bytes_of(row: NDArray[Any]) -> NDArray[np.uint8]:
    return row.view(np.uint8)


def record(layout: np.dtype[np.void]) -> Record:
    return np.zeros(1, layout)

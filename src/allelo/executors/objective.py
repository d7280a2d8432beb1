"""A user's function, as this process calls it."""

import math
import reprlib
import time
from functools import lru_cache
from typing import Any

import numba
import numpy as np

from allelo import checks
from allelo.arrays import Codes, Floats
from allelo.executors.call import Call
from allelo.kernels import internals
from allelo.kernels.native import OBJECTIVE
from allelo.kernels.random import Stream
from allelo.optimizer.loops import widen_rows
from allelo.problems import Problem
from allelo.space import Point, Space
from allelo.trials.measurement import Measurement

WORTH_A_KERNEL = 2**12  # entries of a batch. Below it, NumPy is as quick and compiles nothing


class Objective:
    def __init__(self, call: Call, space: Space) -> None:
        self.call, self.space = call, space
        self.last_error: str | None = None  # of the last call that raised one

    def value(self, x: Point) -> float:
        returned, error = self.call.attempt(x)
        if error:
            self.last_error = error
            return math.nan
        return returned if type(returned) is float else checks.score(returned)

    def values(self, points: Codes) -> Floats:
        """Of a vectorized objective that returns bare numbers."""
        returned, error = self.call.attempt(self._batch(points))
        if error:
            self.last_error = error
            return np.full(len(points), math.nan)
        values = _one_each(returned, len(points))
        if values.dtype.kind not in "biuf":
            return np.array([checks.score(value) for value in values.tolist()])
        return np.array(values, np.float64)

    def measurements(self, points: Codes) -> list[Measurement]:
        """Of any vectorized objective. Named outcomes come as a dict a point, or as a column each."""
        began = time.perf_counter()
        returned, error = self.call.attempt(self._batch(points))
        seconds = (time.perf_counter() - began) / len(points)
        if error:
            return [Measurement({}, error, seconds)] * len(points)
        if hasattr(returned, "keys"):
            columns = {name: _column(returned[name], len(points)) for name in returned}
            returned = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        is_named = (
            isinstance(returned, list)
            and len(returned) == len(points)
            and any(hasattr(each, "keys") for each in returned)
        )
        rows = returned if is_named else _one_each(returned, len(points)).tolist()
        return [Measurement(self.call.outcomes(row), None, seconds) for row in rows]

    def address(self) -> int | None:
        """Of its machine code, if it can run inside the compiled loop."""
        function = self.call.function
        if isinstance(function, Problem):
            if function.space != self.space.sizes.tolist():
                raise ValueError(f"space does not fit {function.name}; use problem.space")
        elif not numba.extending.is_jitted(function):
            return None
        if self.space.named:
            raise TypeError("a Numba objective takes an array of codes, so the space must be a list of sizes")
        if isinstance(function, Problem):
            return internals.address(function.formula, OBJECTIVE)
        if self.call.catch:
            return None
        self._compiled = _with_stream(function)  # the address holds for as long as this lives
        return internals.address(self._compiled, OBJECTIVE)

    @property
    def stream(self) -> Stream:
        function = self.call.function
        return function.stream if isinstance(function, Problem) else np.zeros(1, np.uint64)

    def _batch(self, points: Codes) -> Any:
        if self.space.named:
            return [self.space.decode(point) for point in points]
        if points.size < WORTH_A_KERNEL:
            return points.astype(np.int64)
        wide = np.empty(points.shape, np.int64)
        widen_rows(points, wide)
        return wide


def _column(given: Any, count: int) -> list[Any]:
    """An outcome's value for each point. Anything that is not one item a point stands for them all."""
    is_sequence = isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0
    return list(given) if is_sequence and len(given) == count else [given] * count


def _one_each(returned: Any, count: int) -> Any:
    values = np.asarray(returned)
    if values.shape not in ((count,), (count, 1)):
        got = f"{len(values)} in shape {values.shape}" if values.ndim else reprlib.repr(returned)
        raise ValueError(f"a vectorized objective must return one value for each of its {count} points, not {got}")
    return values.ravel()


@lru_cache(maxsize=64)
def _with_stream(function: Any) -> Any:
    """With the signature that the compiled loop calls."""
    try:
        return numba.njit(OBJECTIVE)(lambda x, stream: function(x))
    except numba.TypingError as error:
        raise TypeError("a Numba objective must compile for one int64 array and return one number") from error

"""What one call of the objective gave."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from allelo import checks

TIMED_OUT = "ran past its timeout"  # part of the error of such a call, so that a longer timeout can try it again


class Measurement(NamedTuple):
    outcomes: dict[str, Any]  # JSON values by name; none if the call failed outright
    error: str | None = None
    seconds: float | None = None


def outcomes_of(returned: Any, names: list[str]) -> dict[str, Any]:
    """What an objective returned, by name. A bare number will do for a single outcome, and a bare NaN for any."""
    if type(returned) is float and len(names) == 1:
        return {names[0]: returned}
    if hasattr(returned, "_asdict"):
        returned = returned._asdict()
    if hasattr(returned, "keys"):
        return {str(name): _outcome(returned[name]) for name in returned.keys()}  # noqa: SIM118 (a Series iterates over values)
    if len(names) == 1:
        return {names[0]: checks.score(returned)}
    if isinstance(returned, float) and math.isnan(returned):
        return {}
    raise TypeError(f"the objective must return a dict with {', '.join(map(repr, names))}, not {returned!r:.200}")


def as_failure(measurement: Measurement, names: list[str], error: Exception) -> Measurement:
    """With NaN for each outcome that is missing or no number."""
    gaps = {name: math.nan for name in names if not isinstance(measurement.outcomes.get(name), int | float)}
    return Measurement(measurement.outcomes | gaps, str(error), measurement.seconds)


def as_json(value: Any, strict: bool = False) -> Any:
    """A copy that JSON can hold. Arrays and tensors become lists and numbers, and other objects their repr.

    If `strict`, NaN and the infinities become None, since only Python's JSON has them.
    """
    if type(value) in (float, int, str, bool, type(None)):
        return None if strict and type(value) is float and not math.isfinite(value) else value
    if hasattr(value, "tolist") and type(plain := value.tolist()) is not type(value):  # a long double stays one
        return as_json(plain, strict)
    if isinstance(value, Mapping):
        return {str(key): as_json(item, strict) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item, strict) for item in value]
    if hasattr(value, "__float__"):
        with suppress(TypeError, ValueError):
            return as_json(float(value), strict)
    return str(value) if isinstance(value, str) else repr(value)


def _outcome(value: Any) -> Any:
    """An array of one number, as a model's prediction often is, stands for that number."""
    return as_json(value.item() if getattr(value, "shape", None) == (1,) and hasattr(value, "item") else value)

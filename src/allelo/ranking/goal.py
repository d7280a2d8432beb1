"""What a run is after: the outcomes to minimise or maximise, and limits on others."""

import math
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

from allelo import checks

VALUE = "value"  # the name of the outcome, where an objective returns a bare number

type Names = str | Iterable[str] | None


@dataclass(frozen=True)
class Limit:
    """Only a point whose outcome lies within bounds can be the answer.

    Args:
        name: The outcome. It may also be one that is optimised.
        at_least, at_most: The bounds, which are included. Give one or both.
    """

    name: str
    at_least: float | None = None
    at_most: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise TypeError(f"a Limit needs the name of an outcome, not {self.name!r}")
        checks.bounds(f"the limit on {self.name!r}", self.at_least, self.at_most)
        for side in ("at_least", "at_most"):
            if getattr(self, side) is not None:
                object.__setattr__(self, side, float(getattr(self, side)))


class MissingOutcome(ValueError):
    """An outcome that the goal needs is absent, or is no number."""


@dataclass(frozen=True)
class Goal:
    """It turns outcomes into scores, where higher is better: a gain for each objective, then a slack for each bound.

    A slack is how far inside its bound an outcome lies, so a negative one misses the limit.
    """

    minimize: tuple[str, ...] = ()
    maximize: tuple[str, ...] = ()
    limits: tuple[Limit, ...] = ()
    named: bool = True  # if not, the objective returns a bare number

    @classmethod
    def plain(cls, direction: str) -> Self:
        checks.one_of("direction", direction, ["minimize", "maximize"])
        return cls(minimize=(VALUE,), named=False) if direction == "minimize" else cls(maximize=(VALUE,), named=False)

    @classmethod
    def of(cls, minimize: Names, maximize: Names, limits: Limit | Iterable[Limit] = ()) -> Self:
        """From users' arguments, checked."""
        limits = tuple(limits) if isinstance(limits, Iterable) else (limits,)
        if not all(isinstance(limit, Limit) for limit in limits):
            raise TypeError('limits must be a list such as [Limit("memory", at_most=512)]')
        goal = cls(_names("minimize", minimize), _names("maximize", maximize), limits)
        if not goal.objectives:
            raise ValueError('name an outcome to minimize or maximize, as in minimize="size"')
        if twice := [name for name in goal.objectives if goal.objectives.count(name) > 1]:
            raise ValueError(f"the outcome {twice[0]!r} is named twice in minimize and maximize")
        for name in {limit.name for limit in limits}:
            least = max(_or(limit.at_least, -math.inf) for limit in limits if limit.name == name)
            most = min(_or(limit.at_most, math.inf) for limit in limits if limit.name == name)
            checks.bounds(f"meeting all limits on {name!r}", least, most)
        return goal

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        limits = tuple(Limit(**limit) for limit in data["limits"])
        return cls(tuple(data["minimize"]), tuple(data["maximize"]), limits, data["named"])

    def to_json(self) -> dict[str, Any]:
        limits = [asdict(limit) for limit in self.limits]
        return {"minimize": [*self.minimize], "maximize": [*self.maximize], "limits": limits, "named": self.named}

    @cached_property
    def objectives(self) -> tuple[str, ...]:
        return self.minimize + self.maximize

    @cached_property
    def names(self) -> list[str]:
        """All outcomes that it needs."""
        return list(dict.fromkeys(name for name, _, _ in self.columns))

    @cached_property
    def columns(self) -> list[tuple[str, float, float]]:
        """Each score is a sign times (an outcome less an offset): the name, the sign and the offset."""
        columns = [(name, self.sign(name), 0.0) for name in self.objectives]
        for limit in self.limits:
            bounds = (1.0, limit.at_least), (-1.0, limit.at_most)
            columns += [
                (limit.name, sign, bound) for sign, bound in bounds if bound is not None and abs(bound) < math.inf
            ]
        return columns

    def sign(self, name: str | None = None) -> float:
        """1 if more of an outcome is better, and -1 if less is. By default, for the first objective."""
        name = self.objectives[0] if name is None else name
        has_floor = any(limit.name == name and limit.at_most is None for limit in self.limits)
        return 1.0 if name in self.maximize or (has_floor and name not in self.minimize) else -1.0

    def scores(self, outcomes: Mapping[str, Any]) -> list[float]:
        """All are NaN if the call failed, or if any outcome that is needed is NaN."""
        for name in self.names:
            if not outcomes or (value := outcomes.get(name)) != value:  # only NaN differs from itself
                return [math.nan] * len(self.columns)
        return [sign * (_number(outcomes, name) - offset) for name, sign, offset in self.columns]

    def misses(self, outcomes: Mapping[str, Any]) -> list[str]:
        """A phrase for each limit that some outcomes do not meet."""
        return [
            f"{name} = {outcomes[name]:.6g}, where the limit is at {'least' if sign > 0 else 'most'} {bound:.6g}"
            for name, sign, bound in self.columns[len(self.objectives) :]
            if sign * (outcomes[name] - bound) < 0
        ]


def _names(option: str, given: Names) -> tuple[str, ...]:
    names = () if given is None else (given,) if isinstance(given, str) or not isinstance(given, Iterable) else given
    names = tuple(names)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"{option} must be the name of an outcome or a list of names, not {reprlib.repr(given)}")
    return names


def _or(bound: float | None, default: float) -> float:
    return default if bound is None else bound


def _number(outcomes: Mapping[str, Any], name: str) -> float:
    if name not in outcomes:
        hint = checks.suggestion(name, outcomes)
        raise MissingOutcome(f"the outcome {name!r} is missing from {outcomes!r:.500}{hint}")
    if not isinstance(value := outcomes[name], (float, int)):
        raise MissingOutcome(f"the outcome {name!r} must be a number (NaN for a failure) in {outcomes!r:.500}")
    return float(value)

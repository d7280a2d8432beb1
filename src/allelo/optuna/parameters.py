"""Optuna's parameters as allelo's variables. A choice or a step is stood for by its place."""

from decimal import Decimal
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from allelo.space import Integer, Real
from allelo.space.variables import declared

type Distributions = dict[str, BaseDistribution]


def variable(distribution: Any) -> Any:
    if isinstance(distribution, CategoricalDistribution):
        return list(range(len(distribution.choices)))
    if _has_steps(distribution):
        return Integer(0, int((_exact(distribution.high) - _exact(distribution.low)) / _exact(distribution.step)))
    return (Real if distribution.step is None else Integer)(distribution.low, distribution.high, log=distribution.log)


def is_continuous(distribution: BaseDistribution) -> bool:
    return declared("", variable(distribution)).continuous


def to_optuna(distribution: Any, value: Any) -> Any:
    if isinstance(distribution, CategoricalDistribution):
        return distribution.choices[value]
    if _has_steps(distribution):
        return type(distribution.step)(_exact(distribution.low) + value * _exact(distribution.step))
    return value


def from_optuna(distribution: Any, param: Any) -> Any:
    """The nearest value, since an enqueued one may lie off the steps."""
    if isinstance(distribution, CategoricalDistribution):
        return int(distribution.to_internal_repr(param))
    param = min(max(param, distribution.low), distribution.high)
    if _has_steps(distribution):
        return round((param - distribution.low) / distribution.step)
    return param if distribution.step is None else min(max(int(float(param)), distribution.low), distribution.high)


def is_outside(distribution: Any, param: Any) -> bool:
    return not (isinstance(distribution, CategoricalDistribution) or distribution.low <= param <= distribution.high)


def merged(old: Any, new: Any) -> Any:
    """A range may depend on other parameters. This covers both."""
    if old is None or old == new:
        return new
    if not isinstance(new, FloatDistribution | IntDistribution) or old.step != new.step:
        return old
    if new.step and (_exact(new.low) - _exact(old.low)) % _exact(new.step):  # they share no value
        return old
    kind: Any = type(new)
    return kind(min(old.low, new.low), max(old.high, new.high), log=new.log, step=new.step)


def _has_steps(distribution: Any) -> bool:
    is_plain_integer = isinstance(distribution, IntDistribution) and distribution.step == 1
    return distribution.step is not None and not is_plain_integer


def _exact(number: float) -> Decimal:
    """So that three steps of 0.1 are 0.3."""
    return Decimal(str(number))

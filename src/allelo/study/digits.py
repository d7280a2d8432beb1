"""Rounds real values to digits that a person can dial in."""

import math

import numpy as np

from allelo.arrays import Codes, Floats, Ints
from allelo.space import Space
from allelo.trials.events import Entry

DIGITS = 3  # of a variable's range, or of its value on a log scale


def shown(space: Space, entry: Entry) -> Codes:
    """A trial's point as its sheet has it: rounded, until something has been measured there."""
    assert entry.point is not None
    return entry.point if entry.measurement else _rounded(space, entry.point)


def _rounded(space: Space, point: Codes) -> Codes:
    """The point with the fewest digits that still meets the constraints."""
    reals = np.flatnonzero(~space.whole & space.active(point[None])[0])
    if not len(reals):
        return point
    for digits in range(DIGITS, 13):
        decimals = np.array([_decimals(space, i, point[i], digits) for i in reals.tolist()])
        plain = point.copy()
        plain[reals] = _round(point[reals], decimals).clip(space.lowest[reals], space.highest[reals])
        candidates = np.array([plain, *_nudged(space, plain, reals, decimals)])
        if (allowed := space.allows(candidates)).any():
            return np.asarray(candidates[allowed.argmax()])
    return point


def _decimals(space: Space, i: int, value: float, digits: int) -> int:
    width = space.highest[i] - space.lowest[i]
    size = min(value, width) if space.variables[i].log else width
    return digits - math.ceil(math.log10(size))


def _round(values: Floats, decimals: Ints) -> Floats:
    return np.array(
        [round(value, places) + 0.0 for value, places in zip(values.tolist(), decimals.tolist(), strict=True)]
    )


def _nudged(space: Space, point: Codes, reals: Ints, decimals: Ints) -> list[Codes]:
    """Copies in which one value takes up what the rounding of all has added to a sum."""
    _, (gaps,) = space.sums.totals_and_gaps(point[None], space.active(point[None]))
    copies = []
    weights = space.sums.weights(len(space))
    for k in np.flatnonzero(gaps):
        for i in reals[weights[k, reals] != 0]:
            copy = point.copy()
            copy[i] = round(float(point[i] + gaps[k] / weights[k, i]), int(decimals.max()))
            copies.append(copy)
    return [copy for copy in copies if ((space.lowest <= copy) & (copy <= space.highest)).all()]

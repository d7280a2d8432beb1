"""What each change to one variable does to each outcome, around one point."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from allelo.arrays import Codes, Floats, Ints
from allelo.methods.method import Context
from allelo.methods.mixed.scales import numeric_variables
from allelo.methods.moves import values_to_try, varied
from allelo.space import Space
from allelo.work.batch import evaluate
from allelo.work.work import Work

MOST_CHOICES = 20  # tried for one variable
LARGEST = 1e300  # effect that can be extrapolated without overflow
MULTIPLES = np.outer([-1, 1], [1 / 8, 1 / 4, 1 / 2, 1, 2]).ravel()  # of a number's step, at which it is modelled


class Moves(NamedTuple):
    """A row a move."""

    variables: Ints
    shifts: Floats  # of that variable's position
    lengths: Floats  # in steps; a change of choice is one step
    effects: Floats  # on the gain and then on each slack


def measure(context: Context, base: Codes, variables: Ints, steps: Floats) -> Generator[Work, None, Moves | None]:
    """Try each variable's other choices, or two steps along it. None if no change gave scores to compare."""
    if not len(variables):
        return None
    space = context.space
    numeric = numeric_variables(space)
    trials = [
        _two_steps(space, base, i, steps[i]) if numeric[i] else _other_choices(context, base, i) for i in variables
    ]
    points = space.canonical(np.concatenate([base[None], *trials]))
    yield from evaluate(points[space.allows(points)])
    scores = np.hstack(context.outcomes_of(points))
    with np.errstate(invalid="ignore", over="ignore"):
        differences = np.split(scores[1:] - scores[0], np.cumsum([len(each) for each in trials])[:-1])

    moves = []
    for i, tried, effects in zip(variables, trials, differences, strict=True):
        usable = (abs(effects) < LARGEST).all(axis=1)
        if usable.any():
            shifts = np.append(0, _shifts(space, base, i, tried[usable]))
            effects = np.insert(effects[usable], 0, 0, axis=0)
            each = Moves(np.full(len(shifts), i), shifts, np.sign(abs(shifts)), effects)
            moves.append(_interpolated(space, base, each, steps[i]) if numeric[i] else each)
    return Moves(*map(np.concatenate, zip(*moves, strict=True))) if moves else None


def _interpolated(space: Space, base: Codes, measured: Moves, step: float) -> Moves:
    """Shorter and longer moves of one number, by the parabola through those that were measured."""
    i = measured.variables[0]
    shifts = np.append(0, _shifts(space, base, i, _shifted(space, base, i, step * MULTIPLES)))
    knots = np.vander(measured.shifts / step)
    weights = np.vander(shifts / step, len(knots)) @ np.linalg.pinv(knots)
    return Moves(np.full(len(shifts), i), shifts, abs(shifts) / step, weights @ measured.effects)


def _other_choices(context: Context, base: Codes, i: int) -> Codes:
    return varied(base, i, values_to_try(context, i, int(base[i]))[:MOST_CHOICES])


def _two_steps(space: Space, base: Codes, i: int, step: float) -> Codes:
    """One to each side, or near a bound both away from it."""
    origin = space.positions(base[None])[0, i]
    return _shifted(space, base, i, step * np.array([-1 if origin >= step else 2, 1 if origin + step <= 1 else -2]))


def _shifted(space: Space, base: Codes, i: int, shifts: Floats) -> Codes:
    """The other points that are nearest to some shifts of one number."""
    positions = space.positions(base[None])[0]
    entries = space.at(varied(positions, i, positions[i] + shifts))[:, i]
    return varied(base, i, np.setdiff1d(entries, base[i]))


def _shifts(space: Space, base: Codes, i: int, points: Codes) -> Floats:
    return np.asarray(space.positions(points)[:, i] - space.positions(base[None])[0, i], float)

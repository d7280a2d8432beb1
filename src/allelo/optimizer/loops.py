"""The compiled loops between work, the archive and an objective."""

from typing import NamedTuple

import numpy as np

from allelo.arrays import Codes, Floats, Ints
from allelo.kernels.jit import lean
from allelo.kernels.native import call_compiled, call_python, copy
from allelo.kernels.random import Stream
from allelo.trials import compiled
from allelo.trials.archive import Archive, add, find, fitness
from allelo.work.work import Work, absorb, done, propose

assert compiled  # importing it lets kernels call the archive's functions

PATIENCE = 1000  # proposals in a row that need no call, before the run looks for a new point itself


class Callee(NamedTuple):
    """An objective, as compiled code calls it."""

    address: int  # of a Numba function, or the id of a Python function that reads `argument`
    compiled: bool
    argument: Ints
    stream: Stream


class Rules(NamedTuple):
    sign: float
    cache: bool
    # The loop returns to Python at any of these.
    calls: int  # in the whole run
    target: float
    failures: float  # in a row


@lean
def run_work(
    work: Work, archive: Archive, callee: Callee, rules: Rules, iterations: Ints, each_iteration: bool
) -> tuple[int, float, bool]:
    """Ask, call and tell, one point at a time. Gives the calls so far, the best value, and if the rules allow more."""
    tally = archive.tally[0]
    iteration = iterations[0]
    goes_on = True
    while goes_on:
        proposed = propose(work)
        if proposed < 0:
            return tally["calls"], tally["best"], False
        point = work.points[np.uint64(proposed)]
        row = find(archive, point) if rules.cache else -1
        if row >= 0:
            value = archive.values[row]
            tally["idle"] += 1
        else:
            value = rules.sign * _call(callee, point)
            add(archive, point, value, True)
            tally["idle"] = 0
        absorb(work, point, fitness(value))
        is_failing = tally["failures"] >= rules.failures and tally["best"] > -np.inf
        is_stalled = tally["idle"] >= PATIENCE
        goes_on = not (tally["calls"] >= rules.calls or tally["best"] >= rules.target or is_failing or is_stalled)
        if done(work) or (each_iteration and iterations[0] != iteration):
            break
    return tally["calls"], tally["best"], goes_on


@lean
def _call(callee: Callee, point: Codes) -> float:
    widen(point, callee.argument)
    if callee.compiled:
        return float(call_compiled(callee.address, callee.argument, callee.stream))
    return float(call_python(callee.address))


@lean
def propose_rows(work: Work, points: Codes, archive: Archive, cache: bool) -> int:
    """Fill as many rows as the work can. With `cache`, a known point is answered on the spot, unless the run stalls."""
    tally = archive.tally[0]
    count = 0
    while count < len(points):
        proposed = propose(work)
        if proposed < 0:
            break
        point = work.points[np.uint64(proposed)]
        row = find(archive, point) if cache and tally["idle"] + 1 < PATIENCE else -1
        if row < 0:
            copy(point, points[count])
            count += 1
        else:
            tally["idle"] += 1
            absorb(work, point, fitness(archive.values[row]))
            if done(work):
                break
    return count


@lean
def absorb_rows(work: Work, points: Codes, values: Floats, iterations: Ints) -> int:
    """Absorb rows up to the first that completes the work or an iteration."""
    iteration = iterations[0]
    for row in range(len(values)):
        absorb(work, points[row], fitness(values[row]))
        if done(work) or iterations[0] != iteration:
            return row + 1
    return len(values)


@lean
def widen_rows(points: Codes, argument: Ints) -> None:
    codes, wide = points.reshape(-1), argument.reshape(-1)
    head = -np.int64(wide.ctypes.data) % 64 // 8  # up to a cache line, so that no later store straddles two
    widen(codes[:head], wide)
    widen(codes[head:], wide[head:])


@lean
def widen(codes: Codes, argument: Ints) -> None:
    """Objectives get int64: on unsigned bytes, 2 * x - 1 is silently 255."""
    for i in range(len(codes)):
        argument[i] = np.int64(codes[i])

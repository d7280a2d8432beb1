"""The Metropolis chain of simulated annealing, which learns which changes are worth proposing."""

from typing import NamedTuple

import numpy as np

from allelo.arrays import Bools, Codes, Floats, Ints, Record, record, starts
from allelo.kernels.jit import lean
from allelo.kernels.native import copy
from allelo.kernels.random import Stream, below, uniform
from allelo.methods.metropolis import acceptance
from allelo.work.changes import other_value, tries_in_a_pass
from allelo.work.walk import KEPT, TRIAL

HOT = 0.27  # the first temperature, over a typical loss
COLD = 0.09  # the last one
TYPICAL = 0.25  # the quantile of the losses that is typical. A low one is not misled by penalties
TRACKING = 0.1  # the least step of its estimate, on a log scale
FORGETTING = 0.3  # under noise, by how many temperatures each refusal lowers the kept value
MEMORY = 0.85  # what is left of a value's counts after each try
LEAST_CHANCE = 0.65  # that a move of several changes is accepted, going by their rates
PRIOR_TRIES = 0.2
PRIOR_RATE = 0.6  # of acceptance, for a value that has not been tried
LEAST_RATE = 0.01  # added when proposing, so that no value dies out
HIGHEST_RATE = 0.98  # so that a move has a few dozen changes at most
AHEAD = 8  # moves out at a time: most are refused, so few are wasted
LOSSES = np.dtype([("typical", "f8"), ("count", "i8")])


class Statistics(NamedTuple):
    """What all chains of a run learn together."""

    sizes: Ints
    ordered: Bools
    offsets: Ints  # where each variable's values start in `tries` and `accepted`
    variables: Ints  # each as often as it has values to try
    tries: Floats  # of each value, with older ones fading
    accepted: Floats  # the same
    losses: Record

    @staticmethod
    def of(sizes: Ints, ordered: Bools) -> Statistics:
        return Statistics(
            sizes=sizes,
            ordered=ordered,
            offsets=starts(sizes),
            variables=np.repeat(np.arange(len(sizes)), tries_in_a_pass(sizes, ordered)),
            tries=np.zeros(sizes.sum()),
            accepted=np.zeros(sizes.sum()),
            losses=record(LOSSES),
        )


class Metropolis(NamedTuple):
    """A stretch of one chain, which cools from its first step to its last."""

    points: Codes
    state: Record
    stream: Stream
    statistics: Statistics
    length: int  # of the whole chain, in steps
    stop: int  # the step at which this stretch ends
    noisy: bool
    floor: float  # values above it meet the limits
    tally: Record  # the archive's
    thaw: int  # the temperature grows e-fold with so many proposals in a row that need no call

    def propose(self) -> int:
        """Draw changes by their acceptance rates, and add to the fewest while the move is likely to be accepted."""
        state = self.state[0]
        statistics = self.statistics
        if state["out"] >= min(AHEAD, self.stop - state["step"]):
            return -1
        copy(self.points[KEPT], self.points[TRIAL])
        changes = 0
        chance = 1.0
        fewest = 1 + state["blocked"]  # a failure may mark a limit on a total, where only an exchange can gain
        while chance >= LEAST_CHANCE or changes < fewest:
            i = statistics.variables[below(self.stream, len(statistics.variables))]
            value = other_value(self.stream, self.points[KEPT, i], statistics.sizes[i], statistics.ordered[i])
            rate = _acceptance_rate(statistics, i, value)
            if uniform(self.stream) < rate + LEAST_RATE:
                chance *= rate
                if changes < fewest or chance >= LEAST_CHANCE:
                    self.points[TRIAL, i] = value
                    changes += 1
        state["out"] += 1
        return TRIAL

    def absorb(self, point: Codes, value: float) -> None:
        state = self.state[0]
        statistics = self.statistics
        loss = state["value"] - value
        if 0 < loss < np.inf and value > self.floor:
            _track_typical(statistics.losses, loss)
        heat = HOT * (COLD / HOT) ** (state["step"] / self.length)
        heat *= np.exp(self.tally[0]["idle"] / self.thaw)
        temperature = heat * statistics.losses[0]["typical"]
        chance = acceptance(loss, temperature)
        _count(statistics, self.points[KEPT], point, chance)
        if uniform(self.stream) < chance:
            _count(statistics, point, self.points[KEPT], acceptance(-loss, temperature))
            copy(point, self.points[KEPT])
            state["value"] = value
        elif self.noisy:  # or one lucky value would hold the chain for good
            state["value"] -= FORGETTING * temperature
        was_free = self.tally[0]["idle"] > 0  # a constraint or the cache answered
        missed_a_limit = -np.inf < value <= self.floor
        state["blocked"] = (was_free and value == -np.inf) or missed_a_limit
        state["step"] += 1
        state["out"] -= 1

    def done(self) -> bool:
        return bool(self.state[0]["step"] >= self.stop)


@lean
def _acceptance_rate(statistics: Statistics, i: int, value: int) -> float:
    cell = statistics.offsets[i] + value
    rate = (statistics.accepted[cell] + PRIOR_TRIES * PRIOR_RATE) / (statistics.tries[cell] + PRIOR_TRIES)
    return float(min(rate, HIGHEST_RATE))


@lean
def _count(statistics: Statistics, origin: Codes, point: Codes, chance: float) -> None:
    """Count a move for each of its changes. By Bayes's rule, a refusal is blamed most on the least trusted."""
    expected = 1.0
    for i in range(len(point)):
        if point[i] != origin[i]:
            expected *= _acceptance_rate(statistics, i, point[i])
    for i in range(len(point)):
        if point[i] != origin[i]:
            cell = statistics.offsets[i] + point[i]
            harmless = (_acceptance_rate(statistics, i, point[i]) - expected) / (1 - expected)
            statistics.tries[cell] = MEMORY * statistics.tries[cell] + 1
            statistics.accepted[cell] = MEMORY * statistics.accepted[cell] + chance + (1 - chance) * harmless


@lean
def _track_typical(losses: Record, loss: float) -> None:
    """Follow a quantile of the losses by stochastic approximation, in steps that do not depend on their unit."""
    seen = losses[0]
    seen["count"] += 1
    if seen["count"] == 1:
        seen["typical"] = loss
    step = max(2 / seen["count"], TRACKING)
    seen["typical"] *= np.exp(step * (TYPICAL if loss > seen["typical"] else TYPICAL - 1))

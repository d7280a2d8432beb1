"""Simulated annealing that learns which changes are worth proposing."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from allelo.arrays import Bools, Codes, Floats, Ints, Record, starts
from allelo.kernels.jit import lean
from allelo.kernels.native import copy
from allelo.kernels.random import Stream, below, uniform
from allelo.work.changes import MOST_TRIES, other_value
from allelo.work.walk import KEPT, TRIAL

HOT, COLD = 0.25, 0.025  # the first and the last temperature, over the median loss
MEMORY, PRIOR, FLOOR = 0.95, 0.2, 0.01  # of the chance that a value is proposed
AHEAD = 8  # changes out at a time: most are refused, so few are wasted


class Experience(NamedTuple):
    """What all runs share."""

    sizes: Ints
    ordered: Bools
    offsets: Ints
    variables: Ints  # each as often as it has values to try
    counts: NDArray[np.float32]  # by cell: recent tries, and how many of them were accepted
    losses: Floats  # a running estimate of their median, and their number

    @staticmethod
    def of(sizes: Ints, ordered: Bools) -> "Experience":
        variables = np.repeat(np.arange(len(sizes)), np.minimum(sizes - 1, MOST_TRIES))
        return Experience(sizes, ordered, starts(sizes), variables, np.zeros((sizes.sum(), 2), np.float32), np.zeros(2))


class Wander(NamedTuple):
    """One run from hot to cold. A value is proposed about as often as it has lately been accepted."""

    points: Codes
    state: Record
    stream: Stream
    experience: Experience
    steps: int

    def propose(self) -> int:
        state, experience = self.state[0], self.experience
        if state["out"] >= min(AHEAD, self.steps - state["step"]):
            return -1
        copy(self.points[KEPT], self.points[TRIAL])
        while True:
            i = experience.variables[below(self.stream, len(experience.variables))]
            value = other_value(self.stream, self.points[KEPT, i], experience.sizes[i], experience.ordered[i])
            counts = experience.counts[experience.offsets[i] + value]
            if uniform(self.stream) < (counts[1] + PRIOR) / (counts[0] + PRIOR) + FLOOR:
                self.points[TRIAL, i] = value
                state["out"] += 1
                return TRIAL

    def absorb(self, point: Codes, value: float) -> None:
        state, experience = self.state[0], self.experience
        heat = HOT * (COLD / HOT) ** (state["step"] / self.steps)
        chance = _chance(state["value"] - value, heat, experience.losses)
        for i in range(len(point)):
            if point[i] != self.points[KEPT, i]:
                counts = experience.counts[experience.offsets[i] + point[i]]
                counts[0], counts[1] = MEMORY * counts[0] + 1, MEMORY * counts[1] + chance
        if uniform(self.stream) < chance:
            copy(point, self.points[KEPT])
            state["value"] = value
        state["step"], state["out"] = state["step"] + 1, state["out"] - 1

    def done(self) -> bool:
        return bool(self.state[0]["step"] >= self.steps)


@lean
def _chance(loss: float, heat: float, losses: Floats) -> float:
    """Metropolis's rule, in units of the median loss, so that the objective's own unit does not matter."""
    if not 0 < loss < np.inf:
        return 0.0 if loss > 0 else 1.0
    median, count = losses[0] if losses[1] else loss, losses[1] + 1
    losses[0], losses[1] = median * np.exp(max(1 / count, 0.01) * (1 if loss > median else -1)), count
    return float(np.exp(-loss / (heat * median)))

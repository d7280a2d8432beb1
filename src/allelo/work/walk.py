"""One point that tries changes in turn, and keeps those that do no harm: hill climbing and optimal mixing."""

from typing import NamedTuple

import numpy as np

from allelo.arrays import Bools, Codes, Floats, Ints, Record, record
from allelo.kernels.jit import lean
from allelo.kernels.native import copy
from allelo.kernels.random import Stream, below, draw_to, uniform
from allelo.work.changes import MOST_TRIES, STRIDES, other_values, stride, takes_strides

KEPT, TRIAL = 0, 1  # rows of a walker's points
SCALES = 22  # classes of cluster by log2 of the size, and a last one for all clusters
STATE = np.dtype([("value", "f8"), ("step", "i8"), ("tries", "i8"), ("scale", "i8"), ("out", "i8")])


class Walker(NamedTuple):
    points: Codes
    state: Record

    @staticmethod
    def at(point: Codes, value: float) -> "Walker":
        state = record(STATE)
        state["value"] = value
        return Walker(np.array([point, point]), state)

    @property
    def point(self) -> Codes:
        return np.array(self.points[KEPT])

    @property
    def value(self) -> float:
        return float(self.state[0]["value"])

    def climb(self, stream: Stream, sizes: Ints, ordered: Bools) -> "Climb":
        self.state["step"] = 0
        return Climb(*self, stream, sizes, ordered, np.flatnonzero(sizes > 1), np.empty(MOST_TRIES, np.int64))

    def mix(self, stream: Stream, donors: Codes, leaves: Ints, clusters: Ints, payoffs: Floats) -> "Mix":
        self.state["step"] = 0
        return Mix(*self, stream, donors, leaves, clusters, payoffs)


class Climb(NamedTuple):
    """One pass over the variables in random order, trying each one's other values."""

    points: Codes
    state: Record
    stream: Stream
    sizes: Ints
    ordered: Bools
    variables: Ints
    values: Ints  # those to try for the present variable

    def propose(self) -> int:
        state = self.state[0]
        if state["out"]:
            return -1
        if state["tries"] == 0:
            draw_to(self.stream, self.variables, state["step"])
        i = self.variables[state["step"]]
        present, size = self.points[KEPT, i], self.sizes[i]
        if takes_strides(size, self.ordered[i]):  # each from where the last gain led, longest first
            state["tries"] = (state["tries"] or STRIDES) - 1
            self.points[TRIAL, i] = stride(self.stream, present, size, state["tries"])
        else:
            state["tries"] = (state["tries"] or other_values(self.stream, present, size, self.values)) - 1
            self.points[TRIAL, i] = self.values[state["tries"]]
        state["out"] = 1
        return TRIAL

    def absorb(self, point: Codes, value: float) -> None:
        _settle(self.points, self.state, point, value, value > self.state[0]["value"])
        self.state[0]["step"] += self.state[0]["tries"] == 0

    def done(self) -> bool:
        return bool(self.state[0]["step"] == len(self.variables))


class Mix(NamedTuple):
    """For each cluster in turn, copy its values from a random donor that differs there."""

    points: Codes
    state: Record
    stream: Stream
    donors: Codes
    leaves: Ints
    clusters: Ints
    payoffs: Floats  # [scale]: tries, gains

    def propose(self) -> int:
        state, trial = self.state[0], self.points[TRIAL]
        while not state["out"] and state["step"] < len(self.clusters):
            variables = self.leaves[self.clusters[state["step"], 0] : self.clusters[state["step"], 1]]
            state["step"] += 1
            state["scale"] = np.ceil(np.log2(len(variables)))
            if uniform(self.stream) > _worth(self.payoffs, state["scale"]):
                continue
            donor = _differing(self.stream, self.donors, variables, trial)
            if donor >= 0:
                for i in variables:
                    trial[i] = self.donors[donor, i]
                state["out"] = 1
                return TRIAL
        return -1

    def absorb(self, point: Codes, value: float) -> None:
        for scale in (self.state[0]["scale"], -1):
            self.payoffs[scale, 0] += 1
            self.payoffs[scale, 1] += value > self.state[0]["value"]
        _settle(self.points, self.state, point, value, value >= self.state[0]["value"])

    def done(self) -> bool:
        return bool(self.state[0]["step"] == len(self.clusters) and not self.state[0]["out"])


@lean
def _settle(points: Codes, state: Record, point: Codes, value: float, keep: bool) -> None:
    if keep:
        copy(point, points[KEPT])
        state[0]["value"] = value
    copy(points[KEPT], points[TRIAL])
    state[0]["out"] = 0


@lean
def _worth(payoffs: Floats, scale: int) -> float:
    """The chance to try a cluster. It falls once clusters of its scale gain at under half the rate of all."""
    overall = (payoffs[-1, 1] + 1) / (payoffs[-1, 0] + 1)
    rate = (payoffs[scale, 1] + 2) / (payoffs[scale, 0] + 2 / overall)
    return float(max(2 * rate / overall, 0.1))


@lean
def _differing(stream: Stream, donors: Codes, variables: Ints, point: Codes) -> int:
    """A donor that differs from the point in some of the variables, or -1. A few draws nearly always find one."""
    first = below(stream, len(donors))
    for k in range(-8, len(donors)):
        donor = below(stream, len(donors)) if k < 0 else (first + k) % len(donors)
        for i in variables:
            if donors[donor, i] != point[i]:
                return donor
    return -1

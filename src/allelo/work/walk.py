"""One point that tries changes in turn, and keeps those that do no harm: hill climbing and optimal mixing."""

from typing import NamedTuple

import numpy as np

from allelo.arrays import Bools, Codes, Floats, Ints, Record, record
from allelo.kernels.jit import lean
from allelo.kernels.native import copy
from allelo.kernels.random import Stream, below, draw_to, uniform
from allelo.work.changes import count_tries, value_to_try

KEPT, TRIAL = 0, 1  # rows of a walker's points
TRIES, GAINS = 0, 1  # columns of the payoffs of mixing
SCALES = 22  # rows of the payoffs: clusters by log2 of their size, and last all clusters together
RANDOM_DONORS = 8  # drawn before all are searched

STATE = np.dtype(
    [
        ("value", "f8"),  # of the kept point
        ("step", "i8"),  # variables, clusters or moves that are done
        ("tries", "i8"),  # values of the present variable that are left
        ("first", "i8"),  # the present variable's value before its first try
        ("jitter", "f8"),  # places the present variable's tries at random
        ("scale", "i8"),  # of the present cluster
        ("blocked", "i8"),  # whether the last move was known to fail
        ("out", "i8"),  # points that wait for a value
    ]
)


class Walker(NamedTuple):
    """The present point of a local search. Each kind of work moves it in place."""

    points: Codes
    state: Record

    @staticmethod
    def at(point: Codes, value: float) -> Walker:
        state = record(STATE)
        state["value"] = value
        return Walker(np.array([point, point]), state)

    @property
    def point(self) -> Codes:
        return np.array(self.points[KEPT])

    @property
    def value(self) -> float:
        return float(self.state[0]["value"])

    @property
    def step(self) -> int:
        return int(self.state[0]["step"])

    def move_to(self, point: Codes, value: float) -> None:
        self.points[:] = point
        self.state["value"] = value

    def climb(self, stream: Stream, sizes: Ints, ordered: Bools) -> Climb:
        self.state["step"] = 0
        return Climb(*self, stream, sizes, ordered, np.flatnonzero(sizes > 1))

    def mix(self, stream: Stream, donors: Codes, leaves: Ints, clusters: Ints, payoffs: Floats) -> Mix:
        self.state["step"] = 0
        return Mix(*self, stream, donors, leaves, clusters, payoffs)


class Climb(NamedTuple):
    """One pass of first-improvement hill climbing: the variables in random order, each with its other values."""

    points: Codes
    state: Record
    stream: Stream
    sizes: Ints
    ordered: Bools
    variables: Ints  # shuffled as the pass goes

    def propose(self) -> int:
        state = self.state[0]
        if state["out"]:
            return -1
        if state["tries"] == 0:
            draw_to(self.stream, self.variables, state["step"])
        i = self.variables[state["step"]]
        present = int(self.points[KEPT, i])
        size = self.sizes[i]
        if state["tries"] == 0:
            state["tries"] = count_tries(size, self.ordered[i])
            state["first"] = present
            state["jitter"] = uniform(self.stream)
        state["tries"] -= 1  # so the longest stride comes first
        value = value_to_try(state["first"], present, size, self.ordered[i], state["tries"], state["jitter"])
        self.points[TRIAL, i] = value
        state["out"] = 1
        return TRIAL

    def absorb(self, point: Codes, value: float) -> None:
        state = self.state[0]
        _end_trial(self.points, self.state, point, value, value > state["value"])
        if state["tries"] == 0:
            state["step"] += 1

    def done(self) -> bool:
        return bool(self.state[0]["step"] == len(self.variables))


class Mix(NamedTuple):
    """Gene-pool optimal mixing: for each cluster in turn, copy its values from a random donor that differs there."""

    points: Codes
    state: Record
    stream: Stream
    donors: Codes
    leaves: Ints  # of the linkage tree
    clusters: Ints  # each is a start and a stop among the leaves
    payoffs: Floats

    def propose(self) -> int:
        state = self.state[0]
        trial = self.points[TRIAL]
        while not state["out"] and state["step"] < len(self.clusters):
            variables = self.leaves[self.clusters[state["step"], 0] : self.clusters[state["step"], 1]]
            state["step"] += 1
            state["scale"] = np.ceil(np.log2(len(variables)))
            if uniform(self.stream) > _chance_to_try(self.payoffs, state["scale"]):
                continue
            donor = _differing_donor(self.stream, self.donors, variables, trial)
            if donor >= 0:
                for i in variables:
                    trial[i] = self.donors[donor, i]
                state["out"] = 1
                return TRIAL
        return -1

    def absorb(self, point: Codes, value: float) -> None:
        state = self.state[0]
        for scale in (state["scale"], -1):
            self.payoffs[scale, TRIES] += 1
            self.payoffs[scale, GAINS] += value > state["value"]
        _end_trial(self.points, self.state, point, value, value >= state["value"])

    def done(self) -> bool:
        return bool(self.state[0]["step"] == len(self.clusters) and not self.state[0]["out"])


@lean
def _end_trial(points: Codes, state: Record, point: Codes, value: float, keep: bool) -> None:
    if keep:
        copy(point, points[KEPT])
        state[0]["value"] = value
    copy(points[KEPT], points[TRIAL])
    state[0]["out"] = 0


@lean
def _chance_to_try(payoffs: Floats, scale: int) -> float:
    """It falls below 1 once the clusters of a scale gain at under half the rate of all clusters."""
    overall = (payoffs[-1, GAINS] + 1) / (payoffs[-1, TRIES] + 1)
    rate = (payoffs[scale, GAINS] + 2) / (payoffs[scale, TRIES] + 2 / overall)
    return float(max(2 * rate / overall, 0.1))


@lean
def _differing_donor(stream: Stream, donors: Codes, variables: Ints, point: Codes) -> int:
    """A donor that differs from the point in some of the variables, or -1. A few draws nearly always find one."""
    first = below(stream, len(donors))
    for k in range(-RANDOM_DONORS, len(donors)):
        donor = below(stream, len(donors)) if k < 0 else (first + k) % len(donors)
        for i in variables:
            if donors[donor, i] != point[i]:
                return donor
    return -1

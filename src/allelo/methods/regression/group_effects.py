"""A regression of noisy values: a table of effects for each group of variables, summed."""

import math
from statistics import NormalDist
from typing import Self

import numpy as np

from allelo.arrays import Codes, Floats, Ints, code_type, starts
from allelo.kernels.argmax import argmax
from allelo.kernels.cells import Cells, subtract, tally
from allelo.kernels.jit import lean
from allelo.kernels.random import Stream, below, new_stream
from allelo.models.model import Inspectable, shares

MOST_CELLS = 256  # in the table of two or more variables
FALSE_ALARMS = 0.05  # expected in one round of tests
MOST_WORK = 10**7  # entries visited in one fit; the next fit goes on from there
MOST_TESTED = 10**7  # points times pairs in one round of tests
RIDGE = 2  # each effect is pulled towards zero as if by so many more points
RIVALS = 32  # in a larger table of one variable, a draw is among the best cell and so many others


class GroupEffects(Inspectable):
    """A sum of tables, one for each group of variables. A cell of a table is one combination of its group's values.

    Fitting all groups at once takes the others' variance out of each, which a rank-based model suffers as noise.
    """

    def __init__(self, sizes: Ints) -> None:
        self.sizes = sizes
        self.effects: Floats
        self._set_groups([[i] for i in range(len(sizes))])

    @classmethod
    def learned(cls, sizes: Ints, points: Codes, values: Floats, rng: np.random.Generator) -> Self:
        """Start from single variables, and join groups for as long as the data demand it and can fill the tables."""
        model = cls(sizes)
        while True:
            model.fit(points, values)
            parameters = model.offsets[-1] - len(model._members)
            if len(values) < parameters or not model._join_groups(rng):
                return model

    def fit(self, points: Codes, values: Floats) -> None:
        """Ridge regression by backfitting, a group at a time, from the last fit's effects."""
        self._cells = cells = np.zeros((len(self._members), len(points)), np.uint16)
        _encode(points, self._group, self._strides, cells)
        self.effects = effects = self.effects.copy()  # a callback may hold the last ones
        self.counts = np.zeros(len(effects))
        self._residuals = residuals = values.copy()
        shifts = np.empty(len(effects))
        _take_off(cells, self.offsets, effects, self.counts, shifts, residuals)
        last = np.inf
        for _ in range(min(max(MOST_WORK // (cells.size + len(effects)), 3), 25)):
            residuals -= residuals.sum() / len(residuals)
            error = float(residuals @ residuals + RIDGE * effects @ effects)
            if last - error <= 0.2 * error / len(values):  # far less than chance moves it
                break
            last = error
            _sweep(cells, self.offsets, effects, self.counts, shifts, residuals)
        parameters = int(np.count_nonzero(self.counts)) - len(self._members)
        freedom = max(len(values) - parameters, len(values) / 4)
        self.variance = float(self._residuals @ self._residuals / freedom)
        self.fitted = values - residuals

    def draw(self, rng: np.random.Generator, temperatures: Floats) -> Codes:
        """Thompson sampling: for each temperature, the best point once every effect has moved at random.

        A temperature is the size of those moves, in standard errors.
        """
        errors = np.sqrt(self.variance / (self.counts + 0.5)) + 1e-150
        normals = rng.standard_normal(2**10)
        cells = np.zeros((len(self._members), len(temperatures)), np.uint16)
        _draw_cells(self.effects, errors, self.offsets, temperatures + 1e-9, normals, new_stream(rng), cells)
        points = np.empty((len(temperatures), len(self.sizes)), code_type(self.sizes))
        _decode(cells, self._group, self._strides, self.sizes, points)
        return points

    def linkage(self) -> list[list[int]]:
        return [sorted(members) for members in self._members]

    def marginals(self) -> Floats:
        return shares(self.draw(np.random.default_rng(0), np.ones(200)), starts(self.sizes))

    def _join_groups(self, rng: np.random.Generator) -> bool:
        """Join the pairs of groups whose interaction is significant, strongest first. Gives whether there were any."""
        pairs = self._pairs_to_test(rng)
        if not len(pairs) or not self.variance:
            return False
        standardised = self._residuals / math.sqrt(self.variance)
        scores = interaction_scores(self._cells, standardised, np.diff(self.offsets), pairs)
        threshold = -NormalDist().inv_cdf(FALSE_ALARMS / len(pairs))  # Bonferroni's correction
        significant = np.argsort(-scores)[: np.count_nonzero(scores > threshold)]
        members = dict(enumerate(self._members))
        joined: set[int] = set()
        for a, b in pairs[significant].tolist():
            if not joined & {a, b}:
                joined |= {a, b}
                members[a] = members[a] + members.pop(b)
        if joined:
            self._set_groups(list(members.values()))
        return bool(joined)

    def _pairs_to_test(self, rng: np.random.Generator) -> Ints:
        """All pairs of groups whose joint table is small enough, or a sample if there are too many."""
        count = len(self._members)
        most = max(MOST_TESTED // len(self._residuals), 5000)
        few = count * (count - 1) // 2 <= most
        pairs = np.array(np.triu_indices(count, 1)).T if few else rng.integers(count, size=(most, 2))
        joint_cells = np.diff(self.offsets)[pairs].prod(axis=1)
        return np.asarray(pairs[(joint_cells <= MOST_CELLS) & (pairs[:, 0] != pairs[:, 1])])

    def _set_groups(self, groups: list[list[int]]) -> None:
        """A group's cell is its variables' values, read as the digits of a number."""
        self._members = groups
        self._group = np.empty_like(self.sizes)
        self._strides = np.empty_like(self.sizes)
        lengths = np.ones(len(groups), np.int64)
        for g, members in enumerate(groups):
            for i in members:
                self._group[i] = g
                self._strides[i] = lengths[g]
                lengths[g] *= self.sizes[i]
        self.offsets = starts(lengths)
        self.effects = np.zeros(self.offsets[-1])
        self.counts = np.zeros(self.offsets[-1])
        self.variance = 1.0


def interaction_scores(cells: Cells, residuals: Floats, lengths: Ints, pairs: Ints) -> Floats:
    """For each pair of groups, what their joint table explains of residuals of variance 1, as a normal deviate."""
    explained = np.zeros(len(pairs))
    _explain(
        cells, residuals, lengths, pairs, np.empty(len(residuals), np.uint16), np.empty((2, MOST_CELLS)), explained
    )
    freedom = (lengths[pairs] - 1).prod(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):  # Wilson and Hilferty's approximation of chi-squared
        variance = 2 / (9 * freedom)
        return np.where(freedom, (np.cbrt(explained / freedom) - 1 + variance) / np.sqrt(variance), 0)


@lean
def _explain(
    cells: Cells, residuals: Floats, lengths: Ints, pairs: Ints, joint: Cells, scratch: Floats, explained: Floats
) -> None:
    for k in range(len(pairs)):
        a = pairs[k, 0]
        b = pairs[k, 1]
        length = np.uint16(lengths[b])
        for row in range(len(joint)):
            joint[row] = cells[a, row] * length + cells[b, row]
        sums = scratch[0][: lengths[a] * lengths[b]]
        counts = scratch[1][: len(sums)]
        tally(joint, residuals, sums, counts)
        for cell in range(len(sums)):
            explained[k] += sums[cell] ** 2 / counts[cell] if counts[cell] else 0.0


@lean
def _encode(points: Codes, group: Ints, strides: Ints, cells: Cells) -> None:
    for row in range(len(points)):
        for i in range(len(group)):
            cells[np.uint64(group[i]), row] += points[row, i] * strides[i]


@lean
def _take_off(cells: Cells, offsets: Ints, effects: Floats, counts: Floats, sums: Floats, residuals: Floats) -> None:
    """Count the rows in each cell, and subtract the effects from the residuals."""
    for g in range(len(cells)):
        table = slice(offsets[g], offsets[g + 1])
        tally(cells[g], residuals, sums[table], counts[table])
        subtract(cells[g], effects[table], residuals)


@lean
def _sweep(cells: Cells, offsets: Ints, effects: Floats, counts: Floats, shifts: Floats, residuals: Floats) -> None:
    """Fit each group in turn to what the others leave."""
    for g in range(len(cells)):
        table = slice(offsets[g], offsets[g + 1])
        shift = shifts[table]
        effect = effects[table]
        count = counts[table]
        tally(cells[g], residuals, shift, None)
        total = 0.0
        for cell in range(len(shift)):
            shift[cell] = (shift[cell] - RIDGE * effect[cell]) / (count[cell] + RIDGE)
            effect[cell] += shift[cell]
            total += effect[cell]
        subtract(cells[g], shift, residuals)
        for cell in range(len(shift)):
            effect[cell] -= total / len(effect)  # so that a cell with no data stands at its table's middle


@lean
def _draw_cells(
    effects: Floats, errors: Floats, offsets: Ints, temperatures: Floats, normals: Floats, stream: Stream, best: Cells
) -> None:
    for g in range(len(best)):
        effect = effects[offsets[g] : offsets[g + 1]]
        error = errors[offsets[g] :]
        leader = argmax(effect)
        whole = len(effect) <= MOST_CELLS
        for row in range(len(temperatures)):
            top = -np.inf
            for k in range(len(effect) if whole else RIVALS + 1):
                cell = k if whole else below(stream, len(effect)) if k else leader
                drawn = effect[cell] + temperatures[row] * error[cell] * normals[below(stream, len(normals))]
                best[g, row] = cell if drawn > top else best[g, row]
                top = drawn if drawn > top else top


@lean
def _decode(cells: Cells, group: Ints, strides: Ints, sizes: Ints, points: Codes) -> None:
    for i in range(len(group)):
        for row in range(len(points)):
            points[row, i] = np.uint32(cells[group[i], row]) // np.uint32(strides[i]) % np.uint32(sizes[i])

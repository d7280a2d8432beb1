"""Changes listed variables so that broken sums hold."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
lazy from scipy import sparse  # slow to import, and needed only where sums share variables

from allelo.arrays import Bools, Codes, Floats, Ints, starts
from allelo.space.sums import ROUNDING, Sums

TRIES = 4  # for each change that could be the harmless one, so that it is seldom missed
TOLERANCE = 1e3 * ROUNDING  # as a share of a gap


class BrokenTerms(NamedTuple):
    """Terms of the sums that some points break. Those of one point and one sum lie together, and form a group."""

    rows: Ints  # of the points
    sums: Ints
    terms: Ints
    gaps: Floats  # of their sums
    present: Floats  # costs
    room: Floats  # how far each cost can move towards closing its gap

    def only(self, which: Bools | Ints) -> BrokenTerms:
        return BrokenTerms._make(column[which] for column in self)

    def groups(self) -> Ints:
        """The number of each term's group, from 0."""
        begins_group = (self.rows[1:] != self.rows[:-1]) | (self.sums[1:] != self.sums[:-1])
        return np.concatenate([[0], begins_group.cumsum()])


class Ladders:
    """A term's ladder is its variable's values, sorted by their cost. Each is a rung, and all ladders lie end to end.

    Attributes:
        term_of, codes, heights: For each rung, its term, its value's code, and its cost.
        overlap: The most other sums that a variable is in.
    """

    def __init__(self, sums: Sums, sizes: Ints) -> None:
        self.sums = sums
        self.first_cells = starts(sizes)  # a cell is one value of one variable
        self.term_of = np.repeat(np.arange(len(sums.variable_of)), np.diff(sums.offsets))
        order = np.lexsort([sums.costs, self.term_of])
        self.codes = order - sums.offsets[self.term_of]
        self.heights = sums.costs[order]
        self.keys = self.term_of + 1j * self.heights  # complex numbers sort by their real part first
        self.cheapest = self.heights[sums.offsets[:-1]]  # by term
        self.dearest = self.heights[sums.offsets[1:] - 1]
        self.units = np.maximum.reduceat(self.dearest - self.cheapest, sums.first_terms[:-1])  # by sum
        self.overlap = int(np.bincount(sums.variable_of[sums.listed]).max(initial=1)) - 1

    def move(self, rng: np.random.Generator, points: Codes, active: Bools, totals: Floats, gaps: Floats) -> None:
        """Close each gap by one variable if one can. Otherwise all take a share, as far as each has room."""
        broken = self._broken_terms(points, active, gaps)
        if not len(broken.rows):
            return
        if self.overlap:
            broken = self._independent(rng, broken, points)
        rungs, closes = self._closing_rungs(broken)
        groups = broken.groups()
        needs_several = np.bincount(groups, closes)[groups] == 0
        if closes.any():
            self._change_one(rng, points, totals, broken.only(closes), rungs[closes])
        if needs_several.any():
            self._change_all(rng, points, broken.only(needs_several))

    def _broken_terms(self, points: Codes, active: Bools, gaps: Floats) -> BrokenTerms:
        """Those that can help."""
        sums = self.sums
        rows, terms = np.nonzero((gaps != 0)[:, sums.sum_of] & active[:, sums.variable_of] & sums.listed)
        gaps = gaps[rows, sums.sum_of[terms]]
        present = sums.costs[sums.offsets[terms] + points[rows, sums.variable_of[terms]].astype(np.intp)]
        room = np.where(gaps > 0, self.dearest[terms], self.cheapest[terms]) - present
        return BrokenTerms(rows, sums.sum_of[terms], terms, gaps, present, room).only(np.flatnonzero(room))

    def _independent(self, rng: np.random.Generator, broken: BrokenTerms, points: Codes) -> BrokenTerms:
        """Random groups that share no entry of a point, and so can be mended side by side."""
        groups = broken.groups()
        priorities = rng.random(groups[-1] + 1)[groups]
        entries = broken.rows * points.shape[1] + self.sums.variable_of[broken.terms]
        highest = np.zeros(points.size)
        np.maximum.at(highest, entries, priorities)
        gives_way = np.bincount(groups, priorities < highest[entries]) > 0
        return broken.only(~gives_way[groups])

    def _closing_rungs(self, broken: BrokenTerms) -> tuple[Ints, Bools]:
        """For each term, the nearest rung that covers the gap, and whether the sum would then lie within its bounds."""
        below, above = self._around(broken.terms, broken.present + broken.gaps * (1 - TOLERANCE))
        rungs = np.where(broken.gaps > 0, above, below)
        surplus = (self.heights[rungs] - broken.present - broken.gaps) * np.sign(broken.gaps)
        rounding = TOLERANCE * abs(broken.gaps)
        width = (self.sums.most - self.sums.least)[broken.sums]
        return rungs, (surplus >= -rounding) & (surplus <= width + rounding)

    def _change_one(
        self, rng: np.random.Generator, points: Codes, totals: Floats, broken: BrokenTerms, rungs: Ints
    ) -> None:
        """Of some random changes that close a gap, make the least harmful to other sums. So two values can swap."""
        first, end = self._tied(rungs)
        groups = broken.groups()
        counts = np.bincount(groups)  # of terms
        changes = np.bincount(groups, end - first).astype(np.int64)
        tries = 1 + TRIES * np.minimum(changes - 1, self.overlap)

        group_of = np.repeat(np.arange(len(counts)), tries)
        picks = starts(counts)[group_of] + rng.integers(counts[group_of])
        rows = broken.rows[picks]
        variables = self.sums.variable_of[broken.terms[picks]]
        codes = self.codes[rng.integers(first[picks], end[picks])]
        best = starts(tries)[:-1]
        if self.overlap:
            first_cells = self.first_cells[variables]
            old_cells = first_cells + points[rows, variables].astype(np.intp)
            best = self._least_harmful(totals, rows, old_cells, first_cells + codes, best, group_of)
        points[rows[best], variables[best]] = codes[best]

    def _change_all(self, rng: np.random.Generator, points: Codes, broken: BrokenTerms) -> None:
        """Each term moves by its share of the room that its group has, rounded at random to a rung."""
        groups = broken.groups()
        needed = abs(broken.gaps)
        wanted = broken.present + broken.room * needed / abs(np.bincount(groups, broken.room))[groups].clip(min=needed)
        below, above = self._around(broken.terms, wanted)
        step = self.heights[above] - self.heights[below]
        rungs = np.where(rng.random(len(wanted)) * step < wanted - self.heights[below], above, below)
        moves = self.heights[rungs] != broken.present
        variables = self.sums.variable_of[broken.terms[moves]]
        points[broken.rows[moves], variables] = self.codes[rng.integers(*self._tied(rungs[moves]))]

    def _least_harmful(self, totals: Floats, rows: Ints, old: Ints, new: Ints, firsts: Ints, groups: Ints) -> Ints:
        """The best change of each group. The first is often harmless, and the others then need no look."""
        harms = np.zeros(len(rows))
        harms[firsts] = self._harms(totals, rows[firsts], old[firsts], new[firsts])
        others = np.flatnonzero(harms[firsts][groups])
        if len(others):
            harms[others] = self._harms(totals, rows[others], old[others], new[others])
        return np.asarray(np.lexsort([harms, groups])[firsts])

    def _harms(self, totals: Floats, rows: Ints, old: Ints, new: Ints) -> Floats:
        """How much further from their bounds each change, from an old cell to a new one, would take the sums.

        Mending a second sum earns nothing, or repair would mostly undo the change that broke both.
        """
        changes = (self._cell_costs[new] - self._cell_costs[old]).tocoo()
        which, sums = changes.coords
        before = totals[rows[which], sums]
        after = before + changes.data
        least, most = self.sums.least[sums], self.sums.most[sums]
        harms = abs(after - after.clip(least, most)) - abs(before - before.clip(least, most))
        return np.asarray(np.bincount(which, harms.clip(min=0) / self.units[sums], len(rows)), float)

    def _around(self, terms: Ints, costs: Floats) -> tuple[Ints, Ints]:
        """For each term, the rungs just below and just above a cost, or else its nearest."""
        above = np.searchsorted(self.keys, terms + 1j * costs.clip(self.cheapest[terms], self.dearest[terms]))
        return np.maximum(above - (self.heights[above] > costs), self.sums.offsets[terms]), above

    def _tied(self, rungs: Ints) -> tuple[Ints, Ints]:
        """Where the rungs of the same ladder and height as each begin and end."""
        keys = self.keys[rungs]
        return np.searchsorted(self.keys, keys, "left"), np.searchsorted(self.keys, keys, "right")

    @cached_property
    def _cell_costs(self) -> sparse.csr_array:
        """A row for each cell, and a column for each sum."""
        sums = self.sums
        rungs = np.flatnonzero((self.heights != 0) & sums.listed[self.term_of])
        terms = self.term_of[rungs]
        cells = self.first_cells[sums.variable_of[terms]] + self.codes[rungs]
        return sparse.csr_array((self.heights[rungs], (cells, sums.sum_of[terms])), (self.first_cells[-1], len(sums)))

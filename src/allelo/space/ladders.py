"""Changes listed variables so that broken sums hold. A term's ladder is its variable's values, sorted by cost."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
lazy from scipy import sparse  # slow to import, and needed only where sums share variables

from allelo.arrays import Bools, Codes, Floats, Ints, starts
from allelo.space.sums import ROUNDING, Sums

TRIES = 4  # changes that are compared, for each other sum that a variable may be in
MOST_TRIES = 400
SLIGHT = 1e3 * ROUNDING  # of a gap


class BrokenTerms(NamedTuple):
    """Terms of the sums that some points break. Those of one point and one sum lie together."""

    rows: Ints  # of the points
    sums: Ints
    terms: Ints
    gaps: Floats  # of their sums
    costs: Floats  # at present

    def only(self, which: Bools | Ints) -> BrokenTerms:
        return BrokenTerms._make(column[which] for column in self)

    def groups(self) -> Ints:
        """Numbers from 0, one for each pair of a point and a sum."""
        is_new = (self.rows[1:] != self.rows[:-1]) | (self.sums[1:] != self.sums[:-1])
        return starts(is_new)


class Ladders:
    def __init__(self, sums: Sums, sizes: Ints) -> None:
        self.sums = sums
        self.first_cells = starts(sizes)  # a cell is one value of one variable
        self.term_of = np.repeat(np.arange(len(sums.variable_of)), np.diff(sums.offsets))  # by rung
        self.codes = np.lexsort([sums.costs, self.term_of]) - sums.offsets[self.term_of]  # by rung
        self.costs = sums.costs[sums.offsets[self.term_of] + self.codes]  # by rung
        self.keys = self.term_of + 1j * self.costs  # complex numbers sort by their real part first
        self.cheapest = self.costs[sums.offsets[:-1]]  # by term
        self.dearest = self.costs[sums.offsets[1:] - 1]
        self.widest = np.maximum.reduceat(self.dearest - self.cheapest, sums.first_terms[:-1])  # by sum
        self.overlap = int(np.bincount(sums.variable_of[sums.listed]).max(initial=1)) - 1

    def move(self, rng: np.random.Generator, points: Codes, active: Bools) -> None:
        """Close each gap by one variable if one can. Otherwise all take a share, as far as each has room."""
        sums = self.sums
        totals, gaps = sums.totals_and_gaps(points, active)
        rows, terms = np.nonzero((gaps != 0)[:, sums.sum_of] & active[:, sums.variable_of] & sums.listed)
        if not len(rows):
            return
        owners = sums.sum_of[terms]
        costs = sums.costs[sums.offsets[terms] + points[rows, sums.variable_of[terms]].astype(np.intp)]
        broken = BrokenTerms(rows, owners, terms, gaps[rows, owners], costs)
        if self.overlap:
            broken = self._independent(rng, broken, points)

        rungs, closes = self._closing_rungs(broken)
        groups = broken.groups()
        needs_several = np.bincount(groups, closes)[groups] == 0
        if closes.any():
            self._change_one(rng, points, totals, broken.only(closes), rungs[closes])
        if needs_several.any():
            self._change_all(rng, points, broken.only(needs_several))

    def _independent(self, rng: np.random.Generator, broken: BrokenTerms, points: Codes) -> BrokenTerms:
        """Random sums that share no variable, and so can be mended side by side."""
        groups = broken.groups()
        priorities = rng.random(groups[-1] + 1)[groups]
        places = broken.rows * points.shape[1] + self.sums.variable_of[broken.terms]
        highest = np.zeros(points.size)
        np.maximum.at(highest, places, priorities)
        return broken.only(np.bincount(groups, priorities < highest[places])[groups] == 0)

    def _closing_rungs(self, broken: BrokenTerms) -> tuple[Ints, Bools]:
        """For each term, the nearest rung that covers the gap, and whether the sum would then lie within its bounds."""
        below, above = self._around(broken.terms, broken.costs + broken.gaps * (1 - SLIGHT))
        rungs = np.where(broken.gaps > 0, above, below)
        surplus = (self.costs[rungs] - broken.costs - broken.gaps) * np.sign(broken.gaps)
        rounding = SLIGHT * abs(broken.gaps)
        room = (self.sums.most - self.sums.least)[broken.sums]
        return rungs, (surplus >= -rounding) & (surplus <= room + rounding)

    def _change_one(
        self, rng: np.random.Generator, points: Codes, totals: Floats, broken: BrokenTerms, rungs: Ints
    ) -> None:
        """Of some random changes that close a gap, make the least harmful to other sums. So two values can swap."""
        counts = np.bincount(broken.groups())
        tries = min(1 + TRIES * self.overlap, MOST_TRIES)
        picks = (starts(counts)[:-1, None] + rng.random((len(counts), tries)) * counts[:, None]).astype(np.intp).ravel()
        rows = broken.rows[picks]
        variables = self.sums.variable_of[broken.terms[picks]]
        codes = self._any_tied(rng, rungs, picks)
        best = tries * np.arange(len(counts))
        if self.overlap:
            old_cells = self.first_cells[variables] + points[rows, variables].astype(np.intp)
            harms = self._harms(totals, rows, old_cells, self.first_cells[variables] + codes)
            best += harms.reshape(-1, tries).argmin(axis=1)
        points[rows[best], variables[best]] = codes[best]

    def _change_all(self, rng: np.random.Generator, points: Codes, broken: BrokenTerms) -> None:
        """Each term moves by its share of the room that all have, rounded at random to a rung."""
        groups = broken.groups()
        room = np.where(broken.gaps > 0, self.dearest[broken.terms], self.cheapest[broken.terms]) - broken.costs
        needed = abs(broken.gaps)
        wanted = broken.costs + room * needed / np.maximum(abs(np.bincount(groups, room))[groups], needed)
        below, above = self._around(broken.terms, wanted)
        rounds_up = rng.random(len(wanted)) * (self.costs[above] - self.costs[below]) < wanted - self.costs[below]
        rungs = np.where(rounds_up, above, below)
        moved = np.flatnonzero(self.costs[rungs] != broken.costs)
        points[broken.rows[moved], self.sums.variable_of[broken.terms[moved]]] = self._any_tied(rng, rungs, moved)

    def _harms(self, totals: Floats, rows: Ints, old_cells: Ints, new_cells: Ints) -> Floats:
        """How much further from their bounds each change would take the sums, each counted in its widest term.

        Mending a second sum earns nothing, or repair would mostly undo the change that broke both.
        """
        changes = (self._cell_costs[new_cells] - self._cell_costs[old_cells]).tocoo()
        which, sums = changes.coords
        before = totals[rows[which], sums]
        after = before + changes.data
        least, most = self.sums.least[sums], self.sums.most[sums]
        harms = abs(after - after.clip(least, most)) - abs(before - before.clip(least, most))
        return np.asarray(np.bincount(which, harms.clip(min=0) / self.widest[sums], len(rows)), float)

    def _around(self, terms: Ints, costs: Floats) -> tuple[Ints, Ints]:
        """For each term, the rungs just below and just above a cost, or else its nearest."""
        above = np.searchsorted(self.keys, terms + 1j * costs.clip(self.cheapest[terms], self.dearest[terms]))
        return np.maximum(above - (self.costs[above] > costs), self.sums.offsets[terms]), above

    def _any_tied(self, rng: np.random.Generator, rungs: Ints, picks: Ints) -> Ints:
        """For each pick among the rungs, a random code of the same variable and cost."""
        first, end = (np.searchsorted(self.keys, self.keys[rungs], side)[picks] for side in ("left", "right"))
        return np.asarray(self.codes[rng.integers(first, end)])

    @cached_property
    def _cell_costs(self) -> sparse.csr_array:
        """A row for each cell, and a column for each sum."""
        sums = self.sums
        rungs = np.flatnonzero((self.costs != 0) & sums.listed[self.term_of])
        terms = self.term_of[rungs]
        cells = self.first_cells[sums.variable_of[terms]] + self.codes[rungs]
        return sparse.csr_array((self.costs[rungs], (cells, sums.sum_of[terms])), (self.first_cells[-1], len(sums)))

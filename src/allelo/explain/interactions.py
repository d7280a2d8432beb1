"""Finds the pairs of variables that interact, by stepwise regression.

Selection correlates variables that do not interact, so how often values occur together is no evidence.
A pair counts only if it explains values that all main effects and the other pairs cannot.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from allelo.arrays import Floats, starts
from allelo.explain.levels import Levels, basis, products
from allelo.methods.regression import group_effects

FALSE_DISCOVERIES = 0.05
MOST_SPLINES = 30  # along a curve
PAIR_SPLINES = 3  # along each side of a pair
MOST_COLUMNS = 1500  # of the main effects, and again of the pairs
MOST_PAIRS = 40
SHORTLIST = 12  # pairs that get an exact test in one round
SPARE_ROWS = 20  # beyond the number of coefficients, for any test to be made
CURVE_ERROR = 1e-3  # of the variance. Curves are approximate, so a pair that explains less is no evidence
ROUNDING = 1e-6  # of a sum of squares of columns, whose entries are from 0 to 1

type Pair = tuple[int, int]


class Found(NamedTuple):
    pairs: list[Pair]
    freedom: int  # the degrees of freedom that they take


def significant_pairs(levels: Levels, values: Floats) -> Found | None:
    """Add significant pairs while there are any, then drop those that the others explain. None: too few data."""
    if len(levels.sizes) > MOST_COLUMNS:
        return None
    tried = [1 if i in levels.curves else len(np.unique(column)) for i, column in enumerate(levels.points.T)]
    if sum(tried) > MOST_COLUMNS:
        return None
    # A pair would take up whatever a stiff curve misses, so here the curves get all the freedom that can be spared.
    spare = min(len(values), MOST_COLUMNS) / 2 - sum(tried) + len(tried)
    splines = int(np.clip(1 + spare / max(len(levels.curves), 1), PAIR_SPLINES, MOST_SPLINES))
    main = np.hstack([basis(levels, i, splines)[column] for i, column in enumerate(levels.points.T)])
    if main.shape[1] > MOST_COLUMNS or main.shape[1] - len(tried) + SPARE_ROWS > len(values):
        return None
    stepwise = Stepwise(levels, _orthonormal(main), values)
    while stepwise.add_pairs():
        pass
    while stepwise.drop_a_pair():
        pass
    return Found(list(stepwise.chosen), stepwise.span.shape[1] if stepwise.chosen else 0)


class Stepwise:
    """Holds the chosen pairs, each as the part of its columns that the main effects do not span."""

    def __init__(self, levels: Levels, main: Floats, values: Floats) -> None:
        self.main = main
        self.chosen: dict[Pair, Floats] = {}
        self.span = np.empty((len(values), 0))  # of the chosen pairs, orthonormal
        self.beyond_main = _without(main, values)
        self.least_explained = CURVE_ERROR * len(values) * values.var() * bool(levels.curves)
        self.floor = 1e-5 * values.std()  # less than this is rounding
        self.sides = [basis(levels, i, PAIR_SPLINES)[column] for i, column in enumerate(levels.points.T)]
        self.cells = np.array([side.argmax(axis=1) for side in self.sides], np.uint16)
        self.lengths = np.array([side.shape[1] for side in self.sides])
        pairs = np.array(np.triu_indices(len(self.sides), 1)).T
        pairs = pairs[self.lengths[pairs].min(axis=1) > 1]
        self.candidates = pairs[self.lengths[pairs].prod(axis=1) <= group_effects.MOST_CELLS]
        tests = max(len(pairs), 1)
        self.level = FALSE_DISCOVERIES / tests / (np.log(tests) + 2)  # Benjamini and Yekutieli's, for a first discovery

    def add_pairs(self) -> bool:
        """Test a shortlist, most significant first, each given those that were added before it."""
        residuals = _without(self.span, self.beyond_main)
        if not self._has_room(residuals):
            return False
        shortlist = dict(self._shortlist(residuals))
        unspanned = {pair: _without(self.span, columns) for pair, columns in shortlist.items()}
        first_p = {pair: self._p_value(_orthonormal(columns), residuals) for pair, columns in unspanned.items()}
        known = self.span.shape[1]
        for pair in sorted(shortlist, key=first_p.__getitem__):
            extra = _orthonormal(_without(self.span[:, known:], unspanned[pair]))
            if self._has_room(residuals) and self._p_value(extra, residuals) <= self.level:
                self.chosen[pair] = shortlist[pair]
                self.span = np.hstack([self.span, extra])
                residuals = _without(extra, residuals)
        return self.span.shape[1] > known

    def drop_a_pair(self) -> bool:
        """Drop the least significant pair, given all others, if it is not significant."""
        if not self.chosen:
            return False
        columns = np.hstack(list(self.chosen.values()))
        squares, directions = _principal(columns)
        self.span = columns @ (directions / np.sqrt(squares))
        residuals = _without(self.span, self.beyond_main)
        ends = starts(np.array([each.shape[1] for each in self.chosen.values()]))
        p_values = {}
        for pair, own in zip(self.chosen, np.split(directions, ends[1:-1]), strict=True):
            # What only this pair spans: the combinations of directions that have all their weight on its columns.
            _, shares, combinations = np.linalg.svd(own, full_matrices=False)
            alone = combinations[shares > 1 - ROUNDING].T / np.sqrt(squares)[:, None]
            extra = self.span @ np.linalg.qr(alone)[0]
            without_it = residuals + extra @ (extra.T @ self.beyond_main)
            p_values[pair] = self._p_value(extra, without_it, counted=True) if without_it.std() > self.floor else 1.0
        weakest = max(reversed(p_values), key=p_values.__getitem__)
        if p_values[weakest] > self.level:
            del self.chosen[weakest]
        return weakest not in self.chosen

    def _has_room(self, residuals: Floats) -> bool:
        is_small = len(self.chosen) < MOST_PAIRS and self.span.shape[1] < MOST_COLUMNS
        return is_small and bool(residuals.std() > self.floor)

    def _shortlist(self, residuals: Floats) -> Iterator[tuple[Pair, Floats]]:
        """The pairs that look best by a rough score, with their columns."""
        scores = group_effects.interaction_scores(
            self.cells, residuals / residuals.std(), self.lengths, self.candidates
        )
        for a, b in self.candidates[np.argsort(-scores)[: SHORTLIST + len(self.chosen)]].tolist():
            if (a, b) not in self.chosen:
                yield (a, b), _without(self.main, products(self.sides[a][:, 1:], self.sides[b][:, 1:]))

    def _p_value(self, extra: Floats, residuals: Floats, counted: bool = False) -> float:
        """An F test of some orthonormal columns, which must also hold if the errors are larger where they are.

        `counted` says that the span of the chosen pairs includes them.
        """
        added = extra.shape[1]
        freedom = len(residuals) - self.main.shape[1] - self.span.shape[1] - (0 if counted else added)
        if not added or freedom < SPARE_ROWS / 2:
            return 1.0
        leverage = (extra**2).sum(axis=1)
        if leverage.max() > 0.99 and added == 1:  # a single point, which any outlier would do for
            return 1.0
        effects = extra.T @ residuals
        if effects @ effects < self.least_explained:
            return 1.0
        rest = residuals - extra @ effects
        overall = rest @ rest / freedom
        local = leverage @ (rest / np.maximum(1 - leverage, 0.01)) ** 2 / added * len(rest) / freedom
        return float(special.fdtrc(added, freedom, effects @ effects / added / max(overall, local, 1e-300)))


def _principal(columns: Floats) -> tuple[Floats, Floats]:
    """The sums of squares along the principal directions of some columns, and those directions."""
    squares, directions = np.linalg.eigh(columns.T @ columns)
    return squares[squares > ROUNDING], directions[:, squares > ROUNDING]


def _orthonormal(columns: Floats) -> Floats:
    squares, directions = _principal(columns)
    return np.asarray(columns @ (directions / np.sqrt(squares)))


def _without(span: Floats, columns: Floats) -> Floats:
    return np.asarray(columns - span @ (span.T @ columns))

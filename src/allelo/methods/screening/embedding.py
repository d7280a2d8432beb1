"""Turns points into rows of numbers, such that a weighted distance between rows suits every kind of variable."""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from allelo.arrays import Codes, Floats, Ints, starts
from allelo.methods.screening.settings import Settings
from allelo.space import Space
from allelo.space.choices import Choices

ABSENT = 0.5  # the position of a variable that does not exist: midway along an order, and equal to no code


class Part(NamedTuple):
    """Columns that belong together, with the prior of their weights."""

    owner: int  # a variable, or a number past the variables for a family of them
    columns: int
    weight: float
    spread: float


class Embedding:
    """The columns are, in this order:

    - indicators, one for each choice;
    - ramps from 0 to 1 along an order: one over its whole length, and one over each piece;
    - the features of described choices;
    - for each family of variables that offer the same choices, how many take each choice.
    """

    def __init__(self, space: Space, settings: Settings) -> None:
        self.space = space
        self.settings = settings
        self.is_long = space.continuous | (space.ordered & (space.sizes > settings.short))
        self.parts: list[Part] = []
        self._ends = space.positions(np.array([space.lowest, space.highest]))
        self._add_indicators()
        self._add_ramps()
        self._add_features()
        self._add_counts()

        columns = [part.columns for part in self.parts]
        self.part_of: Ints = np.repeat(np.arange(len(self.parts)), columns)
        self.owner_of: Ints = np.repeat([part.owner for part in self.parts], columns)
        self.weights: Floats = np.repeat([part.weight for part in self.parts], columns)

    def __call__(self, points: Codes) -> Floats:
        space = self.space
        codes = points if space.discrete else np.where(space.continuous, 0, points).astype(np.int64)
        positions = space.positions(points) if space.ordered.any() else points
        indicators = (codes % self._buckets)[:, self._indicated] == self._indicated_codes
        if space.conditions:
            active = space.active(points)
            positions = np.where(active, positions, ABSENT)
            indicators &= active[:, self._indicated]
        ramps = np.clip((positions[:, self._ramped] - self._ramp_starts) * self._ramp_slopes, 0, 1)
        features = [table[codes[:, i]] for i, table in self._features.items()]
        return np.concatenate([indicators, ramps, *features, self._counts(codes)], axis=1, dtype=float)

    def squared_distances(self, a: Floats, b: Floats) -> Floats:
        """Between each row of `a` and each row of `b`, under the prior. A change of one choice counts about 1."""
        return np.asarray((a**2 @ self.weights)[:, None] + b**2 @ self.weights - 2 * a @ (b * self.weights).T)

    def _add_indicators(self) -> None:
        space, settings = self.space, self.settings
        chosen = np.flatnonzero(~self.is_long & (space.sizes != 2))  # two choices need only a ramp
        self._buckets = np.uint16(max(settings.most_columns // max(len(chosen), 1), 8))
        widths = np.minimum(space.sizes[chosen], self._buckets)
        self._indicated = np.repeat(chosen, widths)
        self._indicated_codes = (np.arange(widths.sum()) - np.repeat(starts(widths)[:-1], widths)).astype(np.uint16)
        for i, width in zip(chosen.tolist(), widths.tolist(), strict=True):
            is_described = space.variables[i].features is not None
            share = settings.plain if space.ordered[i] else 1 - settings.described * is_described
            self.parts.append(Part(i, width, share / 2, settings.part_spread))  # a change moves two indicators

    def _add_ramps(self) -> None:
        space, settings = self.space, self.settings
        ramps: list[tuple[int, float, float]] = []
        for i, (low, high) in enumerate(self._ends.T.tolist()):
            if space.sizes[i] == 2:
                cuts = [(1, 1.0)]
            elif space.ordered[i] and low < high:
                pieces = settings.pieces if space.continuous[i] else min(settings.pieces, int(space.sizes[i]) - 1)
                room = settings.long if self.is_long[i] else 1
                cuts = [(1, room * settings.smooth), (pieces, room * settings.rough)]
            else:
                continue
            for pieces, share in cuts:
                length = (high - low) / pieces
                ramps += [(i, low + piece * length, 1 / length) for piece in range(pieces)]
                self.parts.append(Part(i, pieces, share / pieces, settings.part_spread))
        ramped, self._ramp_starts, self._ramp_slopes = np.reshape(ramps, (-1, 3)).T
        self._ramped = ramped.astype(np.int64)

    def _add_features(self) -> None:
        variables, settings = self.space.variables, self.settings
        self._features = {i: each.features for i, each in enumerate(variables) if each.features is not None}
        for i, table in self._features.items():
            count = table.shape[1]
            self.parts += [Part(i, 1, settings.described / count, settings.feature_spread)] * count

    def _add_counts(self) -> None:
        """What a choice does in one place hints at what it does in another, as with a protein's residues."""
        counted: list[int] = []
        columns: list[int] = []  # for each choice of each counted variable
        self._count_columns = 0
        for number, family in enumerate(self._families()):
            labels = family[min(family)]
            column_of = {label: self._count_columns + k for k, label in enumerate(labels)}
            counted += family
            columns += [column_of[label] for own_labels in family.values() for label in own_labels]
            self._count_columns += len(labels)
            owner = len(self.space) + number
            self.parts.append(Part(owner, len(labels), self.settings.shared / 2, self.settings.feature_spread))
        self._counted = np.array(counted, np.int64)
        self._column_of_choice = np.array(columns, np.int64)
        self._first_choices = starts(self.space.sizes[self._counted])[:-1]

    def _families(self) -> list[dict[int, list[str]]]:
        """Unordered variables with the same choices, and their labels. Bare codes mean nothing, so they form none."""
        families: dict[Hashable, dict[int, list[str]]] = defaultdict(dict)
        for i, each in enumerate(self.space.variables if self.space.named and self.settings.shared else []):
            if isinstance(each, Choices) and not each.ordered and 1 < each.size <= self._buckets:
                labels = each.labels()
                families[frozenset(labels)][i] = labels
        return [family for family in families.values() if len(family) > 1]

    def _counts(self, codes: Codes) -> Ints:
        shape = len(codes), self._count_columns
        columns = self._column_of_choice[self._first_choices + codes[:, self._counted]]
        cells = columns + self._count_columns * np.arange(len(codes))[:, None]
        return np.bincount(cells.ravel(), minlength=shape[0] * shape[1]).reshape(shape)

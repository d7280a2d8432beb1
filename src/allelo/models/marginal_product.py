"""ECGA's model: the variables fall into groups, each with its own joint distribution."""

import numpy as np

from allelo.arrays import Codes, Floats, Ints, starts
from allelo.kernels.jit import kernel, lean
from allelo.kernels.random import Stream, fill, new_stream
from allelo.models.entropy import Columns, columns_of, fuse, information
from allelo.models.model import Inspectable, shares

TOGETHER = 8  # points sampled in one pass over the variables


class MarginalProduct(Inspectable):
    """`group[i]` numbers the group of variable i. If it is not given, each fit learns it."""

    def __init__(self, sizes: Ints, group: Ints | None = None, penalty: float = 1.0, seed: int = 0) -> None:
        self.sizes, self.learns, self.penalty = np.asarray(sizes, np.int64), group is None, float(penalty)
        self.group = np.arange(len(sizes)) if group is None else np.unique(group, return_inverse=True)[1]
        self._rng = np.random.default_rng(seed)

    def fit(self, selected: Codes) -> None:
        self.selected = selected
        if self.learns:  # in random order, so that ties favour no position
            self.group = learn_groups(selected, self._rng.permutation(len(self.sizes)), self.sizes, self.penalty)

    def sample(self, rng: np.random.Generator, count: int) -> Codes:
        points = np.empty((count + -count % TOGETHER, len(self.sizes)), self.selected.dtype)
        _sample(self.selected, self.group, new_stream(rng), points)
        return points[:count]

    def marginals(self) -> Floats:
        return shares(self.selected, starts(self.sizes))

    def linkage(self) -> list[list[int]]:
        members: dict[int, list[int]] = {}
        for i, group in enumerate(self.group.tolist()):
            members.setdefault(group, []).append(i)
        return list(members.values())


@kernel
def learn_groups(selected: Codes, variables: Ints, sizes: Ints, penalty: float) -> Ints:
    """Make the merge that shortens the description most, until none does.

    In place of a table of pairs, each group remembers its best partner. When that partner changes, the old gain
    still bounds the group's other merges, so it is worked out again only if it comes out on top.
    """
    n, columns, cells = len(variables), columns_of(selected, variables), sizes[variables]
    owner, partner, gains = np.arange(n), np.full(n, -1), np.full(n, 1e-9)
    weight = penalty * np.log2(len(selected) + 1)
    for a in range(n):
        _find_partner(columns, cells, weight, a, a, partner, gains)
    while gains.max() > 1e-9:
        a = int(gains.argmax())
        b = partner[a]
        if b >= 0:
            fuse(columns, a, b)
            cells[a], cells[b], gains[b] = cells[a] * cells[b], 0, 0
            for other in range(n):
                owner[other] = a if owner[other] == b else owner[other]
                partner[other] = -1 if partner[other] == a or partner[other] == b else partner[other]
        gains[a] = 1e-9
        _find_partner(columns, cells, weight, a, n, partner, gains)
    group, numbers = np.empty(n, np.int64), np.cumsum(cells > 0) - 1
    for k in range(n):
        group[variables[k]] = numbers[owner[k]]
    return group


@lean
def _find_partner(
    columns: Columns, cells: Ints, weight: float, a: int, stop: int, partner: Ints, gains: Floats
) -> None:
    """Score the merges of group a with the groups before `stop`, and let both sides keep any that is their best."""
    for b in range(stop):
        cost = weight * (cells[a] - 1) * (cells[b] - 1)
        if b == a or not 0 < cells[a] * cells[b] <= columns.symbols.shape[1]:
            continue
        if min(columns.entropies[a], columns.entropies[b]) - cost <= min(gains[a], gains[b]):
            continue  # no column tells more of another than it holds itself
        gain = information(columns, a, b) - cost
        if gain > gains[a]:
            gains[a], partner[a] = gain, b
        if gain > gains[b]:
            gains[b], partner[b] = gain, a


@kernel
def _sample(selected: Codes, group: Ints, stream: Stream, points: Codes) -> None:
    """A group's distribution is that of the selected points, so each group is copied from a random one of them."""
    (count, n), genes, places = selected.shape, selected.reshape(-1), group.astype(np.uint32)
    words = np.empty((group.max() + 1) * TOGETHER // 2, np.uint64)
    draws, donors, flat = words.view(np.uint32), np.empty(2 * len(words), np.uint32), points.reshape(-1)
    for first in range(0, len(points), TOGETHER):
        fill(stream, words, ~np.uint64(0))
        for k in range(len(draws)):
            donors[k] = (np.uint64(draws[k]) * np.uint64(count) >> np.uint64(32)) * np.uint64(n)
        for i in range(n):
            place, column = np.uint64(places[i]) * np.uint64(TOGETHER), genes[i:]
            for k in range(TOGETHER):
                flat[np.uint64((first + k) * n + i)] = column[donors[place + np.uint64(k)]]

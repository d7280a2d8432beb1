"""ECGA's marginal product model: the variables fall into groups, each with its own joint distribution.

The score is the description length. With N selected points, merging groups A and B gains

    N · I(A; B) - penalty · log2(N + 1) · (cells of A - 1) · (cells of B - 1)  bits.
"""

import numpy as np

from allelo.arrays import Codes, Floats, Ints, starts
from allelo.kernels.jit import kernel, lean
from allelo.kernels.random import Stream, fill, new_stream
from allelo.models.entropy import LEAST_GAIN, Columns, columns_of, fuse, information
from allelo.models.model import Inspectable, shares

TOGETHER = 8  # points sampled in one pass over the variables


class MarginalProduct(Inspectable):
    """The groups' distributions are those of the selected points.

    Args:
        sizes: The number of values of each variable.
        group: The number of each variable's group. By default each fit learns the groups.
        penalty: Multiplies the cost of a larger model.
        seed: Shuffles the variables for learning, so that ties favour no position.
    """

    def __init__(self, sizes: Ints, group: Ints | None = None, penalty: float = 1.0, seed: int = 0) -> None:
        self.sizes = np.asarray(sizes, np.int64)
        self.learns = group is None
        self.penalty = float(penalty)
        self.group = np.arange(len(sizes)) if group is None else np.unique(group, return_inverse=True)[1]
        self._rng = np.random.default_rng(seed)

    def fit(self, selected: Codes) -> None:
        self.selected = selected
        if self.learns:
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


def learn_groups(selected: Codes, variables: Ints, sizes: Ints, penalty: float) -> Ints:
    """Each variable's group. Ties go by the order of `variables`."""
    weight = penalty * np.log2(len(selected) + 1)
    group = np.empty(len(variables), np.int64)
    group[variables] = _merge(columns_of(selected, variables), sizes[variables], weight)
    return group


@kernel
def _merge(columns: Columns, cells: Ints, weight: float) -> Ints:
    """Make the merge that shortens the description most, until none does.

    In place of a table of pairs, each group remembers its best partner. When that partner changes, the old gain
    still bounds the group's other merges, so it is worked out again only if it comes out on top.
    `cells` has the size of each group's table, and 0 once the group is merged into another.
    """
    n = len(cells)
    owner = np.arange(n)  # each variable's group
    partner = np.full(n, -1)
    gains = np.full(n, LEAST_GAIN)
    for a in range(n):
        _find_partner(columns, cells, weight, a, a, True, partner, gains)
    while gains.max() > LEAST_GAIN:
        a = int(gains.argmax())
        b = partner[a]
        if b >= 0:
            fuse(columns, a, b)
            cells[a] *= cells[b]
            cells[b] = 0
            gains[b] = 0
            for other in range(n):
                owner[other] = a if owner[other] == b else owner[other]
                partner[other] = -1 if partner[other] == a or partner[other] == b else partner[other]
        gains[a] = LEAST_GAIN
        _find_partner(columns, cells, weight, a, n, b >= 0, partner, gains)
    return np.cumsum(cells > 0)[owner] - 1


@lean
def _find_partner(
    columns: Columns, cells: Ints, weight: float, a: int, stop: int, is_new: bool, partner: Ints, gains: Floats
) -> None:
    """Score the merges of group a with the groups before `stop`, and let both sides keep any that is their best."""
    for b in range(stop):
        if not is_new and gains[b] <= gains[a]:
            continue  # this merge was scored before, and was no better than the best of b
        cost = weight * (cells[a] - 1) * (cells[b] - 1)
        if b == a or not 0 < cells[a] * cells[b] <= columns.symbols.shape[1]:
            continue
        if min(columns.entropies[a], columns.entropies[b]) - cost <= min(gains[a], gains[b]):
            continue  # no column tells more of another than it holds itself
        gain = information(columns, a, b) - cost
        if gain > gains[a]:
            gains[a] = gain
            partner[a] = b
        if gain > gains[b]:
            gains[b] = gain
            partner[b] = a


@kernel
def _sample(selected: Codes, group: Ints, stream: Stream, points: Codes) -> None:
    """A group's distribution is that of the selected points, so each group is copied from a random one of them."""
    count, n = selected.shape
    genes = selected.reshape(-1)
    places = group.astype(np.uint32)
    words = np.empty((group.max() + 1) * TOGETHER // 2, np.uint64)
    draws = words.view(np.uint32)
    donors = np.empty(len(draws), np.uint32)  # for each group and point, where its donor starts among the genes
    flat = points.reshape(-1)
    for first in range(0, len(points), TOGETHER):
        fill(stream, words, ~np.uint64(0))
        for k in range(len(draws)):
            donors[k] = (np.uint64(draws[k]) * np.uint64(count) >> np.uint64(32)) * np.uint64(n)
        for i in range(n):
            place = np.uint64(places[i]) * np.uint64(TOGETHER)
            column = genes[i:]
            for k in range(TOGETHER):
                flat[np.uint64((first + k) * n + i)] = column[donors[place + np.uint64(k)]]

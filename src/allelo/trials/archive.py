"""The points evaluated so far, in bounded memory: a ring of the newest, a hash index over it, and the best.

It is made of arrays alone, and its functions also run compiled (see `compiled`), inside the loop of a long run.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allelo.arrays import Codes, Floats, Ints, Record, bytes_of, copy, distinct_rows, record

MOST_POINTS = 2**17
MOST_BYTES = 2**26
LEADERS = 100  # the best points, which stay when the ring moves on

TALLY = np.dtype(
    [
        ("stored", "i8"),  # points ever added; the k-th has serial number k, from 0
        ("calls", "i8"),  # those of them that cost an evaluation
        ("idle", "i8"),  # proposals since the last that needed one
        ("failures", "i8"),  # calls since the last that succeeded
        ("best", "f8"),
        ("champion", "i8"),  # the best point's row among the leaders
        ("weakest", "i8"),  # the row that a new leader takes
    ]
)


class Archive(NamedTuple):
    points: Codes
    values: Floats  # higher is better; NaN is a failure
    numbers: Ints  # which call each was, from 1; 0 for a result that was known already
    newest: Ints  # by hash bucket: one more than the serial number of its newest point. Empty if there is no cache
    older: Ints  # by row: the same for the point before it in its bucket
    weights: NDArray[np.uint32]  # of the hash, for each byte of a point
    leaders: Codes
    leader_values: Floats
    leader_serials: Ints
    tally: Record

    def rows(self, since: int = 0, until: int | None = None) -> Ints:
        """Where the points with serial numbers in a range are, as far as they are still held. Oldest first."""
        stored, capacity = int(self.tally[0]["stored"]), len(self.values)
        return np.arange(max(since, stored - capacity, 0), stored if until is None else until) % capacity

    def trimmed(self) -> Archive:
        """Without the index and the rows that were never used. It can be read, but not added to."""
        used = slice(max(int(self.tally[0]["stored"]), 1))
        kept = {"points": self.points[used], "values": self.values[used], "numbers": self.numbers[used]}
        return self._replace(**kept, newest=self.newest[:0], older=self.older[:0])

    def champion(self) -> Codes:
        return np.array(self.leaders[self.tally[0]["champion"]])

    def champion_serial(self) -> int:
        return int(self.leader_serials[self.tally[0]["champion"]])

    def rank_again(self) -> float:
        """Choose the leaders afresh after the values have changed, and give the best value."""
        rows, tally = self.rows(), self.tally[0]
        order = np.argsort(-self.values[rows], kind="stable")[: 4 * LEADERS]
        order = order[self.values[rows[order]] > -np.inf]
        order = order[distinct_rows(self.points[rows[order]])[0][:LEADERS]]
        self.leader_values[:] = -np.inf
        self.leader_values[: len(order)] = self.values[rows[order]]
        self.leaders[: len(order)] = self.points[rows[order]]
        self.leader_serials[: len(order)] = tally["stored"] - len(rows) + order
        tally["champion"] = 0
        tally["weakest"] = LEADERS - 1
        tally["best"] = self.leader_values[0]
        return float(tally["best"])


def new_archive(variables: int, dtype: Any, cache: bool) -> Archive:
    point_bytes = variables * np.dtype(dtype).itemsize
    capacity = 2 ** (min(MOST_POINTS, MOST_BYTES // point_bytes).bit_length() - 1)
    tally = record(TALLY)
    tally["best"] = -np.inf
    return Archive(
        points=np.empty((capacity, variables), dtype),
        values=np.empty(capacity),
        numbers=np.empty(capacity, np.int64),
        newest=np.zeros(capacity * cache, np.int64),
        older=np.empty(capacity * cache, np.int64),
        weights=np.random.default_rng(0).integers(2**32, size=point_bytes * cache, dtype=np.uint32),
        leaders=np.zeros((LEADERS, variables), dtype),
        leader_values=np.full(LEADERS, -np.inf),
        leader_serials=np.zeros(LEADERS, np.int64),
        tally=tally,
    )


def find(archive: Archive, point: Codes) -> int:
    """The newest row in which a point succeeded, or else one in which it failed, or else -1."""
    failed = -1
    capacity = len(archive.values)
    link = archive.newest[_bucket(archive, point)]
    while link > max(0, archive.tally[0]["stored"] - capacity):  # chains end where the ring has moved on
        row = (link - 1) & (capacity - 1)
        if equal(archive.points[row], point):
            if archive.values[row] > -np.inf:
                return int(row)
            failed = row
        link = archive.older[row]
    return int(failed)


def add(archive: Archive, point: Codes, value: float, called: bool) -> None:
    copy(point, archive.points[_next_row(archive)])
    _complete_row(archive, value, called)


def add_rows(archive: Archive, points: Codes, values: Floats, called: bool) -> tuple[int, float]:
    """Gives the calls so far and the best value. One copy of many points is much quicker than a copy of each."""
    while len(values):
        rest_of_ring = archive.points[_next_row(archive) :]
        count = min(len(values), len(rest_of_ring))
        copy(points[:count], rest_of_ring)
        for k in range(count):
            _complete_row(archive, values[k], called)
        points, values = points[count:], values[count:]
    return int(archive.tally[0]["calls"]), float(archive.tally[0]["best"])


def index(archive: Archive, serial: int) -> None:
    """Let `find` see a result."""
    row = serial & (len(archive.values) - 1)
    bucket = _bucket(archive, archive.points[row])
    archive.older[row] = archive.newest[bucket]
    archive.newest[bucket] = serial + 1


def fitness(value: float) -> float:
    """Methods see a failure as the worst value there is."""
    return -np.inf if np.isnan(value) else value


def equal(a: Codes, b: Codes) -> bool:
    differs = False
    for i in range(len(a)):  # with no early exit, it runs in SIMD
        differs |= a[i] != b[i]
    return not differs


def _next_row(archive: Archive) -> np.uint64:
    return np.uint64(archive.tally[0]["stored"] & (len(archive.values) - 1))


def _complete_row(archive: Archive, value: float, called: bool) -> None:
    """Add the result whose point has just been put in the next row."""
    tally, row = archive.tally[0], _next_row(archive)
    if called:
        tally["calls"] += 1
        tally["failures"] = 0 if value > -np.inf else tally["failures"] + 1
    archive.values[row] = value
    archive.numbers[row] = tally["calls"] * called
    if len(archive.newest):
        index(archive, tally["stored"])
    if value > archive.leader_values[np.uint64(tally["weakest"])]:
        _promote(archive, archive.points[row], value)
    tally["stored"] += 1


def _bucket(archive: Archive, point: Codes) -> int:
    data, total = bytes_of(point), np.uint64(0)
    for i in range(len(data)):
        total += np.uint64(archive.weights[i]) * data[i]
    return int(np.int64(total >> np.uint64(8) & np.uint64(len(archive.newest) - 1)))


def _promote(archive: Archive, point: Codes, value: float) -> None:
    """Put a point among the leaders, in place of the weakest."""
    values, tally = archive.leader_values, archive.tally[0]
    for row in range(LEADERS):
        if values[row] == value and equal(archive.leaders[row], point):
            return
    row = tally["weakest"]
    copy(point, archive.leaders[row])
    values[row] = value
    archive.leader_serials[row] = tally["stored"]
    if value > tally["best"]:
        tally["best"] = value
        tally["champion"] = row
    for other in range(LEADERS):
        if values[other] < values[row] or row == tally["champion"]:
            row = other
    tally["weakest"] = row


STEPS = (find, add, index, fitness, equal, _next_row, _complete_row, _bucket, _promote)  # what kernels may call

"""Finds points in an archive without compiled code, for a short run or one that seldom looks."""

import math

import numpy as np

from allelo.arrays import Codes, Ints, row_keys
from allelo.trials.archive import Archive


class PlainIndex:
    """A dict from points to their serial numbers, which catches up with the archive when it is asked."""

    def __init__(self) -> None:
        self._serials: dict[bytes, int] = {}
        self._read = 0  # results

    def find(self, archive: Archive, points: Codes) -> Ints:
        """For each point, the newest row in which it succeeded, or else one in which it failed, or else -1."""
        capacity = len(archive.values)
        stored = int(archive.tally[0]["stored"])
        oldest = max(stored - capacity, 0)  # that the ring still holds
        if len(self._serials) > 2 * capacity:  # most have left the ring
            self._serials.clear()
            self._read = 0
        for serial in range(max(self._read, oldest), stored):
            key = archive.points[serial % capacity].tobytes()
            held = self._serials.get(key, -1)
            is_success_held = held >= oldest and archive.values[held % capacity] > -math.inf
            if not is_success_held or archive.values[serial % capacity] > -math.inf:
                self._serials[key] = serial
        self._read = stored
        serials = [self._serials.get(key, -1) for key in row_keys(points.astype(archive.points.dtype, copy=False))]
        return np.array([serial % capacity if serial >= oldest else -1 for serial in serials], np.int64)

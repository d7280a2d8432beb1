"""Replacement: a function from a generator, the parents and their offspring to the next population."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from allelo import checks
from allelo.arrays import Codes, Population
from allelo.kernels.jit import kernel, lean
from allelo.kernels.native import copy, popcount
from allelo.kernels.random import Stream, fill, new_stream
from allelo.models.selection import Truncation

type Replacement = Callable[[np.random.Generator, Population, Population], Population]


def full(rng: np.random.Generator, parents: Population, offspring: Population) -> Population:
    """The offspring replace the whole population."""
    return offspring


def elitist(rng: np.random.Generator, parents: Population, offspring: Population) -> Population:
    """The offspring replace as many of the worst parents."""
    room = len(parents.values) - len(offspring.values)
    if room == 0:
        return offspring
    kept = Truncation(room)(rng, parents.values)
    return Population(*(np.concatenate([old[kept], new]) for old, new in zip(parents, offspring, strict=True)))


@dataclass(frozen=True)
class Restricted:
    """Restricted tournament replacement: each child replaces the nearest of some random points, if that one is worse.

    Args:
        window: The number of random points, up to the whole population. By default it is min(n, N/20) for n variables
            and N points, as in Radetic and Pelikan (2010, section 4.1).
    """

    window: int | None = None

    def __post_init__(self) -> None:
        if self.window is not None:
            checks.whole("window", self.window)

    def __call__(self, rng: np.random.Generator, parents: Population, offspring: Population) -> Population:
        size, n = parents.points.shape
        window = min(self.window, size) if self.window else max(min(n, size // 20), 1)
        survivors = Population(parents.points.copy(), parents.values.copy())
        _compete(new_stream(rng), survivors, offspring, window)
        return survivors


restricted = Restricted()
BY_NAME: dict[str, Replacement] = {"full": full, "elitist": elitist, "restricted": restricted}


@kernel
def _planes_needed(points: Codes) -> int:
    codes = points.reshape(-1)
    used = codes[0]
    for k in range(len(codes)):
        used |= codes[k]
    return int(np.log2(max(used, 1))) + 1


@kernel
def _bit_planes(points: Codes, planes: int) -> NDArray[np.uint64]:
    """[plane, point, word]: one bit a variable, so that a distance takes a few instructions."""
    count, n = points.shape
    width = np.iinfo(points.dtype).bits
    padded = np.zeros((count, -(-n // 64) * 64), points.dtype)
    for row in range(count):
        copy(points[row], padded[row])
    words = padded.reshape(-1).view(np.uint64)
    lowest_bits = ~np.uint64(0) // np.uint64(2**width - 1)  # of each code in a word
    packed = np.empty((planes, padded.size // 64), np.uint64)
    for plane in range(planes):
        for word in range(packed.shape[1]):
            bits = np.uint64(0)
            for k in range(width):  # the order of the bits is of no account
                bits |= (words[np.uint64(word * width + k)] >> np.uint64(plane) & lowest_bits) << np.uint64(k)
            packed[plane, word] = bits
    return packed.reshape(planes, count, -1)


@kernel
def _compete(stream: Stream, old: Population, new: Population, window: int) -> None:
    planes = max(_planes_needed(old.points), _planes_needed(new.points))
    olds = _bit_planes(old.points, planes)
    news = _bit_planes(new.points, planes)
    order = np.arange(len(old.values)).astype(np.uint64)
    words = np.empty(window, np.uint64)
    for child in range(len(new.values)):
        fill(stream, words, np.uint64(2**32 - 1))
        for place in range(window):  # the start of a shuffle
            other = np.uint64(place) + (words[place] * np.uint64(len(order) - place) >> np.uint64(32))
            order[place], order[other] = order[other], order[place]
        nearest = 2**62  # the distance, then the place in the window, so that the first of equals wins
        for place in range(window):
            nearest = min(nearest, _distance(olds, order[place], news, child) << 32 | place)
        rival = order[nearest & 0xFFFFFFFF]
        if new.values[child] > old.values[rival]:
            copy(new.points[child], old.points[rival])
            for plane in range(planes):
                copy(news[plane, child], olds[plane, rival])
            old.values[rival] = new.values[child]


@lean
def _distance(a: NDArray[np.uint64], row_a: int, b: NDArray[np.uint64], row_b: int) -> int:
    distance = 0
    for word in range(a.shape[2]):
        differing = a[0, row_a, word] ^ b[0, row_b, word]
        if len(a) > 1:  # said outright, so that bits get a loop of their own
            for plane in range(1, len(a)):
                differing |= a[plane, row_a, word] ^ b[plane, row_b, word]
        distance += popcount(differing)
    return distance

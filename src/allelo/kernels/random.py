"""Random numbers inside kernels: SplitMix64 (Steele, Lea and Flood 2014).

Its k-th output is a function of k alone, so a loop that fills an array vectorises.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from allelo.kernels.jit import lean

type Stream = NDArray[np.uint64]  # one word of state

_STRIDE = np.uint64(0x9E3779B97F4A7C15)


def new_stream(rng: np.random.Generator) -> Stream:
    """Kernels take a stream because passing them a Generator costs microseconds."""
    return rng.bit_generator.random_raw(1)


@lean
def scramble(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@lean
def word(stream: Stream) -> np.uint64:
    stream[0] += _STRIDE
    return scramble(stream[0])


@lean
def fill(stream: Stream, words: NDArray[np.uint64], mask: np.uint64) -> None:
    state = stream[0]
    for i in range(len(words)):
        state += _STRIDE
        words[i] = scramble(state) & mask
    stream[0] = state


@lean
def uniform(stream: Stream) -> float:
    return float(np.int64(word(stream) >> np.uint64(11))) * 2.0**-53


@lean
def below(stream: Stream, bound: int) -> int:
    return int(uniform(stream) * bound)


@lean
def draw_to(stream: Stream, items: NDArray[Any], place: int) -> None:
    """One step of a shuffle: swap into `place` a random item from there on."""
    here, other = np.uint64(place), np.uint64(place + below(stream, len(items) - place))
    items[here], items[other] = items[other], items[here]


@lean
def shuffle(stream: Stream, items: NDArray[Any]) -> None:
    for place in range(len(items) - 1):
        draw_to(stream, items, place)

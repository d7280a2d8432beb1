"""Other values for one variable. Along an ordered one, steps of every scale are about equally likely."""

import numpy as np
from numba.extending import register_jitable

from allelo.arrays import Bools, Ints, other_code
from allelo.kernels.jit import LEAN, PART, lean
from allelo.kernels.random import Stream, below, uniform

MOST_TRIES = 32  # values of one variable in one pass
STRIDES = 20  # an ordered variable with more other values than this gets so many steps instead


def tries_in_a_pass(sizes: Ints, ordered: Bools) -> Ints:
    """For each variable, how many other values one pass of local search tries."""
    return np.array(list(map(count_tries, sizes.tolist(), ordered.tolist(), strict=True)), np.int64)


@lean
def other_value(stream: Stream, present: int, size: int, ordered: bool) -> int:
    """A random one. A step off the end of an order gives way to any other value."""
    if ordered and size > 2:
        value = stride(present, size, below(stream, STRIDES), uniform(stream))
        if value != present:
            return value
    return int(other_code(present, size, uniform(stream)))


def takes_strides(size: int, ordered: bool) -> bool:
    return ordered and size - 1 > STRIDES


def count_tries(size: int, ordered: bool) -> int:
    """How many other values a pass tries."""
    return STRIDES if takes_strides(size, ordered) else min(size - 1, MOST_TRIES)


def other_choice(present: int, size: int, k: int, jitter: float) -> int:
    """The k-th other value. They are evenly spaced from a random start, so none repeats; `jitter` is in [0, 1)."""
    others = size - 1
    place = int(jitter * others) + k * others // min(others, MOST_TRIES)
    return (present + 1 + place % others) % size


def value_to_try(first: int, present: int, size: int, ordered: bool, k: int, jitter: float) -> int:
    """The k-th try of a pass, for a variable that began it at `first`. A stride starts from where the last gain led."""
    if takes_strides(size, ordered):
        return stride(present, size, k, jitter)
    return other_choice(first, size, k, jitter)


def stride(present: int, size: int, k: int, jitter: float) -> int:
    """Where the k-th step leads. Steps go down and up in turn, from 1 to the whole range; `jitter` is in [0, 1)."""
    length = int(size ** ((k // 2 + jitter) / (STRIDES // 2)))
    return min(max(present + (length if k % 2 else -length), 0), size - 1)


# Kernels call these, and so does the sieve, which compiles nothing.
for _function in (takes_strides, count_tries, value_to_try, other_code, other_choice, stride):
    register_jitable(**LEAN | PART)(_function)

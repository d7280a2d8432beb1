"""Other values for one variable. Along an ordered one, steps of every scale are about equally likely."""

import numpy as np
from numba.extending import register_jitable

from allelo.arrays import Ints
from allelo.kernels.jit import LEAN, PART, lean
from allelo.kernels.random import Stream, below, draw_to, uniform

MOST_TRIES = 32  # values of one variable in one pass
STRIDES = 20  # an ordered variable with more other values than this gets so many steps instead


def tries_in_a_pass(sizes: Ints) -> Ints:
    """For each variable, how many other values one pass of local search tries at most."""
    return np.minimum(sizes - 1, MOST_TRIES)


@lean
def other_value(stream: Stream, present: int, size: int, ordered: bool) -> int:
    """A random one. At the end of an ordered variable it may be the present value."""
    if ordered and size > 2:
        return stride(present, size, below(stream, STRIDES), uniform(stream))
    return (present + 1 + below(stream, size - 1)) % size


@lean
def other_values(stream: Stream, present: int, size: int, values: Ints) -> int:
    """Fill `values` with the other values in random order, or with a sample if they do not fit. Gives their number."""
    count = min(size - 1, len(values))
    for k in range(count):
        values[k] = (present + 1 + k) % size if count == size - 1 else other_value(stream, present, size, False)
    for k in range(count - 1):
        draw_to(stream, values[:count], k)
    return count


def takes_strides(size: int, ordered: bool) -> bool:
    return ordered and size - 1 > STRIDES


def stride(present: int, size: int, k: int, jitter: float) -> int:
    """Where the k-th step leads. Steps go down and up in turn, from 1 to the whole range; `jitter` is in [0, 1)."""
    length = int(size ** ((k // 2 + jitter) / (STRIDES // 2)))
    return min(max(present + (length if k % 2 else -length), 0), size - 1)


for _function in (takes_strides, stride):  # kernels call them, and so does the sieve, which compiles nothing
    register_jitable(**LEAN | PART)(_function)

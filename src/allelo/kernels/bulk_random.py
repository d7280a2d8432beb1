"""Random bits in bulk, from many SFC64 generators side by side.

SFC64 (Doty-Humphrey; also in NumPy) only adds and shifts. So it vectorises on processors without AVX-512, which
have no instruction for the 64-bit multiplications of `kernels.random`.
"""

import numpy as np
from numpy.typing import NDArray

from allelo.kernels.jit import kernel, lean
from allelo.kernels.random import Stream, fill

type Generators = NDArray[np.uint64]  # the state words a, b and c of each generator, then the counter that they share

GENERATORS = 32
STEPS = 4  # taken by a generator while its state is in registers
BLOCK = GENERATORS * STEPS  # words made at a time


@kernel
def new_generators(stream: Stream) -> Generators:
    generators = np.empty(3 * GENERATORS + 1, np.uint64)
    fill(stream, generators, ~np.uint64(0))
    return generators


@lean
def fill_blocks(generators: Generators, words: NDArray[np.uint64], mask: np.uint64) -> None:
    """Fill a whole number of blocks with random words, and keep the bits of the mask."""
    for start in range(0, len(words), BLOCK):
        block = words[start:]
        counter = generators[3 * GENERATORS]
        for k in range(GENERATORS):
            a = generators[k]
            b = generators[GENERATORS + k]
            c = generators[2 * GENERATORS + k]
            for step in range(STEPS):
                word = a + b + counter + np.uint64(step)
                a = b ^ (b >> np.uint64(11))
                b = c + (c << np.uint64(3))
                c = (c << np.uint64(24) | c >> np.uint64(40)) + word
                block[step * GENERATORS + k] = word & mask
            generators[k] = a
            generators[GENERATORS + k] = b
            generators[2 * GENERATORS + k] = c
        generators[3 * GENERATORS] = counter + np.uint64(STEPS)

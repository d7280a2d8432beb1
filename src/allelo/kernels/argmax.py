"""`argmax` for kernels. Numba's own takes several times as long to compile, and looks for NaN."""

import numpy as np

from allelo.arrays import Floats
from allelo.kernels.jit import lean


@lean
def argmax(values: Floats) -> int:
    best = 0
    top = -np.inf
    for k in range(len(values)):
        if values[k] > top:
            best = k
            top = values[k]
    return best

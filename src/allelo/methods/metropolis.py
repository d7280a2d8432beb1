"""The rule by which simulated annealing accepts a move (Metropolis et al. 1953)."""

import numpy as np

from allelo.kernels.jit import lean


@lean
def acceptance(loss: float, temperature: float) -> float:
    """The chance that a move is accepted."""
    if loss == np.inf:
        return 0.0
    return float(np.exp(-loss / temperature)) if loss > 0 else 1.0

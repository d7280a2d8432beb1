"""Mutual-information-maximising input clustering (De Bonet, Isbell and Viola 1997): an EDA whose model is a chain."""

from dataclasses import dataclass

import numpy as np

from allelo.arrays import Codes, Ints
from allelo.kernels.jit import kernel
from allelo.methods.method import Context
from allelo.methods.multivariate import MultivariateEDA
from allelo.models.bayesian_network import NONE, BayesianNetwork
from allelo.models.entropy import Columns, columns_of, information


@dataclass(frozen=True)
class MIMIC(MultivariateEDA):
    """Put the variables in a chain, and draw each given the one before it.

    Args:
        population, tournament, replacement, selection, window: See `MultivariateEDA`.
    """

    def new_model(self, context: Context) -> BayesianNetwork:
        return BayesianNetwork(context.sizes, learn_chain, int(context.rng.integers(2**63)))


def learn_chain(selected: Codes, sizes: Ints) -> Ints:
    return _chain(columns_of(selected, np.arange(len(sizes))))


@kernel
def _chain(columns: Columns) -> Ints:
    """Start at the variable of least entropy. Go on to the one whose entropy, given the last, is least."""
    n = len(columns.kinds)
    parents = np.full((n, 1), NONE)
    in_chain = np.zeros(n, np.bool_)
    entropies = columns.entropies.copy()
    last = NONE
    for _ in range(n):
        following = int(entropies.argmin())
        parents[following, 0] = last
        in_chain[following] = True
        last = following
        for i in range(n):
            entropies[i] = np.inf if in_chain[i] else columns.entropies[i] - information(columns, last, i)
    return parents

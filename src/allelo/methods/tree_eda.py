"""An EDA whose model is a dependency tree (Baluja and Davies 1997), learned as by Chow and Liu (1968)."""

from dataclasses import dataclass

import numpy as np

from allelo.arrays import Codes, Ints
from allelo.kernels.jit import kernel
from allelo.methods.method import Context
from allelo.methods.multivariate import MultivariateEDA
from allelo.models.bayesian_network import NONE, BayesianNetwork
from allelo.models.entropy import Columns, columns_of, information


@dataclass(frozen=True)
class TreeEDA(MultivariateEDA):
    """Draw each variable given one other, along the tree that fits the selected points best.

    Args:
        population, tournament, replacement, selection, window: See `MultivariateEDA`.
    """

    def new_model(self, context: Context) -> BayesianNetwork:
        return BayesianNetwork(context.sizes, learn_tree, int(context.rng.integers(2**63)))


def learn_tree(selected: Codes, sizes: Ints) -> Ints:
    return _spanning_tree(columns_of(selected, np.arange(len(sizes))))


@kernel
def _spanning_tree(columns: Columns) -> Ints:
    """The spanning tree of the greatest mutual information, by Prim's algorithm."""
    n = len(columns.kinds)
    parents = np.full((n, 1), NONE)
    strongest = np.full(n, -np.inf)  # the information of each variable's best edge into the tree
    in_tree = np.zeros(n, np.bool_)
    for _ in range(n):
        newest = int(strongest.argmax())
        in_tree[newest] = True
        strongest[newest] = -np.inf
        for i in range(n):
            shared = -np.inf if in_tree[i] else information(columns, newest, i)
            if shared > strongest[i]:
                strongest[i] = shared
                parents[i, 0] = newest
    return parents

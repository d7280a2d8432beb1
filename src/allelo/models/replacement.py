"""Replacement: a function from a generator, the parents and their offspring to the next population."""

from collections.abc import Callable

import numpy as np

from allelo.arrays import Population

Replacement = Callable[[np.random.Generator, Population, Population], Population]


def full(rng: np.random.Generator, parents: Population, offspring: Population) -> Population:
    return offspring

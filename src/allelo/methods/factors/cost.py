"""An estimate of the evaluations that an exact model will take."""

import math

from allelo.methods.factors.probing import Prober


class CostEstimate:
    """Every pair of variables must be tested once, and is expected to cost as much as those so far have."""

    def __init__(self, prober: Prober) -> None:
        self.prober = prober
        self.errors = 0  # wrong predictions
        self.pairs = 0  # tested. Sweeps overlap, so some count twice

    def evaluations(self, variables: int) -> float:
        """Those that remain, at least: the rate of errors is taken at about the 1% quantile of a Poisson count."""
        if not (self.errors and self.pairs):
            return 0
        quantile = (1 - 0.85 / math.sqrt(self.errors)) ** 3
        untested = max(math.comb(variables, 2) - self.pairs, 0)
        spent = self.prober.spent - self.prober.spent_on_singles
        return quantile * untested * spent / self.pairs

    def count_probe(self, pairs: int, erred: bool) -> None:
        self.pairs += pairs
        self.errors += erred

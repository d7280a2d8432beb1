"""The best combination of moves if their effects add up: a multiple-choice knapsack problem.

A linear program may take parts of moves. Where whole ones are needed, only a core of variables that it finds nearly
undecided are worth changing (Balas and Zemel 1980). That may miss the best, but it is many times as fast as
SciPy's branch and bound.
"""

import numpy as np
lazy from scipy import optimize, sparse  # slow to import, and needed only with limits

from allelo.arrays import Bools, Floats, Ints
from allelo.methods.separable.effects import Moves

PRICE = 1e3  # of missing a limit, so high that the program does so only if it must
CORE = 10  # variables, all of whose combinations are tried
CORES = 20  # random ones, one after another
SUBSETS = (np.arange(2**CORE) >> np.arange(CORE)[:, None] & 1).astype(float)  # a column each


def best_shares(rng: np.random.Generator, moves: Moves, whole: Bools, slacks: Floats, radius: float) -> Floats:
    """How much to take of each move. A variable's shares sum to 1.

    Args:
        rng: Draws the cores.
        moves: Each variable has at least two, one of which stays where it is.
        whole: The moves that cannot be taken in part.
        slacks: Those of the point that the moves start from.
        radius: The most steps that the moves may take together.
    """
    knapsack = Knapsack(moves, slacks, radius)
    shares, reduced_costs = knapsack.relaxed(allowed=np.ones(len(whole), bool))
    if not whole.any():
        return shares
    shares = knapsack.rounded(rng, shares, reduced_costs, whole)
    return shares if whole.all() else knapsack.relaxed(allowed=~whole | (shares > 0))[0]


class Knapsack:
    """Maximise `gains @ shares`, less the price of the amounts by which `loads @ shares` passes `capacities`."""

    def __init__(self, moves: Moves, slacks: Floats, radius: float) -> None:
        units = abs(moves.effects).max(axis=0)  # the solver's tolerances are absolute
        units[units == 0] = 1
        effects = (moves.effects / units).T
        room = np.clip(slacks / units[1:], -len(moves.variables), len(moves.variables))
        self.owners = np.unique(moves.variables, return_inverse=True)[1]
        self.gains = effects[0]
        self.loads = np.vstack([-effects[1:], PRICE * moves.lengths])  # the radius holds even before the limits
        self.capacities = np.append(room, PRICE * radius)

    def relaxed(self, allowed: Bools) -> tuple[Floats, Floats]:
        """The best shares if any part of a move may be taken, and what would be lost by insisting on each move."""
        count, rows = len(self.gains), len(self.capacities)  # the unknowns: a share a move, and then an excess a row
        variables = self.owners.max() + 1
        upper = np.where(np.append(allowed, np.ones(rows)), np.inf, 0)
        found = optimize.linprog(
            np.append(-self.gains, np.full(rows, PRICE)),
            A_ub=np.hstack([self.loads, -np.eye(rows)]),
            b_ub=self.capacities,
            A_eq=sparse.coo_array((np.ones(count), (self.owners, np.arange(count))), (variables, count + rows)),
            b_eq=np.ones(variables),
            bounds=np.column_stack([np.zeros_like(upper), upper]),
            options={"presolve": False},
        )
        if not found.success:  # on numerical trouble, any allowed moves will do: the evaluation decides
            return allowed / np.bincount(self.owners, allowed)[self.owners], np.zeros(count)
        return found.x[:count], found.lower.marginals[:count]

    def rounded(self, rng: np.random.Generator, shares: Floats, reduced_costs: Floats, whole: Bools) -> Floats:
        """Each variable takes the move with its largest share. Then, in each core, the best subset takes another."""
        table = np.vstack([self.gains, self.loads])
        taken = self._least(-shares)
        shares = np.where(whole, np.isin(np.arange(len(shares)), taken), shares)
        size = min(CORE, int(whole[taken].sum()))
        subsets = SUBSETS[:size, : 2**size]
        for _ in range(CORES):
            gaps = abs(reduced_costs - reduced_costs[taken][self.owners])
            gaps *= rng.exponential(size=len(gaps))  # so that each core is another
            gaps[~whole | (shares > 0)] = np.inf
            others = self._least(gaps)
            core = np.argsort(gaps[others], kind="stable")[:size]
            totals = (table @ shares)[:, None] + (table[:, others[core]] - table[:, taken[core]]) @ subsets
            merits = totals[0] - PRICE * np.maximum(totals[1:] - self.capacities[:, None], 0).sum(axis=0)
            swapped = core[subsets[:, merits.argmax()] > 0]
            shares[taken[swapped]] = 0
            taken[swapped] = others[swapped]
            shares[taken[swapped]] = 1
        return shares

    def _least(self, keys: Floats) -> Ints:
        """For each variable, its move with the least key."""
        order = np.lexsort([keys, self.owners])
        return order[np.diff(self.owners[order], prepend=-1) > 0]

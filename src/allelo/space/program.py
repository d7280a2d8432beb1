"""The sums as a mixed-integer linear program, for when repair fails. It finds a point or proves that none exists."""

from collections.abc import Iterable

import numpy as np
lazy import highspy  # SciPy's copy of this solver prints to standard output
lazy from scipy import sparse  # slow to import, and seldom needed

from allelo.arrays import Codes, Floats
from allelo.space.conditions import Need
lazy from allelo.space.space import Space

OPTIONS = {
    "output_flag": False,
    "mip_max_nodes": 20_000,  # of branch and bound. A limit in seconds would make runs unrepeatable
    "mip_rel_gap": 1e3,  # any point will do
}


class Impossible(ValueError):
    """No point meets the sums."""


class Program:
    """Each value of a listed variable is a binary unknown, and so is whether a variable exists."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.bounds: list[tuple[float, float, bool]] = []  # of each unknown, and whether it is whole
        self.rows: list[tuple[dict[int, float], float, float]] = []  # coefficients by unknown, and two bounds
        self.exists: dict[int, int] = {}  # by variable
        self.unknowns: dict[int, list[int]] = {}  # by variable: one for each value, or the one for a continuous value
        sums = space.sums
        for k in range(len(sums)):
            terms = sums.terms_of(k)
            unknowns = [unknown for i in sums.variable_of[terms].tolist() for unknown in self._variable(i)]
            costs = sums.costs[sums.offsets[terms.start] : sums.offsets[terms.stop]].tolist()
            self.rows.append((dict(zip(unknowns, costs, strict=True)), sums.least[k], sums.most[k]))

    def solve(self, rng: np.random.Generator, near: Codes) -> Codes | None:
        """A point that meets the sums and keeps much of another, or None if the solver gave up."""
        coefficients, least, most = zip(*self.rows, strict=True)
        entries = [(weight, row, k) for row, each in enumerate(coefficients) for k, weight in each.items()]
        weights, rows, columns = zip(*entries, strict=True)
        matrix = sparse.csr_matrix((weights, (rows, columns)), shape=(len(self.rows), len(self.bounds)), dtype=float)
        low, high, whole = np.array(self.bounds, float).T

        # The solver's tolerances are absolute, so reals and rows are scaled to about 1.
        units = np.where(whole, 1, np.maximum(-low, high))
        matrix = matrix @ sparse.diags(units)
        sizes = abs(matrix).max(axis=1).toarray().ravel()
        sizes = np.where((sizes > 1e6) | (sizes < 1), sizes + (sizes == 0), 1)
        matrix = (sparse.diags(1 / sizes) @ matrix).tocsr()

        solver = highspy.Highs()  # type: ignore[no-untyped-call]
        for name, value in OPTIONS.items():
            solver.setOptionValue(name, value)
        unknowns = np.arange(len(units))
        solver.addVars(len(units), low / units, high / units)
        solver.changeColsIntegrality(len(units), unknowns, whole)
        solver.changeColsCost(len(units), unknowns, self._costs(rng, near) * units)
        solver.addRows(len(sizes), least / sizes, most / sizes, matrix.nnz, matrix.indptr, matrix.indices, matrix.data)
        solver.run()
        if solver.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
            raise Impossible
        if solver.getInfo().primal_solution_status != highspy.SolutionStatus.kSolutionStatusFeasible:
            return None
        found = np.array(solver.getSolution().col_value)
        return self._point(np.where(whole, found.round(), found * units), near)

    def _costs(self, rng: np.random.Generator, near: Codes) -> Floats:
        """Of each unknown. They favour the listed values of a point, and are otherwise random."""
        costs = rng.random(len(self.bounds)) / 2
        for i, unknowns in self.unknowns.items():
            if self.space.continuous[i]:
                costs[unknowns] = rng.normal() / (self.space.highest[i] - self.space.lowest[i])
            else:
                costs[unknowns[int(near[i])]] = -1
        return costs

    def _point(self, solution: Floats, near: Codes) -> Codes:
        space, point = self.space, near.copy()
        for i, unknowns in self.unknowns.items():
            if solution[self.exists[i]] and space.continuous[i]:
                point[i] = np.clip(solution[unknowns[0]], space.lowest[i], space.highest[i])
            elif solution[self.exists[i]]:
                point[i] = solution[unknowns].argmax()
        return point

    def _unknown(self, low: float = 0, high: float = 1, whole: bool = True) -> int:
        self.bounds.append((low, high, whole))
        return len(self.bounds) - 1

    def _variable(self, i: int) -> list[int]:
        """Its unknowns, which are all 0 where it does not exist."""
        if i in self.unknowns:
            return self.unknowns[i]
        space = self.space
        exists = self._any([self._all(needs) for needs in space.conditions.get(i, [[]])])
        if space.continuous[i]:
            low, high = space.lowest[i], space.highest[i]
            unknowns = [self._unknown(min(low, 0), max(high, 0), space.whole[i])]
            self.rows.append(({unknowns[0]: 1, exists: -low}, 0, np.inf))
            self.rows.append(({unknowns[0]: 1, exists: -high}, -np.inf, 0))
        else:
            unknowns = [self._unknown() for _ in range(space.sizes[i])]
            self.rows.append((_ones(unknowns) | {exists: -1}, 0, 0))
        self.exists[i], self.unknowns[i] = exists, unknowns
        return unknowns

    def _all(self, needs: list[Need]) -> int:
        """An unknown that is 1 just if all needs are met."""
        met = self._unknown()
        options = [np.compress(allowed, self._variable(parent)).tolist() for parent, allowed in needs]
        for unknowns in options:
            self.rows.append((_ones(unknowns) | {met: -1}, 0, np.inf))
        self.rows.append((_ones(k for unknowns in options for k in unknowns) | {met: -1}, -np.inf, len(needs) - 1))
        return met

    def _any(self, alternatives: list[int]) -> int:
        """An unknown that is 1 just if one of some others is."""
        some = self._unknown()
        self.rows.extend(({some: 1, alternative: -1}, 0, np.inf) for alternative in alternatives)
        self.rows.append((_ones(alternatives) | {some: -1}, 0, np.inf))
        return some


def _ones(unknowns: Iterable[int]) -> dict[int, float]:
    return dict.fromkeys(unknowns, 1.0)

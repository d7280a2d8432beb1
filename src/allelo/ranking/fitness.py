"""From a point's scores to the one number that a method sees."""

import math
import operator
from collections.abc import Sequence

INFEASIBLE = -1e100  # with one objective, a point that misses a limit has a fitness below this
HUGE = 1e100  # stands for an infinite difference


class Fitness:
    """Each score is measured in the first difference that it showed, so no outcome's unit changes the result."""

    def __init__(self, objectives: int, columns: int) -> None:
        self.objectives = objectives
        self.weights: list[float] | None = None  # set by a method that wants its own
        self._origins = [math.nan] * columns  # the first scores seen
        self._units = [0.0] * columns
        self._shares = [math.pi ** (k / (4 * columns)) for k in range(columns)]  # irrational, so no effects cancel

    def __call__(self, scores: Sequence[float]) -> float:
        if math.isnan(scores[0]):
            return math.nan
        if self.weights is not None:
            return float(sum(map(operator.mul, self.weights, scores, strict=True)))
        if self.objectives > 1:
            return sum(share * self._change(k, scores[k]) for k, share in enumerate(self._shares))
        if min(scores[1:]) >= 0:
            return scores[0]
        miss = sum(self._in_units(k, -slack) for k, slack in enumerate(scores) if k and slack < 0)
        return INFEASIBLE * (1 + min(miss, HUGE))

    def _change(self, k: int, score: float) -> float:
        if math.isnan(self._origins[k]) and math.isfinite(score):
            self._origins[k] = score
        return self._in_units(k, score if math.isinf(score) else score - self._origins[k])

    def _in_units(self, k: int, difference: float) -> float:
        if math.isinf(difference):
            return math.copysign(HUGE, difference)
        self._units[k] = self._units[k] or abs(difference)
        return difference and difference / self._units[k]

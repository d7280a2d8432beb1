"""Rising maps of an outcome's values, to make them easier to model. None depends on the outcome's unit or origin."""

from collections.abc import Callable

import numpy as np

from allelo.arrays import Bools, Floats

CLIFF = 1000  # a gap above a penalty, over the range of the better values. Measured latencies often show 10

type Warp = Callable[[Floats], Floats]


def normal_scores(values: Floats) -> Floats:
    """The values that a normal sample would have at the same ranks. Outliers cannot upset them."""
    ordered = np.sort(values)
    shares = (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / (2 * len(values))
    return standard(shares**0.14 - (1 - shares) ** 0.14)  # Tukey's approximation of the quantile, up to a factor


def ranked(values: Floats, worst: float = 0.2, weight: float = 0.5) -> Floats:
    """Normal scores, plus a `weight` of the values themselves above the `worst` share, where they matter most."""
    heights = np.maximum(values, np.sort(values)[int(worst * len(values))])
    return standard(normal_scores(values) + weight * standard(heights))


def standard(values: Floats) -> Floats:
    """The values as they are, which is best where effects add up."""
    centred = values - values[0]
    centred = centred / (abs(centred).max() or 1)  # so that squares can neither overflow nor vanish
    centred -= centred.sum() / len(values)
    return np.asarray(centred / (np.sqrt(centred @ centred / len(values)) or 1))


def logarithmic(values: Floats) -> Floats:
    """The logarithm of the gap to the best plus most of the median gap, for losses of very different sizes."""
    gaps = values.max() - values
    positive = np.sort(gaps[gaps > 0])
    return standard(-np.log(gaps + 0.7 * positive[len(positive) // 2])) if len(positive) else gaps


WARPS: tuple[Warp, ...] = ranked, standard, logarithmic


@np.errstate(over="ignore")
def penalties(values: Floats) -> Bools:
    """Which values lie below a gap that dwarfs the range of all better ones."""
    levels = np.unique(values[np.isfinite(values)])[::-1]
    is_cliff = levels[:-1] - levels[1:] > CLIFF * (levels[:1] - levels[:-1])
    is_cliff &= ~np.isclose(levels[:-1], levels[:1], rtol=1e-12, atol=0)  # or they have no range but for rounding
    is_cliff[: max(len(levels) // 2 - 1, 0)] = False  # near an optimum, the best few may be very close
    return np.asarray(values <= levels[1:][is_cliff].max(initial=-np.inf))


def finite(values: Floats) -> Floats:
    """An infinity becomes a value just past all of the others, and the scale shrinks to where nothing overflows."""
    is_finite = np.isfinite(values)
    largest = abs(values[is_finite]).max(initial=0) or 1
    values = np.ldexp(values, -np.frexp(largest)[1])
    if is_finite.all():
        return np.asarray(values)
    low = values[is_finite].min(initial=1)
    high = values[is_finite].max(initial=-1)
    margin = abs(high - low) / 10 or 1
    return np.asarray(np.clip(values, min(low, high) - margin, max(low, high) + margin))

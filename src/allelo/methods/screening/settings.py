"""The numbers of the surrogate engine. Priors are log-normal: a median, and the spread of the logarithm."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # The results that the models hold.
    first: int = 3  # points before there is a model; even so few predict better than chance
    most: int = 250  # fitting takes their number cubed
    best_share: float = 0.3  # of those are the best results, and the rest are the newest
    growth: float = 0.15  # of the results between fits, since one more result changes little
    fit_steps: int = 4  # each fit goes on from the last, so a few are enough

    # The prior distance between two points, squared. At 1, their correlation is 0.4.
    total_weight: float = 0.83  # when all variables differ; near 1, effects mostly add up
    smooth: float = 0.76  # from end to end of an order, as a multiple of a change of choice
    rough: float = 0.042  # the same, for the part that grows linearly, and so allows for kinks
    long: float = 2.3  # multiplies those two on a long order, which has room for more ups and downs
    plain: float = 0.07  # between any two values of a short order, since one may be special, such as a power of two
    described: float = 0.5  # the share of the features in the distance between two described choices
    shared: float = 0.11  # of the counts of a choice among variables that offer the same ones; 0 leaves them out
    pieces: int = 6  # that an order is cut into, each with its own roughness
    short: int = 16  # values of an order that has a plain part
    most_columns: int = 2048  # for telling choices apart; beyond it some share a column, to bound time and memory

    # How far the results may move the prior.
    common_spread: float = 0.6  # of all weights together; wider ones lose the curvature of many ordered variables
    variable_spread: float = 0.48  # times the logarithm of their number: the more variables, the fewer matter
    part_spread: float = 0.85  # of the smooth, rough and plain parts of one variable
    column_spread: float = 0.35  # of one choice, or one piece of an order
    feature_spread: float = 1.8  # most features of a described choice are beside the point
    additive: float = 0.2  # the variance of a purely additive part, which carries trends far from the results
    additive_spread: float = 1.2
    nugget: float = 0.012  # the share of the variance that no variable explains
    fine_nugget: float = 0.0007  # the same where an order is long, so that the search can close in along it
    noisy_nugget: float = 0.1  # the same, under noise
    nugget_spread: float = 2.4  # wide, since measurements may be noisy long before a repeat shows it

    # Whether a point succeeds.
    success_nugget: float = 0.003  # small, or a lone success among failures would be put down to luck
    success_additive: float = 0.9  # large, since a value that fails often does so whatever the others are
    least_chance: float = 0.05  # worth a call; or, once the optimum is found, only failing points would seem promising
    flakiness: float = 0.1  # the prior rate of failures that have no cause in the point,
    flakiness_weight: float = 5  # which counts as so many results

    # Choosing a warp.
    quantiles: tuple[float, ...] = (0.25, 0.5, 0.7, 0.85)  # of the results; it should predict which ones pass each
    handicap: float = 1.1  # on the errors of the warps without ranks, which one odd result can upset

    # Choosing a point.
    boldness: float = 4.5  # over the root of the results, widens each deviation: a fit to few is too sure of itself
    spacing: float = 0.06  # between points that are out together: about a twentieth of an order
    stages: int = 8  # on the way to a limit that no result meets
    caution: float = 0.6  # while a smaller share of the results meet the limits, meeting them is worth something,
    consolation: float = 1e-4  # namely this improvement, in deviations; insisting on it lost a third of the speed
    widening: float = 1.5  # of the changes to a point after a tie with the best result, which teaches little
    reference: float = 0.025  # the hypervolume starts below this quantile of each objective, which outliers cannot move
    margin: float = 0.03  # and this share of the range lower, so that the ends of the front have some volume
    most_boxes: int = 256  # that the hypervolume is summed over; many objectives would need millions
    candidates: int = 320  # around the good points and at random
    climbers: int = 3  # the best candidates, which then climb the acquisition function
    climbs: int = 6  # steps of each, at most
    tries: int = 40  # neighbours for each step

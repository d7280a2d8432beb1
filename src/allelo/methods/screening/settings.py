"""The numbers of the surrogate engine. Priors are log-normal: a median, and the spread of the logarithm."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # The results that the models hold.
    first: int = 4  # points before there is a model; even so few predict better than chance
    most: int = 250  # fitting takes their number cubed
    best_share: float = 0.3  # of those are the best results, and the rest are the newest
    growth: float = 0.15  # of the results between fits, since one more result changes little
    fit_steps: int = 5  # each fit goes on from the last, so a few are enough

    # The prior distance between two points, squared. At 1, their correlation is 0.4.
    total_weight: float = 1.0  # when all variables differ; near 1, effects mostly add up
    smooth: float = 1.5  # from end to end of an order, as a multiple of a change of choice
    rough: float = 0.2  # the same, for the part that grows linearly, and so allows for kinks
    plain: float = 0.2  # between any two values of a short order, since one may be special, such as a power of two
    described: float = 0.5  # the share of the features in the distance between two described choices
    shared: float = 0.2  # of the counts of a choice among variables that offer the same ones; 0 leaves them out
    pieces: int = 6  # that an order is cut into, each with its own roughness
    short: int = 16  # values of an order that has a plain part
    most_columns: int = 2048  # for telling choices apart; beyond it some share a column, to bound time and memory

    # How far the results may move the prior. Wider spreads overfit the first tens of results.
    common_spread: float = 0.6  # of all weights together
    variable_spread: float = 0.38  # times the logarithm of their number: the more variables, the fewer matter
    part_spread: float = 0.5  # of the smooth, rough and plain parts of one variable
    column_spread: float = 0.5  # of one choice, or one piece of an order
    feature_spread: float = 1.5  # most features of a described choice are beside the point
    additive: float = 0.15  # the variance of a purely additive part, which carries trends far from the results
    additive_spread: float = 1.0
    nugget: float = 0.01  # the share of the variance that no variable explains
    fine_nugget: float = 0.0003  # the same where an order is long, so that the search can close in along it
    noisy_nugget: float = 0.1  # the same, under noise, and for whether a point fails
    nugget_spread: float = 2.0  # wide, since measurements may be noisy long before a repeat shows it
    handicap: float = 1.15  # on the errors of the warps without ranks, which one odd result can upset

    # Choosing a point.
    boldness: float = 1.5  # widens each predicted deviation, because a fitted process is too sure of itself
    spacing: float = 0.08  # between points that are out together: about a twentieth of an order
    caution: float = 0.6  # while a smaller share of the results meet the limits, meeting them is worth something,
    consolation: float = 1e-4  # namely this improvement, in deviations; insisting on it lost a third of the speed
    widening: float = 1.5  # of the changes to a point after a tie with the best result, which teaches little
    reference: float = 0.1  # the hypervolume starts below this quantile of each objective, which outliers cannot move
    most_boxes: int = 256  # that the hypervolume is summed over; many objectives would need millions
    candidates: int = 320  # around the good points and at random
    climbers: int = 3  # the best candidates, which then climb the acquisition function
    climbs: int = 3  # steps of each; more gained nothing
    tries: int = 40  # neighbours for each step

"""The settings of the default method's scheduler."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """The numbers by which the default method shares evaluations. They were tuned on benchmarks."""

    # An engine's share is its prior share, lowered by its rank, plus a bonus for its recent records.
    runner_up: float = 0.25  # the factor for each engine whose recent best is better
    record: float = 0.4  # the bonus for one record
    fading: float = 3  # a call or a record at a fraction f of the run so far counts f ** fading
    window: float = 1.4  # an engine's recent best is from since it had made this many times fewer calls

    # Prior shares that are not 1.
    regression_without_noise: float = 0.5  # it is slower than the others, and needed only for rugged objectives
    annealing_under_noise: float = 0.03  # at least, where noise drowns single changes. Regression averages it away
    pyramid_under_noise: float = 0.05  # one lucky value stops mixing
    pyramid_for_wide_terms: float = 10  # blocks that are too wide to tabulate are what mixing is for
    separable: float = 0.25  # it takes a millisecond a call, so it should give way once it sets no more records

    # An exact model finds little until it is finished, so the other engines first get this share of its cost.
    head_start: float = 0.2
    dear_model: float = 40  # passes over all changes, at which that share doubles: dear models fail more often

    # The surrogate takes milliseconds a point, so it fades out around its reach.
    reach: float = 800  # evaluations, on a small space and a small budget
    halving_variables: float = 160  # the reach halves with so many variables, where the surrogate is slow and weak,
    halving_plateau: float = 20  # with so many if half of its results tie, since group testing then learns more,
    halving_budget: float = 3000  # and with such a budget, which shows that evaluations are cheap
    halving_budget_otherwise: float = 700  # with reals or several objectives, whose engines soon catch up
    horizon: float = 5  # a run without a budget is taken to go on for so many times its length so far
    part_of_a_batch: int = 48  # points of a wider one that it keeps, since the other engines need many rounds
    reach_a_second: float = 20  # of a time limit, at most, so that the surrogate takes about a tenth of it

    without: tuple[str, ...] = ()  # engines to leave out, by their names as methods, for an ablation

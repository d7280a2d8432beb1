"""Finds the change that is to blame for an effect, among many that were made together."""

from collections.abc import Callable, Generator

from allelo.work.work import Work


def shortest_prefix(
    length: int,
    have_effect: Callable[[list[int]], Generator[Work, None, list[bool]]],
    side_by_side: Callable[[], int] = lambda: 1,
    guess: int = 0,
) -> Generator[Work, None, int]:
    """The length of a prefix of the changes that has the effect, and has none without its last change.

    Args:
        length: The number of changes. All together have the effect.
        have_effect: Tests the prefixes of some lengths.
        side_by_side: Gives the number of prefixes that can be tested at once.
        guess: A length to test first.
    """
    too_short = 0
    enough = length
    while (gap := enough - too_short) > 1:
        parts = min(side_by_side() + 1, gap)
        cuts = [guess] if too_short < guess < enough else [too_short + gap * k // parts for k in range(1, parts)]
        for cut, has_effect in zip(cuts, (yield from have_effect(cuts)), strict=True):
            if has_effect:
                enough = cut
                break
            too_short = cut
    return enough

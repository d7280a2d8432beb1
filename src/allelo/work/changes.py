"""Other values for one variable. Along an ordered one, steps of every scale are about equally likely."""

from allelo.arrays import Ints
from allelo.kernels.jit import lean
from allelo.kernels.random import Stream, below, draw_to, uniform

MOST_TRIES = 32  # values of one variable in one pass
STRIDES = 20  # an ordered variable with more other values than this gets so many steps instead


@lean
def other_value(stream: Stream, present: int, size: int, ordered: bool) -> int:
    """Any one. At the end of an ordered variable it may be the present value."""
    if ordered and size > 2:
        return stride(stream, present, size, below(stream, STRIDES))
    return (present + 1 + below(stream, size - 1)) % size


@lean
def other_values(stream: Stream, present: int, size: int, values: Ints) -> int:
    """List them in random order, or a sample if they do not fit. This is what keeps rare values alive."""
    count = min(size - 1, len(values))
    for k in range(count):
        values[k] = (present + 1 + k) % size if count == size - 1 else other_value(stream, present, size, False)
    for k in range(count - 1):
        draw_to(stream, values[:count], k)
    return count


@lean
def takes_strides(size: int, ordered: bool) -> bool:
    return ordered and size - 1 > STRIDES


@lean
def stride(stream: Stream, present: int, size: int, k: int) -> int:
    """The k-th of the steps: down and up in turn, from 1 to the whole range."""
    length = int(size ** ((k // 2 + uniform(stream)) / (STRIDES // 2)))
    return min(max(present + (length if k % 2 else -length), 0), size - 1)

"""Keeps Ctrl-C from falling where it would lose a value, or be lost itself."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any


class Uninterrupted:
    """Within `with uninterrupted:`, Ctrl-C waits for the end of the block, unless it is pressed again."""

    def __init__(self) -> None:
        self.depth = 0
        self.pressed = False

    def __enter__(self) -> None:
        self.depth += 1

    def __exit__(self, *_: object) -> None:
        self.depth -= 1
        if self.pressed and not self.depth:
            signal.raise_signal(signal.SIGINT)

    def except_in[T](self, function: Callable[[Any], T], argument: Any) -> T:
        """Within the block, make one call that Ctrl-C may end."""
        try:
            self.__exit__()
            return function(argument)
        finally:
            self.__enter__()


@contextmanager
def deferring_interrupts() -> Iterator[Uninterrupted]:
    uninterrupted, default = Uninterrupted(), signal.default_int_handler
    in_main_thread = threading.current_thread() is threading.main_thread()
    if signal.getsignal(signal.SIGINT) is not default or not in_main_thread:  # Ctrl-C may raise nothing here
        yield uninterrupted
        return

    def press(number: int, frame: FrameType | None) -> None:
        uninterrupted.pressed = uninterrupted.depth > 0 and not uninterrupted.pressed
        if not uninterrupted.pressed:
            default(number, frame)

    signal.signal(signal.SIGINT, press)
    try:
        yield uninterrupted
    finally:
        if signal.getsignal(signal.SIGINT) is press:  # else the objective has set one of its own
            signal.signal(signal.SIGINT, default)

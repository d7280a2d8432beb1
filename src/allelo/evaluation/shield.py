"""Keeps Ctrl-C from falling between a finished call and the record of its value."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


class Shield:
    """Within `with shield:`, Ctrl-C waits for the end of the block, unless it is pressed again."""

    depth, pressed = 0, False

    def __enter__(self) -> None:
        self.depth += 1

    def __exit__(self, *_: object) -> None:
        self.depth -= 1
        if self.pressed and not self.depth:
            signal.raise_signal(signal.SIGINT)


@contextmanager
def shielding() -> Iterator[Shield]:
    shield, handler = Shield(), signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():  # Ctrl-C raises nothing here
        yield shield
        return

    def press(number: int, frame: FrameType | None) -> None:
        shield.pressed = shield.depth > 0 and not shield.pressed
        if not shield.pressed:
            handler(number, frame)

    signal.signal(signal.SIGINT, press)
    try:
        yield shield
    finally:
        if signal.getsignal(signal.SIGINT) is press:  # else the objective has set one of its own
            signal.signal(signal.SIGINT, handler)

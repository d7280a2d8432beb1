"""The interface of a piece of work. Its methods are written once and run compiled, whoever evaluates."""

from collections.abc import Generator
from typing import Any, Protocol

from numba.extending import overload

from allelo.arrays import Codes
from allelo.kernels.jit import LEAN, PART


class Work(Protocol):
    @property
    def points(self) -> Codes: ...

    def propose(self) -> int:
        """The row of `points` to evaluate next, or -1 if values must come in first."""

    def absorb(self, point: Codes, value: float) -> None:
        """Take a value. The point may differ from the proposal, where a constraint repaired it."""

    def done(self) -> bool:
        """Whether the job that yielded this should go on."""


type Job = Generator[Work]  # it resumes when its work is done, and reads the results from that work


def propose(self: Work) -> int:
    return self.propose()


def absorb(self: Work, point: Codes, value: float) -> None:
    self.absorb(point, value)


def done(self: Work) -> bool:
    return self.done()


# Numba cannot call a record's methods, so in a kernel each function above compiles to the method of its name.
def _method(name: str) -> Any:
    return lambda self, *args: getattr(self.instance_class, name)


for _function in (propose, absorb, done):
    overload(_function, jit_options=LEAN | PART, strict=False)(_method(_function.__name__))

"""One call of the objective, wherever it runs. Workers import this, so it stays light."""

import copyreg
import os
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from types import LazyImportType
from typing import Any

from allelo import checks
from allelo.executors.processes import kill_tree
from allelo.trials.measurement import Measurement, outcomes_of


def _itself[T](value: T) -> T:
    return value


# A script's objective travels with the global names that it uses, and pickle refuses those of a `lazy import`.
copyreg.pickle(LazyImportType, lambda name: (_itself, (name.resolve(),)))


class Failure(Exception):
    """A failed evaluation that needs no `catch`."""


@dataclass(frozen=True)
class Call:
    function: Callable[[Any], Any]
    catch: tuple[type[Exception], ...]
    names: list[str]  # of the outcomes that the goal needs
    bare: bool  # whether the function must return one number, as for `minimize`

    def __call__(self, x: Any) -> Measurement:
        began = time.perf_counter()
        returned, error = self.attempt(x)
        seconds = time.perf_counter() - began
        return Measurement({} if error else self.outcomes(returned), error, seconds)

    def outcomes(self, returned: Any) -> dict[str, Any]:
        return outcomes_of(checks.score(returned) if self.bare else returned, self.names)

    def attempt(self, argument: Any) -> tuple[Any, str | None]:
        """What the function returns, or else why it failed."""
        try:
            return self.function(argument), None
        except Failure as error:
            return None, reason(error)
        except self.catch as error:
            return None, reason(error)


def reason(error: BaseException) -> str:
    text = str(error) if isinstance(error, Failure) else f"{type(error).__name__}: {error}"
    return text.encode(errors="replace").decode() or "the call failed"


_installed: list[Call] = []


def install(call: Call, parent: int) -> None:
    """Set up a worker process: it gets the objective once, leaves Ctrl-C to its parent, and dies with it."""
    _installed.append(call)
    signal.signal(signal.SIGINT, lambda *_: None)
    threading.Thread(target=_die_with, args=[parent], daemon=True).start()


def call_installed(x: Any) -> Measurement:
    return _installed[0](x)


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    kill_tree(os.getpid())

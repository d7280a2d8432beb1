"""An external program as the objective. No shell is involved, so values reach it as they are."""

import hashlib
import itertools
import json
import math
import os
import re
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, ClassVar

lazy import filelock  # slow to import

from allelo.executors import output, processes
from allelo.executors.arguments import BUILT_IN, Arguments, expand, placeholders
from allelo.executors.call import Failure
from allelo.ranking.goal import VALUE
from allelo.trials.measurement import TIMED_OUT

UNITS = "allelo units"  # the key under which a call hands the units that it read to `check`
COLOURS = re.compile(r"\x1b(\[[0-9;?]*[A-Za-z]|\(B)")
OUTPUT_KEPT = 2**24  # bytes, from the end
ERRORS_KEPT = 2000

_running: set[int] = set()


@dataclass(frozen=True)
class Command:
    """Runs a program for a point, and reads its outcomes.

    Args:
        arguments: The program and its arguments, with placeholders.
        names: The names of all variables.
        folder: Where the program runs.
        outcomes: The names of the outcomes that are optimised or limited.
        patterns: A regular expression for each outcome that is not given as JSON.
        timed: The name of the outcome that is the elapsed time, if there is one.
        stdin: Whether the point is sent as JSON on standard input.
        success: The exit statuses that are no failure.
        repeats: How often the program runs for a point. Each number is the median.
        timeout: Seconds after which the program is killed and the call fails.
        workers: How many calls share this machine's cores.
        units: The unit that each outcome was first printed in.
    """

    arguments: Arguments
    names: list[str]
    folder: Path
    outcomes: Collection[str] = (VALUE,)
    patterns: Mapping[str, str] = field(default_factory=dict)
    timed: str | None = None
    stdin: bool = False
    success: Collection[int] = (0,)
    repeats: int = 1
    timeout: float | None = None
    workers: int = 1
    units: dict[str, str] = field(default_factory=dict)

    PATIENCE: ClassVar[int] = 10  # failures, with no success yet, after which a run gives up

    def __call__(self, x: dict[str, Any]) -> Any:
        runs = [self._measure(x) for _ in range(self.repeats)]
        units: dict[str, str] = {}
        for run in runs:
            _check_units(run, units)
        outcomes = {name: _median([run.get(name) for run in runs]) for name in runs[-1]}
        if any(units.values()):
            outcomes[UNITS] = units
        return outcomes[VALUE] if list(outcomes) == [VALUE] else outcomes

    def check(self, outcomes: dict[str, Any]) -> None:
        """Take the units out of a call's outcomes, and compare them with those of the calls before it.

        The process that stores the results does this, since calls on a cluster know nothing of each other.
        """
        _check_units(outcomes, self.units)

    def expand(self, x: dict[str, Any], scratch: str, slot: int = 0) -> list[str]:
        """The arguments for a point."""
        values = {"*": list(x.values()), "scratch": scratch, "slot": slot}
        values = {name: value for name, value in values.items() if name not in self.names} | x
        return list(expand(self.arguments, {*BUILT_IN, *self.names}, values))

    def _measure(self, x: dict[str, Any]) -> dict[str, Any]:
        # Files, not pipes: a grandchild that holds a pipe open would make us wait for it.
        with (
            tempfile.TemporaryDirectory(prefix="allelo-", ignore_cleanup_errors=True) as scratch,
            processes.cleaned_up_after_a_kill(scratch) as register,
            self._free_slot() as slot,
            tempfile.TemporaryFile() as stdin,
            tempfile.TemporaryFile() as stdout,
            tempfile.TemporaryFile() as stderr,
        ):
            stdin.write(json.dumps(x).encode() + b"\n" if self.stdin else b"")
            stdin.seek(0)
            try:
                seconds = self._run(self.expand(x, scratch, slot), register, stdin=stdin, stdout=stdout, stderr=stderr)
                return self._read(_tail(stdout, OUTPUT_KEPT), seconds)
            except (Failure, OSError) as error:
                raise Failure(f"{error}\n{_tail(stderr, ERRORS_KEPT) or _tail(stdout, ERRORS_KEPT)}".strip()) from None

    def _run(self, arguments: list[str], register: Callable[[int], None], **files: Any) -> float:
        """Run the program to its end, and give the seconds that it took."""
        environment = os.environ | processes.thread_limits(self.workers)
        began = time.perf_counter()
        process = subprocess.Popen(arguments, cwd=self.folder, env=environment, start_new_session=True, **files)
        _running.add(process.pid)
        alarm = threading.Timer(self.timeout or 0, processes.kill_tree, [process.pid])  # wait(timeout) blurs timings
        try:
            register(process.pid)
            if self.timeout:
                alarm.start()
            status = process.wait()
            seconds = time.perf_counter() - began
        finally:
            alarm.cancel()
            processes.kill_tree(process.pid)
            _running.discard(process.pid)
        if self.timeout and seconds >= self.timeout:
            raise Failure(f"the command {TIMED_OUT}")
        if status not in self.success:
            ending = f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"
            raise Failure(f"the command {ending}")
        return seconds

    def _read(self, printed: str, seconds: float) -> dict[str, Any]:
        """If only some outcomes are there, the run keeps those and names the missing one."""
        named = output.json_object(printed) or {}
        matches = {name: output.by_pattern(printed, pattern) for name, pattern in self.patterns.items()}
        readings = {name: reading for name, reading in matches.items() if reading}
        wanted = [name for name in self.outcomes if name != self.timed]
        if self.patterns and not readings and not named.keys() & wanted:
            raise Failure("the command printed nothing that matches the pattern")
        if named and wanted == [VALUE] and not self.patterns:
            named = _with_value(named)
        if wanted and not named and not readings:
            if len(wanted) > 1:
                example = json.dumps(dict.fromkeys(wanted, 1.5))
                raise Failure(
                    f"the command's last line is no JSON object such as {example}; print one, or give patterns"
                )
            readings[wanted[0]] = output.last_number(printed, None if wanted == [VALUE] else wanted[0])
        if self.timed:
            readings[self.timed] = output.Reading(seconds, "")
        named |= {name: math.nan for name in wanted if named.get(name, 0) is None}  # JSON has no NaN
        units = {name: reading.unit for name, reading in readings.items()}
        return named | {name: reading.value for name, reading in readings.items()} | {UNITS: units}

    @contextmanager
    def _free_slot(self) -> Iterator[int]:
        """The lowest number that no other call of this command holds, in any process of this machine."""
        with ExitStack() as held:
            yield self._take_slot(held) if "slot" in placeholders(self.arguments) else 0

    def _take_slot(self, held: ExitStack) -> int:
        owner = hashlib.sha256(repr((Path.home(), self.folder, self.arguments)).encode()).hexdigest()[:16]
        stem = Path(tempfile.gettempdir(), f"allelo-slot-{owner}")
        slots = itertools.count()
        with filelock.FileLock(f"{stem}.lock"):  # one search at a time, or it could pass a slot that comes free
            while True:
                slot = next(slots)
                with suppress(filelock.Timeout):
                    held.enter_context(filelock.FileLock(f"{stem}-{slot}.lock", blocking=False))
                    return slot


@contextmanager
def threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """An executor for commands, which kills those that are running when it is left."""
    executor = ThreadPoolExecutor(count)
    try:
        yield executor
    finally:
        closing = threading.Thread(target=executor.shutdown, kwargs={"cancel_futures": True})
        closing.start()
        while closing.is_alive():  # a command may just be starting
            for pid in list(_running):
                processes.kill_tree(pid)
            closing.join(0.05)


def _check_units(outcomes: dict[str, Any], first: dict[str, str]) -> None:
    units = outcomes.pop(UNITS, {})
    for name, value in outcomes.items():
        unit = units.get(name, "")
        if _is_number(value) and math.isfinite(value) and first.setdefault(name, unit) != unit:
            now, before = (repr(each) if each else "no unit" for each in (unit, first[name]))
            raise ValueError(  # no Failure: the point is not to blame, and may well be the best
                f"the unit changed: the command printed the {name} {value:g} with {now}, and earlier ones with "
                f"{before}. Make it always print {before} and run again, or start a new journal"
            )


def _with_value(named: dict[str, Any]) -> dict[str, Any]:
    """A JSON object for a study that names no outcome: it must be clear which number is the score."""
    numbers = [name for name, value in named.items() if _is_number(value)]
    if VALUE in named:
        return named
    if len(numbers) == 1:
        return {VALUE: named[numbers[0]]}
    raise Failure(f'the command printed {", ".join(named)}; name the score in the study, as in minimize = "name"')


def _median(values: list[Any]) -> Any:
    if not all(map(_is_number, values)):
        return next(value for value in [*values, None] if not _is_number(value))
    return math.nan if any(map(math.isnan, values)) else statistics.median(values)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _tail(file: IO[bytes], length: int) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - length, 0))
    text = file.read(length).decode(errors="replace")
    return COLOURS.sub("", re.sub(r"\r\n?", "\n", text))

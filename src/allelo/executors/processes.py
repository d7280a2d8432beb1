"""Child processes: sharing the cores among them, and ending them.

Run as a script, this file is the cleanup process. It outlives a killed run, ends the commands that the run left, and
deletes their folders.
"""

import atexit
import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial

import psutil
lazy import loky

THREAD_VARIABLES = [
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
]

_lock = threading.Lock()


def thread_limits(workers: int) -> dict[str, str]:
    """Environment variables that give each worker its share of the cores, unless the user has set a limit."""
    if workers == 1 or "OMP_NUM_THREADS" in os.environ:  # the other libraries follow this one
        return {}
    share = max(loky.cpu_count() // workers, 1)  # loky knows of affinity and of a container's quota
    return {name: os.environ.get(name, str(share)) for name in THREAD_VARIABLES}


def kill_tree(pid: int) -> None:
    """Kill a process and all that it started. If that includes the caller, it goes last."""
    victims = {pid, *_session(pid)}
    with suppress(psutil.NoSuchProcess):
        victims.update(child.pid for child in psutil.Process(pid).children(recursive=True))
    for victim in sorted(victims, key=lambda victim: (victim == os.getpid(), victim != pid)):
        with suppress(psutil.Error):
            psutil.Process(victim).kill()


def _session(leader: int) -> Iterator[int]:
    """Orphans have left the tree of processes, but not the session. Windows has no sessions."""
    for pid in psutil.pids() if hasattr(os, "getsid") else ():
        with suppress(OSError):
            if os.getsid(pid) == leader:
                yield pid


@contextmanager
def cleaned_up_after_a_kill(folder: str) -> Iterator[Callable[[int], None]]:
    """Register a folder with the cleanup process. The function that it gives registers the command that works there."""
    _register(folder)
    try:
        yield partial(_register, folder)
    finally:
        _register(folder, done=True)


def _register(folder: str, pid: int | None = None, done: bool = False) -> None:
    with _lock, suppress(BrokenPipeError):
        os.write(_pipe_to_cleanup(), json.dumps([folder, pid, done]).encode() + b"\n")


@cache
def _pipe_to_cleanup() -> int:
    cleanup = subprocess.Popen([sys.executable, "-P", __file__], stdin=subprocess.PIPE, start_new_session=True)
    atexit.register(cleanup.communicate)
    assert cleanup.stdin
    return cleanup.stdin.fileno()


def _clean_up() -> None:
    commands: dict[str, int | None] = {}
    for folder, pid, done in map(json.loads, sys.stdin):  # the pipe closes when the run ends, however that comes
        commands[folder] = pid
        if done:
            del commands[folder]
    for folder, pid in commands.items():
        if pid:
            kill_tree(pid)
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _clean_up()

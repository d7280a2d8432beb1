"""A small process that outlives a killed run, to end the commands that it left and delete their folders."""

import atexit
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache

_lock = threading.Lock()


def report(folder: str, group: int | None) -> None:
    """Name the process group that works in a folder, or None once it has ended."""
    with _lock, suppress(BrokenPipeError):
        os.write(_pipe(), json.dumps([folder, group]).encode() + b"\n")


@cache
def _pipe() -> int:
    warden = subprocess.Popen([sys.executable, "-I", "-S", __file__], stdin=subprocess.PIPE, start_new_session=True)
    atexit.register(warden.communicate)
    assert warden.stdin
    return warden.stdin.fileno()


def _watch() -> None:
    groups: dict[str, int] = {}
    for folder, group in map(json.loads, sys.stdin):  # it ends when the run does, however that comes
        groups[folder] = group
        if group is None:
            del groups[folder]
    for folder, group in groups.items():
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _watch()

"""Spreads the lab's tasks over workers, and keeps their tables on disk."""

from collections.abc import Callable, Generator, Mapping
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import loky
import numpy as np
import pandas as pd

from allelo import checks
from allelo.executors.processes import thread_limits

type Task = Callable[[], pd.DataFrame]
type Workers = int | Executor | None  # a number of processes, or any executor


def spawn(seed: int, count: int) -> list[int]:
    """Independent seeds. A larger count gives the same ones and more."""
    children = np.random.SeedSequence(checks.whole("seed", seed, least=0)).spawn(count)
    return [int(child.generate_state(1, np.uint64)[0] >> np.uint64(1)) for child in children]


def completed[Key](tasks: Mapping[Key, Task], workers: Workers) -> Generator[tuple[Key, pd.DataFrame]]:
    """Each task's key and table, as soon as it is done. After an error or Ctrl-C, the other tasks are given up."""
    if workers is None or workers == 1:
        for key, task in tasks.items():
            yield key, task()
        return
    with ExitStack() as cleanup:
        executor: Any = workers
        if not hasattr(workers, "submit"):
            count = checks.whole("workers, if not an executor,", workers)
            executor = loky.get_reusable_executor(count, env=thread_limits(count))
            cleanup.push(lambda failure, *_: failure and executor.shutdown(kill_workers=True))
        done: SimpleQueue[tuple[Key, Any]] = SimpleQueue()
        for key, task in tasks.items():
            future = executor.submit(task)
            future.add_done_callback(lambda future, key=key: done.put((key, future)))
            if executor is workers:
                cleanup.callback(future.cancel)
        for _ in tasks:
            key, future = done.get()
            yield key, future.result()


def tabulate(
    measure: Callable[[int], pd.DataFrame], count: int, seed: int, workers: Workers, name: str = "run"
) -> pd.DataFrame:
    """Call `measure` with each of some spawned seeds, and stack its tables."""
    seeds = spawn(seed, checks.whole(f"{name}s", count))
    tables = dict(completed({k: partial(measure, seed) for k, seed in enumerate(seeds)}, workers))
    return pd.concat(tables, keys=range(count), names=[name]).reset_index(level=0).reset_index(drop=True)


def is_saved(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0  # a power cut can leave an empty file


def save_missing(tasks: Mapping[Path, Task], workers: Workers) -> Generator[Path]:
    """Run each task whose file is missing, and write its table there. Yields each file when it is whole."""
    missing = {path: task for path, task in tasks.items() if not is_saved(path)}
    for folder in {path.parent for path in missing}:
        folder.mkdir(parents=True, exist_ok=True)
    with closing(completed(missing, workers)) as tables:
        for path, table in tables:
            table.to_csv(path.with_suffix(".part"), index=False)
            path.with_suffix(".part").replace(path)
            yield path

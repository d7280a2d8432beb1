"""Evaluation on a Dask cluster, which may grow and shrink."""

import sys
import time
import uuid
from concurrent.futures import Future, wait
from contextvars import copy_context
from functools import partial
from typing import Any

from distributed import KilledWorker, get_worker, secede
from distributed.threadpoolexecutor import ThreadPoolExecutor

from allelo.executors.call import Call
from allelo.executors.pools import OnExecutor, Results
from allelo.space import Point, Space
from allelo.trials.measurement import Measurement

RECOUNT = 0.5  # seconds between looks at the size of the cluster


class OnDask(OnExecutor):
    fatal = (KilledWorker,)

    def __init__(self, client: Any, call: Call, space: Space, slots: int | None, timeout: float | None) -> None:
        super().__init__(client.get_executor(pure=False), call, space, slots or 1, timeout)
        self.client = client
        self.is_elastic = slots is None
        self._shared = client.submit(lambda: call, pure=False)  # sent once, and made again if its worker dies
        self._topic = f"allelo-{uuid.uuid4()}"
        self._overdue: set[int] = set()  # trial numbers, as the workers report them
        self._threads: int | None = None
        self._counted_at = 0.0
        if timeout:
            client.subscribe_topic(self._topic, lambda event: self._overdue.add(event[1]))
        self._count()

    def collect(self) -> Results:
        if time.monotonic() - self._counted_at > RECOUNT:
            self._count()
        return super().collect()

    def close(self) -> None:
        super().close()
        if self.timeout:
            self.client.unsubscribe_topic(self._topic)

    def submit(self, number: int, x: Point) -> Future[Measurement]:
        task = partial(_call_with_alarm, number=number, timeout=self.timeout, topic=self._topic)
        future: Future[Measurement] = self.executor.submit(task, self._shared, _Opaque(x))
        return future

    def has_room(self) -> bool:
        return True

    def is_overdue(self, future: Future[Measurement], timeout: float) -> bool:
        return self.running[future] in self._overdue

    def _count(self) -> None:
        threads = sum(self.client.nthreads().values())
        if not threads and self._threads != 0:
            print("allelo: waiting for the Dask cluster to get a worker", file=sys.stderr, flush=True)
        if self.is_elastic:
            self.slots = max(threads, 1)
        self._threads = threads
        self._counted_at = time.monotonic()


class _Opaque:
    """Keeps Dask from reading a point's tuples as tasks."""

    def __init__(self, x: Point) -> None:
        self.x = x


def _call_with_alarm(call: Call, point: _Opaque, number: int, timeout: float | None, topic: str) -> Measurement:
    """The clock runs on the worker, so time in a queue never counts, and it stops if the worker is lost."""
    if timeout is None:
        return call(point.x)
    thread = ThreadPoolExecutor(1)  # Dask's own, whose threads do not keep a worker from closing
    running: Future[Measurement] = thread.submit(copy_context().run, call, point.x)
    thread.shutdown(wait=False)
    if not wait([running], timeout).done:
        get_worker().log_event(topic, number)
        secede()  # or the calls that Dask has queued on this worker could wait behind this one for ever
    return running.result()

"""Places to evaluate: this process, or a user's executor."""

import queue
import time
from abc import ABC, abstractmethod
from collections import deque
from concurrent.futures import Future
from typing import Any

import numpy as np

from allelo.arrays import Codes
from allelo.executors.call import Call, reason
from allelo.executors.objective import Objective
from allelo.space import Point, Space
from allelo.trials.measurement import TIMED_OUT, Measurement

POLL = 0.05  # seconds

type Results = dict[int, Measurement]  # by trial number


class Pool(ABC):
    slots = 1  # calls that it can run at a time
    is_elastic = False  # whether it gets more slots when it has more to do

    @abstractmethod
    def start(self, number: int, point: Codes) -> None: ...

    @abstractmethod
    def collect(self) -> Results:
        """Some finished calls, or none after a short wait."""

    @abstractmethod
    def uncollected(self) -> Results:
        """The calls that have finished, with no wait and no error."""

    @abstractmethod
    def close(self) -> None:
        """Stop what is still running, as far as that can be done."""


class Here(Pool):
    def __init__(self, objective: Objective, vectorized: bool) -> None:
        self.objective, self.vectorized = objective, vectorized
        self.queue: deque[tuple[int, Codes]] = deque()

    def start(self, number: int, point: Codes) -> None:
        self.queue.append((number, point))

    def collect(self) -> Results:
        if not self.vectorized:
            number, point = self.queue.popleft()
            return {number: self.objective.call(self.objective.space.decode(point))}
        numbers, points = zip(*self.queue, strict=True)
        self.queue.clear()
        return dict(zip(numbers, self.objective.measurements(np.array(points)), strict=True))

    def uncollected(self) -> Results:
        return {}

    def close(self) -> None:
        self.queue.clear()


class OnExecutor(Pool):
    """A call on an executor cannot be killed, so past `timeout` it is only given up on."""

    fatal: tuple[type[Exception], ...] = ()  # errors of the executor that fail only their point

    def __init__(self, executor: Any, call: Call, space: Space, slots: int, timeout: float | None) -> None:
        self.executor, self.call, self.space, self.slots, self.timeout = executor, call, space, slots, timeout
        self.queue: deque[tuple[int, Codes]] = deque()
        self.running: dict[Future[Measurement], int] = {}
        self.hung: set[Future[Measurement]] = set()
        self._began: dict[Future[Measurement], float] = {}
        self._finished: queue.Queue[Future[Measurement]] = queue.Queue()  # a SimpleQueue can outwait its timeout

    def start(self, number: int, point: Codes) -> None:
        self.queue.append((number, point))
        self._feed()

    def collect(self) -> Results:
        self._feed()
        try:
            future = self._finished.get(timeout=POLL)
        except queue.Empty:
            return self._give_up()
        self.hung.discard(future)
        self._began.pop(future, None)
        if (number := self.running.pop(future, None)) is None:
            return {}
        try:
            return {number: future.result()} | self._give_up()
        except self.fatal as error:
            return {number: Measurement({}, reason(error))}

    def uncollected(self) -> Results:
        ended = (future for future in self.running if future.done() and not future.cancelled())
        return {self.running[future]: future.result() for future in ended if future.exception() is None}

    def close(self) -> None:
        for future in self.running:
            future.cancel()

    def submit(self, number: int, x: Point) -> Future[Measurement]:
        future: Future[Measurement] = self.executor.submit(self.call, x)
        return future

    def has_room(self) -> bool:
        """With a timeout, a call is handed over only when a slot is free: a process pool calls a queued one running."""
        return self.timeout is None or len(self.running) + len(self.hung) < self.slots

    def is_overdue(self, future: Future[Measurement], timeout: float) -> bool:
        """Only running time counts."""
        now = time.monotonic()
        return future.running() and now - self._began.setdefault(future, now) > timeout

    def _feed(self) -> None:
        if len(self.hung) >= self.slots and self._finished.empty():
            raise TimeoutError("every slot of the executor holds a call past its timeout; workers= can kill such calls")
        while self.queue and self.has_room():
            number, point = self.queue.popleft()
            future = self.submit(number, self.space.decode(point))
            self.running[future] = number
            future.add_done_callback(self._finished.put)

    def _give_up(self) -> Results:
        late = [future for future in self.running if self.timeout and self.is_overdue(future, self.timeout)]
        self.hung.update(late)
        return {self.running.pop(future): timed_out(self.timeout) for future in late}


def timed_out(seconds: float | None) -> Measurement:
    return Measurement({}, f"the call {TIMED_OUT}", seconds)

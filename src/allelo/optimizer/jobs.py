"""Runs as many of a method's jobs side by side as the evaluator has room for."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from allelo.arrays import Codes, Floats, Ints
from allelo.methods.account import Account
from allelo.methods.method import Context, Method
from allelo.methods.parts import sampler
from allelo.optimizer import loops
from allelo.trials.archive import Archive
from allelo.trials.log import Log
from allelo.work.batch import Batch
from allelo.work.work import Job, Work


class RunningJob:
    def __init__(self, job: Job, account: Account) -> None:
        if not isinstance(job, Iterator):
            raise TypeError("a method's jobs() must yield generators, and only those may `yield from evaluate(...)`")
        self.job = job
        self.account = account
        self.work: Work | None = next(job, None)  # None once the job has ended
        self.queued = False
        self.resume()

    def resume(self) -> None:
        while self.work is not None and self.work.done():
            self.work = next(self.job, None)


class Jobs:
    def __init__(self, method: Method, context: Context, log: Log) -> None:
        self.context, self.log = context, log
        self.generational = method.generational
        self.on_iteration: Callable[[], object] | None = None
        self.ready: deque[RunningJob] = deque()  # those that may have a point to propose
        self._upcoming = method.jobs(context)
        self._newest: RunningJob | None = None
        self._iteration = 0

    def current(self) -> RunningJob | None:
        """The job whose turn it is: a new one if all others wait, and None if the method has no more."""
        while not self.ready:
            if (job := next(self._upcoming, None)) is None:
                return None
            self._newest = RunningJob(job, self.context.account)
            self._enqueue(self._newest)
        return self.ready[0]

    def propose(self, most: int, may_start: bool, overdraw: bool, cache: bool) -> tuple[RunningJob, Codes] | None:
        """Up to `most` points from one job. As allowed, it starts a new job, or else draws past the generation.

        With `cache`, compiled work gets the values of known points at once: a settled search proposes little else.
        A generational method does not, since a generation could then end without its callback.
        """
        context = self.context
        while (self.ready or may_start) and (job := self.current()):
            assert job.work is not None
            answers_known = cache and not self.generational and not self._runs_uncompiled(job)
            points = _take(job.work, most, self.log.archive, answers_known)
            if not len(points) and job.work.done():  # it found nothing more to try
                self.advance(job)
                continue
            if len(points) < most:
                self.ready.popleft().queued = False
            if len(points):
                return job, np.asarray(points, context.space.dtype, "C")
        if overdraw and self._newest:
            return self._newest, sampler(context.model or context.uniform, context.sizes)(context.rng, most)
        return None

    def absorb(self, job: RunningJob, points: Codes, values: Floats) -> None:
        while job.work is not None and len(values):
            count = _give(job.work, points, values, self.context.iterations)
            self.advance(job)
            points, values = points[count:], values[count:]

    def untouched_batch(self) -> Batch | None:
        """The work of the current job, if it is a batch of which no point is out or told."""
        job = self.current()
        work = job and self._direct_work(job)
        return work if isinstance(work, Batch) and not any(work.tally.tolist()) else None

    def run_compiled(self, callee: loops.Callee, rules: loops.Rules) -> bool:
        """Evaluate the current job in compiled loops. Gives False if its work cannot run there."""
        log, job = self.log, self.current()
        if job is None or job.work is None or self._runs_uncompiled(job) or self._direct_work(job) is None:
            return False
        is_watched = self.on_iteration is not None
        goes_on = True
        while goes_on and (work := self._direct_work(job)) is not None:
            before = log.calls
            try:
                log.calls, log.best, goes_on = loops.run_work(
                    work, log.archive, callee, rules, self.context.iterations, is_watched
                )
            except BaseException:
                log.calls, log.best = int(log.tally["calls"]), float(log.tally["best"])
                raise
            if not self.generational:
                job.account.charge(log.newest_values(log.calls - before))
            self.advance(job)
            goes_on = goes_on and not is_watched  # a job's next work may take only microseconds
        return True

    def _direct_work(self, job: RunningJob) -> Work | None:
        """A job's work, if its rows have the type of the log's, and so can be evaluated with no copy."""
        return job.work if job.work is not None and job.work.points.dtype == self.log.space.dtype else None

    def _runs_uncompiled(self, job: RunningJob) -> bool:
        """A short run stays in plain Python until its method first needs a kernel."""
        if self.log.interpreted and not isinstance(job.work, Batch):
            self.log.switch_to_kernels()
        return self.log.interpreted

    @property
    def has_hints(self) -> bool:
        return self.generational and bool(self.context.hints)

    def take_hints(self) -> None:
        """To a generational method, a result that it did not ask for is one more member of its generation."""
        if self.has_hints and (job := self._newest or self.current()):
            points, values = zip(*self.context.hints, strict=True)
            self.context.hints.clear()
            self.absorb(job, np.array(points), np.array(values))

    def advance(self, job: RunningJob) -> None:
        """Resume a job if its work is done."""
        job.resume()
        if job.work is None and job.queued:
            self.ready.remove(job)
        self._enqueue(job)
        if self.context.iterations[0] != self._iteration:
            self._iteration = int(self.context.iterations[0])
            if self.on_iteration:
                self.on_iteration()

    def _enqueue(self, job: RunningJob) -> None:
        if job.work is not None and not job.queued:
            job.queued = True
            self.ready.append(job)


def _take(work: Work, most: int, archive: Archive, cache: bool) -> Codes:
    if isinstance(work, Batch):
        return work.propose_many(most)
    points = np.empty_like(work.points[:most])
    return points[: loops.propose_rows(work, points, archive, cache)]


def _give(work: Work, points: Codes, values: Floats, iterations: Ints) -> int:
    if isinstance(work, Batch):
        return work.absorb_many(points, values)
    return loops.absorb_rows(work, points.astype(work.points.dtype, copy=False), values, iterations)

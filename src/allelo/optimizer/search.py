"""Ask and tell for one method, over rows of numbers. It owns the budget, the cache and the constraints."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from allelo.arrays import Codes, Floats
from allelo.methods.method import Context
from allelo.optimizer import loops
from allelo.optimizer.jobs import Jobs, RunningJob
from allelo.optimizer.new_points import NewPoints
from allelo.optimizer.outage import OutageWatch
from allelo.optimizer.repeats import Repeats, Request
from allelo.optimizer.settings import Options, Settings
from allelo.ranking.goal import VALUE, Goal
from allelo.space import Space
from allelo.trials.log import CHECK, Log, failed
from allelo.trials.measurement import Measurement
from allelo.work.batch import Batch

RETRY = 20  # after a stall, the proposals that the method gets before the run again finds a point itself
RETRIES = 2  # of each failed point, when no new one is left
FAILURE = np.array([math.nan])
STREAKS = {True: 4, False: 20}  # failures in a row before a look for an outage, by whether repeats are welcome


class Handout(NamedTuple):
    """Points to evaluate, and where their values go."""

    points: Codes
    genes: Codes  # the same as the method sees them, with values for variables that do not exist
    job: RunningJob | None = None
    repeat: Request | None = None
    is_probe: bool = False  # for an outage

    @property
    def purpose(self) -> str | None:
        return CHECK if self.is_probe else self.repeat and self.repeat.purpose

    def rows(self) -> list[Handout]:
        """One a point, to be told in any order. They are copies, since a whole handout may be its work's own rows."""
        points, genes = self.points.copy(), self.genes.copy()
        if len(points) == 1:
            return [Handout(points, genes, *self[2:])]
        return [Handout(points[k : k + 1], genes[k : k + 1], *self[2:]) for k in range(len(points))]


class Search:
    """`salt` varies the random numbers, for a method that starts again from stored results."""

    def __init__(self, space: Space, goal: Goal, settings: Settings, options: Options, salt: int = 0) -> None:
        self.space, self.goal, self.settings = space, goal, settings
        method, noisy = settings.method, settings.noisy
        self._cache = not method.generational if settings.cache is None else bool(settings.cache)
        checks = settings.looks_for_noise

        self.log = Log(space, goal, self._cache)
        self.log.noisy = bool(noisy)
        self.log.watches_noise &= checks
        if method.generational:
            self.log.switch_to_kernels()
        rng = np.random.default_rng([settings.seed or 0, salt, 2])  # not the stream of a user's own default_rng(seed)
        self.context = Context(self.log, rng)
        self.context.noisy = bool(noisy) and settings.repeats
        self.repeats = Repeats(self.context, self.log, checks and settings.repeats)
        watches = settings.repeats and (settings.fallible or not method.generational)
        self.outage = OutageWatch(self.log, STREAKS[checks] if watches else math.inf)
        self.new_points = NewPoints(self.context)
        self._intervenes = self._cache or space.has_rules or self.repeats.enabled or watches or not method.generational

        self.halted: str | None = None  # a stop reason from outside
        self.out = 0  # points asked for and not yet told
        self._queue: deque[Codes] = deque()  # start points and retries
        self._followers: dict[bytes, list[tuple[RunningJob, Codes]]] = {}  # jobs that wait for a point that is out
        self._spent = False  # no new point is left
        self._retries = RETRIES if settings.repeats and self._cache else 0
        self.options = options
        self.configure(options)
        self.jobs = Jobs(method, self.context, self.log)

    def configure(self, options: Options) -> None:
        if options.budget != self.options.budget:
            asked = self.log.calls + self.out
            self.repeats.extend(asked, (options.budget or math.inf) - asked)
        self.options = options
        self.context.budget = options.budget
        self.context.time_limit = options.time_limit or math.inf
        self.context.width = options.width
        self.context.generation = options.generation
        self.repeats.target = math.nan if options.target is None else self.goal.sign() * options.target

    @property
    def cache(self) -> bool:
        return self._cache and not self.context.noisy

    @property
    def room(self) -> float:
        """The calls of the budget that are neither made nor out."""
        return (self.options.budget or math.inf) - self.log.calls - self.out

    @property
    def stop_reason(self) -> str | None:
        return self.ending or self.halted

    @property
    def ending(self) -> str | None:
        """A stop reason that follows from the results. Only these cut an `ask` short, as a replay will too."""
        if self.repeats.reached_target:
            return "target"
        out_of_calls = self.room + self.out <= 0
        if self.outage.confirmed(out_of_calls):
            return "outage"
        if out_of_calls:
            return "budget"
        if self._spent and not (self.out or self._queue or self._calls_until_repeat() <= 0 or self.outage.due):
            return "exhausted" if self.new_points.can_list else "stalled"
        return None

    def ask(self, count: int, spare: int = 0, overdraw: bool = True) -> list[Handout]:
        """`count` points if the budget and the space allow, and up to `spare` more if they are ready anyway.

        Without `overdraw`, a generational method hands out nothing past the end of its generation.
        """
        handouts: list[Handout] = []
        most = int(min(count + spare, self.room))
        while most > 0 and (count > 0 or self.jobs.ready) and not self.ending:
            if (handout := self._own_point()) is None:
                if self._spent or self.halted == "time":
                    break
                wanted = int(min(most, self._calls_until_repeat()))
                if (proposal := self.jobs.propose(wanted, count > 0, overdraw and count > 0, self.cache)) is None:
                    break
                handout = self._filter(*proposal)
            if size := len(handout.points):
                handouts.append(handout)
                self.out += size
                most -= size
                count -= size
        return handouts

    def tell(self, row: Handout, measurement: Measurement) -> None:
        if row.job and not self.goal.named and (value := measurement.outcomes.get(VALUE)) and math.isfinite(value):
            self.tell_values(row, np.array([float(value)]))
            return
        point = row.points[0]
        is_own = row.job is None and row.purpose is None
        if is_own and not self.space.allows_one(point):
            self.log.leave_out(called=True)
            self.log.out.pop(point.tobytes(), None)
            self.out -= 1
            return
        if is_own:
            scores = self.log.learn(point, measurement, called=True)
        else:
            scores = self.log.add(point, measurement, purpose=row.purpose)
        self.out -= 1
        if row.is_probe:
            self.outage.absorb(failed(scores))
        elif row.repeat:
            self.repeats.absorb(row.repeat, scores, self.log.calls + self.out)
        else:
            self._deliver(row, np.array([self.log.newest_value]))
        self._take_stock()

    def tell_values(self, handout: Handout, values: Floats) -> None:
        """For an objective that returns bare numbers. A job's points go in all at once, which is much quicker."""
        if handout.job is None or (self.log.out and len(values) > 1):
            for row, value in zip(handout.rows(), values.tolist(), strict=True):
                self.tell(row, Measurement({self.goal.objectives[0]: value}))
            return
        gains = self._log_values(handout.points, values)
        self.out -= len(values)
        self._deliver(handout, gains)
        self._take_stock()

    def learn(self, point: Codes, measurement: Measurement, called: bool = False, purpose: str | None = None) -> None:
        """Take a result that was not asked for."""
        if not self.space.allows_one(point):
            self.log.leave_out(called)
            return
        self.log.learn(point, measurement, called, purpose)
        self.context.hints.append((point, self.log.newest_value))
        self._take_stock()

    def start_from(self, point: Codes, again: bool) -> None:
        """Evaluate a point before the method's. `again` says whether to do so if it has failed before."""
        self.context.start = point if self.context.start is None else self.context.start
        if again or self.log.is_new(point[None])[0]:
            self.retry(point)

    def retry(self, point: Codes) -> None:
        """Evaluate a point next, unless it has succeeded by then."""
        if self.space.allows_one(point):
            self._queue.append(point)

    def adopt(self, point: Codes) -> Handout:
        """Count a point as asked for, though the method did not choose it."""
        self.out += 1
        return self._reserved(point)

    def reserve(self, point: Codes) -> None:
        """Keep the method off a point that is being evaluated."""
        self.log.out[point.tobytes()] = point

    def stop_waiting(self, row: Handout) -> Handout:
        """Let the jobs that wait for a point go on as if it had failed. Its value is still welcome, as a hint."""
        if row.is_probe:
            self.outage.probing -= 1
        if row.job is None or self.jobs.generational:
            return row
        for job, genes in [(row.job, row.genes), *self._followers.pop(row.points.tobytes(), [])]:
            self.jobs.absorb(job, genes, FAILURE)
        return row._replace(job=None)

    def whole_generation(self, least: int, most: int) -> Batch | None:
        """The next generation, if `ask` would give just that. With `tell_generation`, it is the quick way."""
        if self._intervenes or self._queue or self.context.hints or not (batch := self.jobs.untouched_batch()):
            return None
        return batch if least <= len(batch.values) <= min(most, self.room) else None

    def tell_generation(self, batch: Batch, values: Floats) -> None:
        batch.absorb_values(self._log_values(batch.points, values))
        self.jobs.advance(self.jobs.ready[0])

    def run_compiled(self, callee: loops.Callee, calls: int) -> bool:
        """Do in compiled loops what `ask(1)` and `tell` would do. Gives False if the next step needs those."""
        log, repeats = self.log, self.repeats
        calls = int(min(calls, self._calls_until_repeat(), self.room))
        has_own_point = self._queue or self.jobs.has_hints or self.outage.due or log.tally["idle"] >= loops.PATIENCE
        if calls <= 0 or has_own_point:
            return False
        target = math.nan if self.context.noisy else max(repeats.target, math.nextafter(repeats.checked, math.inf))
        sign = 1.0 if self.goal.named else self.goal.sign()  # the value of named outcomes is a gain already
        rules = loops.Rules(sign, self.cache, log.calls + calls, target, float(self.outage.patience))
        return self.jobs.run_compiled(callee, rules)

    def _calls_until_repeat(self) -> float:
        ending = self._spent or self.options.closing or self.log.best >= self.repeats.target
        return self.repeats.calls_until_due(self.log.calls + self.out, ending)

    def _own_point(self) -> Handout | None:
        """A point that does not come from the method: a probe, a start point, a repeat, or a way out of a stall."""
        if self.outage.due:
            point = self.outage.probe()
            return Handout(point[None], point[None], is_probe=True)
        while self._queue:
            point = self._queue.popleft()
            row = self.log.find(point[None])[0]
            if point.tobytes() not in self.log.out and (row < 0 or math.isnan(self.log.archive.values[row])):
                return self._reserved(point)
        if self._calls_until_repeat() <= 0 and (request := self.repeats.request(self.log.calls + self.out)):
            return Handout(request.point[None], request.point[None], repeat=request)
        self.jobs.take_hints()
        if self.log.tally["idle"] < loops.PATIENCE or self._spent:
            return None
        self.log.tally["idle"] -= RETRY
        if (found := self.new_points.find(must_be_new=self.cache)) is not None:
            return self._reserved(found)
        if self.new_points.is_late():
            self.halted = "time"
            return None
        self._spent = True
        self._take_stock()
        return self._own_point()  # a retry, or the last check for noise

    def _reserved(self, point: Codes) -> Handout:
        self.reserve(point)
        return Handout(point[None], point[None])

    def _filter(self, job: RunningJob, genes: Codes) -> Handout:
        """Answer at no cost for points that are forbidden, in the cache or already out, and keep the others."""
        space, log = self.space, self.log
        if not (self.cache or space.has_rules):
            return Handout(genes, genes, job)
        genes = genes.copy()
        if job.account.repairs:
            space.repair(self.context.rng, genes)
        points = space.canonical(genes)
        allowed = space.allows(points).tolist() if space.has_rules else [True] * len(points)
        places = log.find(points).tolist() if self.cache else [-1] * len(points)
        needed, idle = [], int(log.tally["idle"])
        for row, place in enumerate(places):
            log.tally["idle"] = idle = idle + 1
            if not allowed[row] or place >= 0:
                self.jobs.absorb(
                    job, genes[row : row + 1], log.archive.values[place : place + 1] if allowed[row] else FAILURE
                )
            elif self.cache and (key := points[row].tobytes()) in log.out:
                self._followers.setdefault(key, []).append((job, genes[row : row + 1]))
            else:
                needed.append(row)
                log.tally["idle"] = idle = 0
                if self.cache:
                    self.reserve(points[row])
        if len(needed) < len(points):
            points, genes = points[needed], genes[needed]
        return Handout(points, genes, job)

    def _log_values(self, points: Codes, values: Floats) -> Floats:
        """Keep the bare values of some points, and give them as gains."""
        gains = values if self.goal.maximize else -values
        self.log.add_values(points, gains)
        return gains

    def _deliver(self, handout: Handout, values: Floats) -> None:
        """Give values to the job that asked for them, and to those that wait for the same point."""
        key = handout.points.tobytes() if self.log.out else b""
        self.log.out.pop(key, None)
        if handout.job is None:
            self.context.hints.append((handout.genes[0], float(values[0])))
        else:
            handout.job.account.charge(values)
            self.jobs.absorb(handout.job, handout.genes, values)
        for job, genes in self._followers.pop(key, ()):
            self.jobs.absorb(job, genes, values)

    def _take_stock(self) -> None:
        """Noise makes old points worth trying again. And where no new point is left, failed ones get another chance."""
        if self.log.noisy and self.repeats.enabled:
            self.context.noisy = True
            self._spent = self._spent and not self.log.stored
        if self._spent and self._retries and not (self.out or self._queue):
            self._retries -= 1
            for point in self.log.failed_points():
                self.retry(point)

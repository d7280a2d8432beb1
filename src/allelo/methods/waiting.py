"""For an engine whose next step depends on whether its jobs have ended."""

from collections.abc import Iterable, Iterator

from allelo.methods.method import Context
from allelo.work.work import Job


class Running:
    """Counts the jobs that are under way."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.count = 0

    def counted(self, job: Job) -> Job:
        self.count += 1
        yield from job
        self.count -= 1

    def wait(self, rounds: int) -> Iterator[None]:
        """None, for as long as any job is running.

        A result may never come, so it waits for at most so many `rounds`, in each of which every slot gives a result.
        """
        deadline = self.context.stored + rounds * self.context.width
        while self.count and self.context.stored < deadline:
            yield None


def to_their_end(context: Context, jobs: Iterable[Job], rounds: int) -> Iterator[Job | None]:
    """The jobs, and then a wait for them of at most so many rounds."""
    running = Running(context)
    yield from map(running.counted, jobs)
    yield from running.wait(rounds)

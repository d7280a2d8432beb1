"""What a result says in words."""

from allelo.optimizer.answer import unconfirmed
lazy from allelo.optimizer.result import Progress, Result
lazy from allelo.trials.log import Log

ENDINGS = {
    None: "The run is not over.",
    "budget": "The budget is spent.",
    "target": "The target was reached.",
    "time": "The time limit was reached.",
    "exhausted": "Every allowed point has been evaluated.",
    "stalled": "No new point that satisfies the constraints could be found, though some may exist. "
    "Give an allowed point as start, or state the constraint as a Sum, which is met by repair.",
    "outage": "The run stopped at an outage: points that had worked now fail. "
    "Mend the cause and run again; with a journal, the failed calls are given back.",
    "callback": "The callback asked to stop.",
    "interrupted": "The run was interrupted.",
}


def sentences(result: Result, log: Log, progress: Progress) -> list[str]:
    if progress.stop_reason == "exhausted" and not log.stored:
        return ["No point that satisfies the constraints exists."]
    text = [ENDINGS[progress.stop_reason]]
    if progress.stop_reason == "target" and not (progress.checked or result.noisy):
        text.append("Its value was seen once, so if the objective is noisy it may be luck.")
    if progress.stop_reason == "exhausted" and result.x is not None and (failed := len(log.failed_points())):
        text.append(f"{failed:,} of them failed each time." + _cause(log))
    if progress.stop_reason == "outage":
        text.append(_cause(log).strip())
    if progress.stop_reason is None and progress.pending:
        text[0] += f" {progress.pending} trials are pending; tell NaN to give one up."
    if progress.stale:
        text.append(
            f"The objective has changed: fresh calls contradict the stored ones, so {progress.stale:,} earlier results "
            "were set aside. They still count against the budget; raise it, or start a new journal."
        )
    elif progress.contradicted:
        text.append("A stored value differs from a fresh one. If the objective has changed, start a new journal.")
    return [*text, *_on_the_answer(result, log)]


def _on_the_answer(result: Result, log: Log) -> list[str]:
    text = []
    if log.forbidden:
        text.append(f"Results that are not used because they break a constraint: {log.forbidden:,}.")
    if log.outside:
        text.append(f"Results that are not used because the space no longer has their values: {log.outside:,}.")
    if result.nfev > log.forbidden and not log.stored:
        names = ", ".join(map(repr, log.goal.names))
        text.append(f"No stored result can be used: each needs the outcomes {names}, and values that the space has.")
    elif result.best is None and log.stored:
        text.append("No evaluation succeeded." + _cause(log))
    if result.best is not None and result.x is None:
        misses = " and ".join(log.goal.misses(result.best.outcomes))
        text.append(
            f"No point meets the limits. The nearest miss has {misses}, at {log.space.decode(result.best.row)!r:.400}."
        )
    if result.noisy and result.x is not None and result.repeats == 1:
        text.append("The values are noisy, and the best point was measured only once, so its value may be luck.")
    elif result.noisy and result.x is not None:
        text.append(f"The values are noisy; the best point's is the mean of {result.repeats} calls.")
    if result.noisy and len(log.goal.objectives) > 1 and (count := unconfirmed(log, result.estimates)):
        text.append(f"More points may belong to the front, but the budget left no calls to repeat them: {count:,}.")
    if result.x is not None and result.failure_rate[0]:
        text.append("The best point is unreliable: it failed in {} of {} calls.".format(*result.failure_rate))
    if log.stored > (capacity := len(log.archive.values)):
        text.append(f"The history and the cache hold only the last {capacity:,} points.")
    return text


def _cause(log: Log) -> str:
    return f" The last failure: {log.last_error}" if log.last_error else ""

"""Experiments on any method and problem. Each gives a tidy pandas table, the same however its runs are spread.

A problem is a function to maximise with a `space` and an `optimum`, such as those of `allelo.problems`.
"""

from allelo.lab.bisection import bisect
from allelo.lab.drift import drift_times, trajectories
from allelo.lab.linkage import count_dependencies, dependencies
from allelo.lab.runs import repeat, summarize

__all__ = ["bisect", "count_dependencies", "dependencies", "drift_times", "repeat", "summarize", "trajectories"]

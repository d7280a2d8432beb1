"""Which choices mattered, and which only work together, from the evaluations already made."""

from allelo.explain.explanation import Explanation, explain

__all__ = ["Explanation", "explain"]

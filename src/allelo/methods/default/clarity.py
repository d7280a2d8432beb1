"""Whether noise hides the effect of a single change. That decides between local search and regression."""

from allelo.methods.method import Context

GROWTH = 1.2  # of the run between estimates, each of which reads all results


class Clarity:
    """Call it for a number from 0, where noise drowns a change to one variable, to 1, where there is no noise."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._value = 1.0
        self._due = 0.0

    def __call__(self) -> float:
        context = self.context
        if not context.noisy:
            return 1
        if context.stored >= self._due:
            self._due = GROWTH * context.stored
            noise = context.noise_share()
            signal = (1 - noise) / len(context.space)  # of one variable
            self._value = (signal / (signal + noise)) ** 2  # a chain of moves suffers more than one comparison
        return self._value

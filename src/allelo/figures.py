"""The one door to Matplotlib, which is an extra."""

from typing import Any

lazy from matplotlib import pyplot
lazy from matplotlib.figure import Figure


def new_figure(shown: bool = False, **options: Any) -> Figure:
    """A `shown` figure belongs to pyplot, so that notebooks and `plt.show()` display it."""
    try:
        make = pyplot.figure if shown else Figure
    except ModuleNotFoundError:
        raise ModuleNotFoundError("figures need Matplotlib: pip install matplotlib (allelo's extra 'plot')") from None
    return make(layout="constrained", **options)

"""The one door to Matplotlib, which is an extra."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(shown: bool = False, **options: Any) -> "Figure":
    """A `shown` figure belongs to pyplot, so that notebooks and `plt.show()` display it."""
    try:
        from matplotlib.figure import Figure
    except ModuleNotFoundError:
        raise ModuleNotFoundError("figures need Matplotlib: pip install matplotlib (allelo's extra 'plot')") from None
    if shown:
        from matplotlib import pyplot

        return pyplot.figure(layout="constrained", **options)
    return Figure(layout="constrained", **options)

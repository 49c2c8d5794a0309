"""A page-wide figure of like panels."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stopewatch.reports.figures import new_figure


def panels(count: int, *, across: int = 3, height_in: float = 3.1) -> tuple[Figure, list[Axes]]:
    down = math.ceil(max(count, 1) / across)
    # A lone panel is not stretched over the page.
    across = max(min(count, across), 2)
    figure = new_figure(11.5, height_in * down)
    return figure, [figure.add_subplot(down, across, place + 1) for place in range(count)]

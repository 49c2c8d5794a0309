"""The frame of a plot of predicted against measured strength."""

import numpy as np
from matplotlib.axes import Axes

from stopewatch.reports.figures import GRID, MUTED

BAND = 0.2


def parity_frame(axes: Axes, highest_mpa: float) -> None:
    ends = np.array([0, 1.05 * highest_mpa])
    axes.fill_between(
        ends, (1 - BAND) * ends, (1 + BAND) * ends, color=GRID, label=f"Within {BAND:.0%}"
    )
    axes.plot(ends, ends, color=MUTED, linewidth=1)
    axes.set(xlabel="Measured (MPa)", ylabel="Predicted (MPa)", xlim=ends, ylim=ends)

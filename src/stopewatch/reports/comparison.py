"""Groups of samples against the average, each with its interval."""

from collections.abc import Mapping, Sequence
from typing import Any

from stopewatch.reports.figures import GREEN, INK, MUTED, RED, embedded, new_figure

_MOST_DRAWN = 40


def comparison_figure(groups: Sequence[Mapping[str, Any]]) -> str | None:
    """Return the `src` of an `<img>`, or None where there are too many groups to read."""
    if len(groups) > _MOST_DRAWN:
        return None
    figure = new_figure(7.0, 0.9 + 0.26 * len(groups))
    axes = figure.subplots()
    axes.axvline(0, color=INK, linewidth=0.8)
    for row, group in enumerate(groups):
        lower, upper = group["lower_pct"], group["upper_pct"]
        colour = RED if upper < 0 else GREEN if lower > 0 else MUTED
        axes.plot([lower, upper], [row, row], color=colour, linewidth=2)
        axes.plot(group["effect_pct"], row, "o", color=colour)
    axes.set_yticks(range(len(groups)), [group["name"][:30] for group in groups])
    axes.set_ylim(len(groups) - 0.5, -0.5)
    axes.set_xlabel("Strength against the average sample (%), with its 90% interval")
    return embedded(figure)

"""Tests against their target, by cast date."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from stopewatch.domain.verdicts.samples import JudgedSample, SampleVerdict

_MOST_PANELS = 4
_MARGIN = timedelta(days=3)
_LOOKS = {"pass": ("o", "Pass"), "fail": ("v", "Fail"), "unclear": ("s", "Unclear")}
_TIGHT = {"columnspacing": 0.8, "handletextpad": 0.3, "handlelength": 1.2}


class _Dot(NamedTuple):
    cast_date: date
    ucs_mpa: float
    target_mpa: float
    look: str


def against_target(samples: Iterable[JudgedSample]) -> list[str]:
    """Return the `src` of an image for each pour type, all over the same days."""
    panels = defaultdict(list)
    for each in samples:
        # An early pass is left out: it would stand low among tests that are weeks older.
        test = each.measured.failing[0] if each.measured.failing else each.measured.on_time
        if test and each.target and (cast_date := each.sample.cast_date):
            look = each.verdict if each.verdict in _LOOKS else SampleVerdict.UNCLEAR
            dot = _Dot(cast_date, test.ucs_mpa, each.target.mpa, look)
            panels[each.sample.pour_type or ""].append(dot)
    dots = [dot for panel in panels.values() for dot in panel]
    if not dots:
        return []
    span = min(dots).cast_date - _MARGIN, max(dots).cast_date + _MARGIN
    if len(panels) == 1 or len(panels) > _MOST_PANELS:
        return [_drawn("", tuple(dots), span, 9)]
    return [_drawn(name, tuple(panels[name]), span, 4.6) for name in sorted(panels)]


@lru_cache(maxsize=2 * _MOST_PANELS)
def _drawn(title: str, dots: tuple[_Dot, ...], span: tuple[date, date], width_in: float) -> str:
    import pandas as pd
    from matplotlib import dates

    from stopewatch.reports import figures

    table = pd.DataFrame(dots)
    has_one_target = table["target_mpa"].nunique() == 1
    scale = 1 if has_one_target else 100 / table["target_mpa"]
    strength, target = table["ucs_mpa"] * scale, (table["target_mpa"] * scale).iloc[0]
    figure = figures.new_figure(width_in, 2.7)
    axes = figure.subplots()
    colours = figures.INK, figures.RED, figures.AMBER
    for (look, (marker, label)), colour in zip(_LOOKS.items(), colours, strict=True):
        if (shown := table["look"] == look).any():
            points = table["cast_date"][shown], strength[shown]
            axes.plot(*points, marker, color=colour, ms=4, clip_on=False, label=label)
    axes.axhline(target, color=figures.BLUE, lw=1.2, label="Target")
    axes.xaxis.set_major_locator(dates.AutoDateLocator(minticks=3, maxticks=6))  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_formatter(dates.DateFormatter("%-d %b"))  # type: ignore[no-untyped-call]
    axes.set(
        xlabel="Cast date",
        ylabel="Strength (MPa)" if has_one_target else "Strength (% of target)",
        xlim=span,
        ylim=(0, 1.1 * max(strength.max(), target)),
    )
    axes.set_title(title.capitalize(), loc="left")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=4, **_TIGHT)
    return figures.embedded(figure)

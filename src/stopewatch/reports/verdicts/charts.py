"""Tests against their target, by cast date."""

from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from stopewatch.domain.verdicts.samples import JudgedSample, SampleVerdict

_MOST_PANELS = 3


class _Dot(NamedTuple):
    pour_type: str
    cast_date: date
    ucs_mpa: float
    target_mpa: float
    look: str


def against_target(samples: Iterable[JudgedSample]) -> str | None:
    """Return the `src` of an image with a panel for each pour type, if anything can be drawn."""
    dots = []
    for each in samples:
        # An early pass is left out: it would stand low among tests that are weeks older.
        test = each.measured.failing[0] if each.measured.failing else each.measured.on_time
        if test and each.target and (cast_date := each.sample.cast_date):
            look = each.verdict if each.verdict in ("pass", "fail") else SampleVerdict.UNCLEAR
            pour_type = each.sample.pour_type or ""
            dots.append(_Dot(pour_type, cast_date, test.ucs_mpa, each.target.mpa, look))
    return _drawn(tuple(dots)) if dots else None


@lru_cache(maxsize=4)
def _drawn(dots: tuple[_Dot, ...]) -> str:
    import pandas as pd
    from matplotlib.dates import AutoDateLocator, DateFormatter

    from stopewatch.reports import figures

    table = pd.DataFrame(dots).astype({"cast_date": "datetime64[us]"})
    if table["pour_type"].nunique() > _MOST_PANELS:
        table["pour_type"] = ""
    panels = table.groupby("pour_type")
    looks = {
        "pass": ("o", figures.INK, "Passes"),
        "fail": ("v", figures.RED, "Fails (too soft is drawn at 0)"),
        "unclear": ("s", figures.AMBER, "Awaits QA, or is void"),
    }
    figure = figures.new_figure(9, 2.7)
    margin = pd.Timedelta(days=3)
    span = table["cast_date"].min() - margin, table["cast_date"].max() + margin
    legend = {}
    for axes, (pour_type, panel) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
    ):
        has_one_target = panel["target_mpa"].nunique() == 1
        scale = 1 if has_one_target else 100 / panel["target_mpa"]
        strength, target = panel["ucs_mpa"] * scale, (panel["target_mpa"] * scale).iloc[0]
        for look, (marker, colour, label) in looks.items():
            if (shown := panel["look"] == look).any():
                points = panel["cast_date"][shown], strength[shown]
                [legend[label]] = axes.plot(*points, marker, color=colour, ms=4, clip_on=False)
        legend["Target"] = axes.axhline(target, color=figures.BLUE, lw=1.2)
        axes.xaxis.set_major_locator(AutoDateLocator(minticks=3, maxticks=6))  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(DateFormatter("%-d %b"))  # type: ignore[no-untyped-call]
        axes.set(
            title=str(pour_type).capitalize(),
            xlabel="Cast date",
            ylabel="Strength (MPa)" if has_one_target else "Strength (% of target)",
            xlim=span,
            ylim=(0, 1.1 * max(strength.max(), target)),
        )
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=4)
    return figures.embedded(figure)

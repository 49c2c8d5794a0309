"""An alarm in plain words: what changed, since when, by how much, where, and with what."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from stopewatch.domain.settings import Settings
from stopewatch.monitoring.alarms import Alarm
from stopewatch.monitoring.scores import earliest_breaks
from stopewatch.monitoring.timeline import Span, date_at
from stopewatch.monitoring.watching.drift import watched_columns
from stopewatch.monitoring.watching.shift import FEWEST_REFERENCE, shift_p_value

_RECORDED = ("binder_lot", "material_source", "operator")
_SUSPECT_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class AlarmText:
    title: str
    message: str
    details: dict[str, Any]


def describe(
    alarm: Alarm, samples: pd.DataFrame, scored: pd.DataFrame, settings: Settings
) -> AlarmText:
    """`samples` includes those not yet broken, whose pours are as much at risk."""
    span, change = alarm.episode.span, alarm.episode.change_fraction
    samples = samples.sort_values("plant_time", kind="stable")
    covered = alarm.covered if alarm.answer else span
    affected = samples[covered.holds(samples["plant_time"])]
    measured = earliest_breaks(scored[covered.holds(scored["plant_time"])])
    suspects = _suspects(samples[samples["plant_time"] < span.since], measured, settings)
    names = {name: _distinct(affected, name) for name in ("sample_key", "pour_id", "stope")}

    size, when = alarm.loss_fraction, _when(span, names["sample_key"])
    target_age = f"{settings.site.target_age_days:g} days"
    ages = {"target": f" from {target_age} on", "late": f" beyond {target_age}"}
    interval = alarm.episode.interval
    likely = f" (90% interval {max(-interval[1], 0):.0%} to {-interval[0]:.0%})" if interval else ""
    sentences = [
        f"Strength{ages.get(alarm.breaks, '')} has fallen{' gradually' * alarm.episode.gradual} by "
        f"about {size:.0%}{likely} against what the mixes should give, in samples {when}.",
        "A change was declared from that date." if alarm.is_declared else "",
        "Later samples are back to normal." if span.until is not None else "",
        f"Affected: {counted(len(affected), 'sample')}, {len(measured)} broken so far"
        + "".join(
            f"; {counted(len(names[column]), noun)} ({listed(names[column])})"
            for column, noun in (("pour_id", "pour"), ("stope", "stope"))
            if names[column]
        )
        + ".",
        f"Changed at that time: {'; '.join(suspects)}."
        if suspects
        else "No recorded lot, source, operator or input changed at that time.",
    ]
    details = {
        "since": date_at(span.since),
        "until": None if span.until is None else date_at(span.until),
        "change_fraction": change,
        "change_interval": interval and list(interval),
        "samples": names["sample_key"],
        "pours": names["pour_id"],
        "stopes": names["stope"],
        "suspects": suspects,
    }
    title = f"Strength is {size:.0%} low in samples {when}"
    return AlarmText(title, " ".join(filter(None, sentences)), details)


def sized(fraction: float, interval: tuple[float, float]) -> str:
    """Return words such as "12% weaker (90% interval -20% to -3%)"."""
    size = f"{abs(fraction):.0%} {'weaker' if fraction < 0 else 'stronger'}"
    size = "no weaker or stronger" if abs(fraction) < 0.005 else size
    return f"{size} (90% interval {interval[0]:+.0%} to {interval[1]:+.0%})"


def listed(names: list[str], most: int = 4) -> str:
    if len(names) <= most:
        return ", ".join(names)
    return f"{', '.join(names[: most - 1])} … {names[-1]}"


def movement(reference: pd.Series, recent: pd.Series) -> str:
    """Say how a column differs, for one that has been found to."""
    if not pd.api.types.is_numeric_dtype(reference):
        shares = [side.value_counts(normalize=True) for side in (recent, reference)]
        level = shares[0].sub(shares[1], fill_value=0).idxmax()
        now, then = (share.get(level, 0) for share in shares)
        return f"is {level} in {now:.0%} of samples, against {then:.0%} before"
    if abs(recent.mean() - reference.mean()) < reference.std() / 2:
        now, then = (f"{side.min():.4g} to {side.max():.4g}" for side in (recent, reference))
        return f"ranges from {now}, against {then} before"
    return f"averages {recent.mean():.4g}, against {reference.mean():.4g} before"


def _suspects(earlier: pd.DataFrame, affected: pd.DataFrame, settings: Settings) -> list[str]:
    found = []
    wanted = dict.fromkeys([*_RECORDED, *watched_columns(earlier, settings)])
    columns = [name for name in wanted if name in earlier]
    for name in columns:
        before, after = earlier[name].dropna().tail(120), affected[name].dropna().head(40)
        if before.empty or after.empty:
            continue
        title = settings.field(name).title
        if name in _RECORDED and (new := _came_in(before, after)):
            found.append(f"{title} {new} came in")
        elif (
            name != "binder_lot"
            and len(before) >= FEWEST_REFERENCE
            and shift_p_value(before, after) < _SUSPECT_SIGNIFICANCE / len(columns)
        ):
            found.append(f"{title} {movement(before, after)}")
    return found


def _came_in(before: pd.Series, after: pd.Series) -> str | None:
    """Return the value that most of the first affected samples have, if it was new just then."""
    first = after.head(12)
    value = first.mode().iloc[0]
    is_new = (before.tail(40) == value).sum() <= min(3, len(before) / 4)
    return str(value) if is_new and (first == value).mean() > 0.5 else None


def _when(span: Span, sample_keys: list[str]) -> str:
    since = date_at(span.since)
    if since is None:
        first, last = sample_keys[:1] or ["?"], sample_keys[-1:] or ["?"]
        return f"from {first[0]} " + ("on" if span.until is None else f"to {last[0]}")
    return f"cast since {since}" if span.until is None else f"cast {since} to {date_at(span.until)}"


def _distinct(frame: pd.DataFrame, name: str) -> list[str]:
    return [str(value) for value in frame[name].dropna().unique()] if name in frame else []


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"

"""A setting as it is typed in a form, and back."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from stopewatch.actions.setup.site_changes import Key, problems, value_at
from stopewatch.actions.setup.usual_settings import SettingGroup, UsualSetting
from stopewatch.domain.numbers import NotANumber, parse_typed
from stopewatch.domain.settings import Settings
from stopewatch.domain.settings.design import HIGHEST_CONFIDENCE, LOWEST_CONFIDENCE
from stopewatch.web.forms import Form

_DAILY = re.compile(r"(\d+) (\d+) \* \* \*")
_CLOCK = re.compile(r"([01]?\d|2[0-3])[:.h]([0-5]\d)")


@cache
def time_zones() -> list[str]:
    return sorted(available_timezones())


def as_typed(groups: Iterable[SettingGroup], settings: Settings) -> dict[str, str]:
    """Return each setting's present value, by its field's name."""
    return {
        setting.name: _written(setting, value_at(settings, setting.key))
        for group in groups
        for setting in group.settings
    }


def read_changes(form: Form, groups: Iterable[SettingGroup], settings: Settings) -> dict[Key, Any]:
    """Return the settings that were typed otherwise, and note each fault beside its field."""
    changes = {}
    for setting in (setting for group in groups for setting in group.settings):
        before = _written(setting, value_at(settings, setting.key))
        # A field that the page did not have, such as a new binder's price, was not cleared.
        if form.typed.get(setting.name, before).strip() != before:
            value = _read(form, setting)
            if setting.name not in form.errors:
                changes[setting.key] = value
    for key, problem in problems(settings, changes).items():
        form.errors[".".join(key)] = problem
    return changes


def _written(setting: UsualSetting, value: Any) -> str:
    if value is None:
        return ""
    match setting.typed:
        case "number":
            return f"{value:.15g}"
        case "share":
            return f"{100 * value:.12g}"
        case "ages":
            return ", ".join(f"{age:g}" for age in value)
        case "time" if daily := _DAILY.fullmatch(value):
            return f"{int(daily[2]):02}:{int(daily[1]):02}"
    return str(value)


def _read(form: Form, setting: UsualSetting) -> Any:
    name = setting.name
    text = form.text(name, required=setting.required)
    if not text:
        return None
    match setting.typed:
        case "number":
            return _plain(form.number(name))
        case "share":
            return _share(form, name)
        case "ages":
            return _ages(form, name)
        case "time" if clock := _CLOCK.fullmatch(text):
            return f"{int(clock[2])} {int(clock[1])} * * *"
        case "time" if " * " not in text:
            form.errors[name] = "Give a time on the 24-hour clock, such as 02:30."
    return text


def _share(form: Form, name: str) -> float | None:
    share = (form.number(name) or 0) / 100
    # Under a half, it is far likelier that 0.9 was typed for 90.
    if not LOWEST_CONFIDENCE <= share <= HIGHEST_CONFIDENCE:
        limits = f"{100 * LOWEST_CONFIDENCE:g} to {100 * HIGHEST_CONFIDENCE:g}"
        form.errors.setdefault(name, f"Give a percentage from {limits}.")
    return round(share, 9)


def _ages(form: Form, name: str) -> list[float | None]:
    try:
        ages = {parse_typed(age, "age_days") for age in re.findall(r"[^\s,;/]+", form.text(name))}
    except NotANumber:
        ages = set()
    if not ages or min(ages) <= 0:
        form.errors[name] = "Give ages in days, such as 7, 28, 56."
    return [_plain(age) for age in sorted(ages)]


def _plain(number: float | None) -> float | None:
    """Write 28 in `site.toml`, not 28.0."""
    return int(number) if number is not None and number.is_integer() else number

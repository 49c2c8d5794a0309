"""Changing `site.toml` in place, with its comments kept and each change in the audit trail."""

from collections.abc import Mapping, MutableMapping
from typing import Any

import tomlkit
from pydantic import ValidationError

from stopewatch import warehouse
from stopewatch.domain.settings import Settings, parse_settings
from stopewatch.domain.site import SETTINGS_FILE, Site, settings_text
from stopewatch.system.files import write_whole
from stopewatch.system.locks import locked
from stopewatch.warehouse import audit

# A setting's place, such as ("design", "price_per_t", "cement").
Key = tuple[str, ...]


def change_settings(site: Site, changes: Mapping[Key, Any], *, who: str, reason: str) -> Site:
    """Give each key its new value, or with None its default, and return the site as it then is.

    Nothing is written unless the whole file is still valid.
    """
    with locked(site.state / "settings.lock"):
        text = settings_text(site.root)
        before, document = parse_settings(text), tomlkit.parse(text)
        for key, value in changes.items():
            _put(document, key, value)
        text = tomlkit.dumps(document)
        after = parse_settings(text)
        changed = [key for key in changes if value_at(before, key) != value_at(after, key)]
        if changed:
            with warehouse.transaction(site.database) as db:
                for key in changed:
                    old, new = (_shown(value_at(side, key)) for side in (before, after))
                    subject = f"{'.'.join(key)}: from {old} to {new}"
                    audit.record(
                        db, who=who, action="change setting", subject=subject, reason=reason
                    )
                write_whole(site.root / SETTINGS_FILE, text.encode())
    return Site(site.root, after)


def problems(settings: Settings, changes: Mapping[Key, Any]) -> dict[Key, str]:
    """Say, for each key at fault, why these changes could not be made."""
    given = settings.model_dump(mode="json", exclude_unset=True)
    for key, value in changes.items():
        _put(given, key, value)
    try:
        Settings.model_validate(given)
    except ValidationError as error:
        return {
            key: _in_plain_words(problem["msg"])
            for problem in error.errors()
            for key in changes
            # A rule across several settings names only the table that holds them.
            if all(ours == theirs for ours, theirs in zip(key, problem["loc"], strict=False))
        }
    return {}


def value_at(settings: Settings, key: Key) -> Any:
    """Return a setting as plain data, or None where it is unset."""
    found: Any = settings.model_dump(mode="json", include={key[0]}, exclude_none=True)
    for name in key:
        found = found.get(name) if found else None
    return found


def _put(table: MutableMapping[str, Any], key: Key, value: Any) -> None:
    name, rest = key[0], key[1:]
    if value is None and name not in table:
        return
    if rest:
        _put(table.setdefault(name, {}), rest, value)
    elif value is None:
        del table[name]
    elif isinstance(value, Mapping):
        # A table of its own could not stand among inline ones, as the columns are.
        table[name] = tomlkit.inline_table()
        table[name].update(value)
    else:
        table[name] = value


def _in_plain_words(message: str) -> str:
    message = message.removeprefix("Value error, ").replace("Input should be", "This must be")
    return f"{message[0].upper()}{message[1:]}."


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name} = {_shown(part)}" for name, part in value.items()) + "}"
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    if isinstance(value, float):
        return f"{value:.15g}"
    return "unset" if value is None else str(value)

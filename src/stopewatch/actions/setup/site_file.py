"""Writing a new `site.toml` that a person can read and change."""

import textwrap
from typing import Any

import tomlkit
from tomlkit.items import Table

from stopewatch.domain.settings import Settings
from stopewatch.domain.settings.section import Section

_OPENING = (
    "Settings of this Stopewatch site. A line that starts with # is a comment.",
    "Every other setting is listed in the manual's reference page.",
)
_COLUMNS = (
    "What this site records. The lab form, validation and the model all follow this list.",
    "Inside the braces: input = true or false, low and high (a value outside is held),",
    "usual_low and usual_high (a value outside earns a warning).",
)
# Worth showing while they are still unset.
_EXAMPLES = {"target_mpa": 1.0, "date_order": "day-first", "decimal_mark": "comma"}


def site_toml(settings: Settings) -> str:
    document = tomlkit.document()
    for line in _OPENING:
        document.add(tomlkit.comment(line))
    document.add(tomlkit.nl())
    document["site"] = _section(settings.site)

    columns = tomlkit.table()
    for line in _COLUMNS:
        columns.add(tomlkit.comment(line))
    for name, column in settings.columns.items():
        field, entry = settings.field(name), tomlkit.inline_table()
        entry.update(column.model_dump(exclude_none=True))
        columns[name] = entry
        columns[name].comment(field.title + (", a model input" if field.is_input else ""))
    document["columns"] = columns

    reading = _section(settings.reading, skip="headers")
    headers = tomlkit.table()
    headers.add(
        tomlkit.comment('What a header means, such as "Strength" = "ucs_kpa", or "ignore".')
    )
    headers.update(settings.reading.headers)
    reading["headers"] = headers
    document["reading"] = reading
    return tomlkit.dumps(document)


def _section(section: Section, skip: str = "") -> Table:
    table = tomlkit.table()
    given: dict[str, Any] = section.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    for name, setting in type(section).model_fields.items():
        if name != skip and (name in given or name in _EXAMPLES):
            for line in textwrap.wrap(setting.description or "", 96):
                table.add(tomlkit.comment(line))
            if name in given:
                table[name] = given[name]
            else:
                table.add(tomlkit.comment(tomlkit.dumps({name: _EXAMPLES[name]}).strip()))
    return table

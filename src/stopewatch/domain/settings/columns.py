"""The `[columns.NAME]` tables of `site.toml`."""

from dataclasses import replace

from pydantic import Field as Setting

from stopewatch.domain.settings.section import Section
from stopewatch.domain.vocabulary import FIELDS, Field, Kind


class Column(Section):
    """One column that the site records. A known name needs no keys; each key overrides."""

    label: str | None = Setting(None, description="The name shown on pages and plots.")
    unit: str | None = Setting(None, description="The unit of a column of the site's own.")
    kind: Kind | None = Setting(None, description="The kind of a column of the site's own.")
    input: bool | None = Setting(None, description="Whether the model may use it.")
    low: float | None = Setting(None, description="A value below this is held.")
    high: float | None = Setting(None, description="A value above this is held.")
    usual_low: float | None = Setting(None, description="A value below this earns a warning.")
    usual_high: float | None = Setting(None, description="A value above this earns a warning.")

    def field(self, name: str) -> Field:
        given = self.model_dump(exclude_none=True)
        if "input" in given:
            given["is_input"] = given.pop("input")
        return replace(FIELDS.get(name, Field(name, name, "other")), **given)

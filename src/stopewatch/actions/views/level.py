"""The plant's level over time, with the declared changes and what they did."""

from dataclasses import dataclass
from datetime import date

from stopewatch import warehouse
from stopewatch.actions.monitor.level import plant_record, stored_alarms
from stopewatch.actions.monitor.notes import level_note
from stopewatch.actions.train import champion
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.monitoring.picture import level_picture
from stopewatch.monitoring.timeline import Span
from stopewatch.warehouse import changes

_SHOWN_DAYS = 365


@dataclass(frozen=True)
class LevelView:
    # What new fill is expected to give, or why that cannot be said.
    note: str
    picture: Row | None
    changes: list[Row]

    @property
    def data(self) -> Row:
        picture = self.picture or {}
        columns = ("cast_date", "level_pct", "lower_pct", "upper_pct")
        rows = zip(*(picture.get(name) or [] for name in columns), strict=False)
        days = [dict(zip(columns, row, strict=True)) for row in dict.fromkeys(rows)]
        marks = picture.get("marks", [])
        return {"note": self.note, "days": days, "marks": marks, "changes": self.changes}


def declared_changes(site: Site) -> list[Row]:
    with warehouse.reading(site.database) as db:
        return changes.in_force(db)


def level_view(site: Site, since: date | None = None, until: date | None = None) -> LevelView:
    """Without `since`, the period is the last year of results."""
    declared = declared_changes(site)
    if (serving := champion.current(site)) is None:
        return LevelView(
            "There is no champion model yet to measure a level against.", None, declared
        )
    record = plant_record(site, serving[1])
    with warehouse.reading(site.database) as db:
        known = stored_alarms(db, site)
    if (note := level_note(site, record, known.values())) is None:
        return LevelView("A level takes the plant's results from ten cast dates.", None, declared)
    last = until.toordinal() if until else None
    first = since.toordinal() if since else (last or record.tests["plant_time"].max()) - _SHOWN_DAYS
    picture = level_picture(record, known, Span(first, last))
    return LevelView(note, picture if picture["time"] else None, declared)

"""The plant's level for a program: the same answers as `level`, `compare` and `alarms` give."""

from dataclasses import asdict
from datetime import date

from fastapi import APIRouter

from stopewatch.actions.monitor.comparing import compare_by
from stopewatch.actions.views.alarms import alarm_list
from stopewatch.actions.views.level import level_view
from stopewatch.domain.row import Row
from stopewatch.web.api.routes import Caller

router = APIRouter(prefix="/api/v1")


@router.get("/level")
def level(client: Caller, cast_from: date | None = None, cast_to: date | None = None) -> Row:
    """The level on each cast date, against the plant's usual one, and the declared changes."""
    return level_view(client.site, cast_from, cast_to).data


@router.get("/compare")
def compare(
    client: Caller, by: str, cast_from: date | None = None, cast_to: date | None = None
) -> Row:
    """Strength by a category, against the average sample, allowing for mix, age and pour."""
    return asdict(compare_by(client.site, by, cast_from, cast_to))


@router.get("/alarms")
def alarms(client: Caller) -> Row:
    """Every alarm with its answer, newest first."""
    return {"alarms": alarm_list(client.site).summaries}

"""A site: one folder, holding no absolute path."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings import Settings, parse_settings
from stopewatch.system.clock import utc_now

SETTINGS_FILE = "site.toml"
DATABASE_FILE = "stopewatch.duckdb"


def settings_text(root: Path) -> str:
    if not (root / SETTINGS_FILE).is_file():
        raise StopewatchError(
            f"{root} has no {SETTINGS_FILE}. Name the site's folder with --site, "
            "or make one with `stopewatch init`."
        )
    try:
        return (root / SETTINGS_FILE).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise StopewatchError(f"{SETTINGS_FILE} is not UTF-8. Save it as UTF-8.") from None


@dataclass(frozen=True)
class Site:
    root: Path
    settings: Settings

    @classmethod
    def open(cls, folder: Path | str) -> "Site":
        root = Path(folder).resolve()
        return cls(root, parse_settings(settings_text(root)))

    @property
    def database(self) -> Path:
        return self.root / DATABASE_FILE

    @property
    def inbox(self) -> Path:
        return self.root / "inbox"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def state(self) -> Path:
        """Prefect's files, secrets and locks: nothing here is a record."""
        return self.root / ".state"

    def local(self, moment_utc: datetime) -> datetime:
        return moment_utc.replace(tzinfo=UTC).astimezone(ZoneInfo(self.settings.site.timezone))

    def today(self) -> date:
        return self.local(utc_now()).date()

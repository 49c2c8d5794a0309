"""`site.toml`, parsed and checked."""

import tomllib
from functools import cached_property
from zoneinfo import ZoneInfo

from pydantic import Field as Setting
from pydantic import ValidationError, field_validator

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings.alerts import Alerts
from stopewatch.domain.settings.columns import Column
from stopewatch.domain.settings.compliance import Compliance
from stopewatch.domain.settings.design import Design
from stopewatch.domain.settings.monitoring import Monitoring
from stopewatch.domain.settings.reading import Reading
from stopewatch.domain.settings.retention import Retention
from stopewatch.domain.settings.schedule import Schedule
from stopewatch.domain.settings.section import Section
from stopewatch.domain.settings.training import Training
from stopewatch.domain.settings.validation import Validation
from stopewatch.domain.settings.web import Web
from stopewatch.domain.vocabulary import FIELDS, TAKEN, Field


class About(Section):
    """Which plant this is, and what its fill must reach."""

    name: str = Setting("Backfill plant", description="Shown at the top of every page.")
    timezone: str = Setting("UTC", description="An IANA name, such as `Australia/Perth`.")
    simulated: bool = Setting(False, description="Labels every page as simulated data.")
    target_mpa: float | None = Setting(
        None, gt=0, description="The target for samples that record none of their own."
    )
    target_age_days: float = Setting(28, gt=0, description="The age at which targets apply.")
    break_ages_days: tuple[float, ...] = Setting(
        (7, 28), description="The ages offered when a sample is registered."
    )

    @field_validator("timezone")
    @classmethod
    def _is_known(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, OSError):
            raise ValueError(f"{name!r} is not a time zone such as 'Australia/Perth'") from None
        return name


class Settings(Section):
    site: About = About()
    columns: dict[str, Column] = Setting(default_factory=dict)
    reading: Reading = Reading()
    validation: Validation = Validation()
    compliance: Compliance = Compliance()
    training: Training = Training()
    monitoring: Monitoring = Monitoring()
    design: Design = Design()
    schedule: Schedule = Schedule()
    alerts: Alerts = Alerts()
    retention: Retention = Retention()
    web: Web = Web()

    @field_validator("columns")
    @classmethod
    def _are_free(cls, columns: dict[str, Column]) -> dict[str, Column]:
        for name in columns.keys() & TAKEN:
            raise ValueError(f"Stopewatch uses the name {name!r} itself, so try 'own_{name}'")
        return columns

    @cached_property
    def fields(self) -> dict[str, Field]:
        """The site's columns, in the order of `site.toml`."""
        return {name: column.field(name) for name, column in self.columns.items()}

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The columns that a model may use."""
        return tuple(name for name, field in self.fields.items() if field.is_input)

    def field(self, name: str) -> Field:
        """Describe any column, declared by the site or not."""
        return self.fields.get(name) or FIELDS.get(name) or Field(name, name, "other", "text")


def parse_settings(text: str) -> Settings:
    try:
        return Settings.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise StopewatchError(f"site.toml is not valid TOML: {error}. Mend that line.") from None
    except ValidationError as error:
        problems = "; ".join(
            ".".join(map(str, problem["loc"]))
            + (
                " is not a setting"
                if problem["type"] == "extra_forbidden"
                else f": {problem['msg']}"
            )
            for problem in error.errors()
        )
        raise StopewatchError(f"In site.toml, {problems}. Correct it and try again.") from None

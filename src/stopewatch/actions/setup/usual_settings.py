"""The settings that a site changes in the browser, each with its name in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from stopewatch.actions.ingest.results import load_values
from stopewatch.actions.setup.site_changes import Key
from stopewatch.domain.site import Site
from stopewatch.domain.vocabulary import MATERIALS

# A share is stored from 0 to 1 and typed in per cent.
Typed = Literal["text", "zone", "number", "share", "ages", "time"]


@dataclass(frozen=True)
class UsualSetting:
    key: Key
    label: str
    typed: Typed = "number"
    hint: str = ""
    required: bool = True

    @property
    def name(self) -> str:
        return ".".join(self.key)


@dataclass(frozen=True)
class SettingGroup:
    title: str
    about: str
    settings: tuple[UsualSetting, ...]


PLANT = SettingGroup(
    "The plant",
    "",
    (
        UsualSetting(("site", "name"), "Name", "text", "Shown at the top of every page."),
        UsualSetting(("site", "timezone"), "Time zone", "zone", "Such as Australia/Perth."),
    ),
)
TARGETS = SettingGroup(
    "Targets and breaks",
    "A sample that records its own target, or its own target age, is judged by that. "
    "These apply to every other sample, past ones included.",
    (
        UsualSetting(("site", "target_mpa"), "Target strength (MPa)", required=False),
        UsualSetting(("site", "target_age_days"), "Age at which it applies (days)"),
        UsualSetting(
            ("site", "break_ages_days"), "Usual break ages (days)", "ages", "Such as 7, 28, 56."
        ),
    ),
)
_ACCEPTANCE = SettingGroup(
    "Acceptance rule",
    "With 1 test and 100%, every test must reach its target. To accept a moving mean with a "
    "floor, give more tests and a lower floor. Past samples are judged again by the new rule.",
    (
        UsualSetting(
            ("compliance", "mean_of_tests"),
            "Tests in the moving mean",
            hint="Consecutive tests of one stope and target.",
        ),
        UsualSetting(
            ("compliance", "floor_pct"), "Floor (% of target)", hint="No one test may be lower."
        ),
    ),
)
_CONFIDENCE = SettingGroup(
    "Forecasts and designs",
    "",
    (
        UsualSetting(
            ("design", "confidence"),
            "Confidence (%)",
            "share",
            "The chance of passing that a design must have.",
        ),
        UsualSetting(
            ("design", "at_risk_below"),
            "At risk below (%)",
            "share",
            "A pour with less chance of passing is listed.",
        ),
    ),
)
_NIGHT = SettingGroup(
    "The nightly run",
    "",
    (
        UsualSetting(
            ("schedule", "nightly"), "Time", "time", "Such as 02:30, in the plant's time zone."
        ),
    ),
)


def usual_settings(site: Site) -> list[SettingGroup]:
    prices = SettingGroup(
        "Prices",
        "For a tonne. With none, a design uses the least binder instead of the least money.",
        (UsualSetting(("design", "currency"), "Currency", "text"), *_prices(site)),
    )
    limits = SettingGroup(
        "What the plant can make",
        "No designed or trial mix goes outside these.",
        tuple(_limits(site)),
    )
    groups = [PLANT, TARGETS, _ACCEPTANCE, _CONFIDENCE, prices, limits, _NIGHT]
    return [group for group in groups if group.settings]


def _prices(site: Site) -> Iterator[UsualSetting]:
    settings = site.settings
    recorded = load_values(site).reindex(columns=["binder_type"])["binder_type"]
    binder_types = sorted(recorded.dropna().unique())
    weighed = [m for m in MATERIALS if any(name.startswith(f"{m}_") for name in settings.inputs)]
    labels = {"binder": "Any binder not named"} | {name: name for name in binder_types}
    for name in (*weighed, *settings.design.price_per_t):
        labels.setdefault(name, name.replace("_", " ").capitalize())
    for name, label in labels.items():
        yield UsualSetting(("design", "price_per_t", name), label, required=False)


def _limits(site: Site) -> Iterator[UsualSetting]:
    settings = site.settings
    inputs = map(settings.field, settings.inputs)
    varied = [field.name for field in inputs if field.role == "mix" and field.kind == "number"]
    for name in dict.fromkeys([*varied, *settings.design.limits]):
        for end, word in (("low", "least"), ("high", "most")):
            label = f"{settings.field(name).title}, {word}"
            yield UsualSetting(("design", "limits", name, end), label, required=False)

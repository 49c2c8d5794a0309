"""What a night decides, apart from where it is stored. The flows and `replay` both run on this."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from stopewatch.domain.record.samples import combine_specimens
from stopewatch.domain.settings import Settings
from stopewatch.modelling.level.changes import Change
from stopewatch.modelling.model import StrengthModel
from stopewatch.modelling.tournament import (
    CARRIED,
    OpenTournament,
    TooLittleData,
    fit_strength_curve,
)
from stopewatch.modelling.versions import library_versions
from stopewatch.monitoring.alarms import Alarm, for_training
from stopewatch.monitoring.review import follow, raise_alarm
from stopewatch.monitoring.scores import PlantRecord


@dataclass(frozen=True)
class Decision:
    decision: str
    reason: str


@dataclass(frozen=True)
class TrainingPlan:
    tests: pd.DataFrame
    level_changes: tuple[Change, ...]
    data_hash: str
    # Everything that decides the outcome: an equal fingerprint gives the same model.
    fingerprint: str


def review_alarms(
    record: PlantRecord, alarms: Sequence[Alarm], fresh: pd.Series
) -> Iterator[tuple[int, Alarm]]:
    """Bring the open alarms up to date, or raise a new one. Each comes with its position."""
    for position, alarm in enumerate(known := list(alarms)):
        if alarm.is_open:
            yield position, follow(alarm, record, known)
    if raised := raise_alarm(record, known, fresh):
        yield len(known), raised


def trainable(values: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Return the tests of the plant and its trials. Cores and other labs' checks teach nothing."""
    origin = values.get("origin", pd.Series("plant", values.index))
    own = values[origin.isin(("plant", "trial"))]
    return combine_specimens(own, settings.inputs, settings.validation.combine)


def plan_training(
    tests: pd.DataFrame,
    alarms: Sequence[Alarm],
    declared: Sequence[float],
    settings: Settings,
    last_fingerprint: str | None,
    *,
    champion_is_damaged: bool = False,
) -> TrainingPlan | Decision:
    """Return what tonight's tournament will see, or why there will be none.

    A damaged champion gives no predictions at all, so nothing delays its replacement.
    """
    usable = for_training(tests, alarms, declared)
    if usable.hold_reason and not champion_is_damaged:
        return Decision("hold", usable.hold_reason)
    if usable.tests.empty:
        return Decision("skip", "There are no results to train on. Take some in with `ingest`.")
    tests = _in_fixed_order(usable.tests, settings.inputs)
    data_hash = _sha256(tests.to_csv(index=False))
    training = settings.training.model_dump(exclude={"require_approval"})
    how = [settings.inputs, training, usable.level_changes, library_versions()]
    fingerprint = _sha256(json.dumps([data_hash, how], default=str))
    if fingerprint == last_fingerprint and not champion_is_damaged:
        return Decision("skip", "No result or setting has changed since the last tournament.")
    return TrainingPlan(tests, usable.level_changes, data_hash, fingerprint)


def open_tournament(
    plan: TrainingPlan, champion: StrengthModel | None, settings: Settings
) -> OpenTournament | Decision:
    try:
        return fit_strength_curve(
            plan.tests,
            settings.inputs,
            settings.training,
            level_changes=plan.level_changes,
            champion_recipe=champion.recipe if champion else None,
        )
    except TooLittleData as error:
        return Decision("skip", str(error))


def _in_fixed_order(tests: pd.DataFrame, inputs: tuple[str, ...]) -> pd.DataFrame:
    """Keep what a model may see, so that neither row order nor a changed remark is new data."""
    recorded = [name for name in (*CARRIED, "age_days") if name in tests]
    kept = tests.reindex(columns=list(dict.fromkeys([*recorded, *inputs])))
    # A mean's last bits depend on the order in which its specimens were added.
    kept = kept.round({"ucs_mpa": 9, "spread_mpa": 9})
    return kept.sort_values(list(kept), ignore_index=True)


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()

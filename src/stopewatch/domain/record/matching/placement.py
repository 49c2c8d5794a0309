"""Which sample each incoming row is of, and which of that sample's breaks."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from stopewatch.domain.record.ages import complete_times, is_dated
from stopewatch.domain.record.breaks import Plan, Report, break_for, takes
from stopewatch.domain.record.cells import standing
from stopewatch.domain.record.samples import sample_keys
from stopewatch.domain.record.states import BROKEN, LIVE, Origin, State, Status
from stopewatch.domain.settings import Settings


@dataclass
class _Namesake:
    """A sample on record, under one id, cast date and origin that it has or once had."""

    key: str
    ref: str
    cast: pd.Timestamp | None
    origin: str
    is_live: bool = False
    due: set[float] = field(default_factory=set)
    strengths: set[float] = field(default_factory=set)


def placed(
    rows: pd.DataFrame, stored: pd.DataFrame, settings: Settings, today: date, *, entry: bool
) -> pd.DataFrame:
    """Give each row its `sample_key`, `origin` and `planned_age_days`.

    `stored` has every version of the samples that they could be of, as `with_current_keys` gives.
    """
    if not entry and _ids_number_specimens(rows, settings):
        rows = rows.assign(sample_ref=pd.Series(index=rows.index, dtype="str"))
    rows = _in_named_samples(rows, stored, today, entry=entry)
    rows["origin"] = rows["origin"].fillna(Origin.PLANT.value)
    unnamed = rows["sample_ref"].isna()
    if unnamed.any():
        known = stored[stored["sample_ref"].isna() & stored["status"].isin(LIVE)]
        both = pd.concat([known, rows[unnamed]], ignore_index=True).assign(sample_id=None)
        rows.loc[unnamed, "sample_key"] = sample_keys(both, settings.inputs).to_numpy()[
            len(known) :
        ]
        if not entry and _are_bare_results(rows, settings):
            rows["sample_key"] = _one_sample_a_row(rows, set(stored["sample_key"]))
    return rows.assign(planned_age_days=_planned_ages(rows, stored, settings))


def with_current_keys(stored: pd.DataFrame) -> pd.DataFrame:
    """Put the versions of a sample that has been renamed under the key that it has now."""
    in_being = stored["sample_key"].isin(stored["sample_key"][stored["status"] != Status.REPLACED])
    now = stored["sample_key"].iloc[standing(stored)].set_axis(stored.index)
    return stored.assign(sample_key=stored["sample_key"].where(in_being, now))


def _ids_number_specimens(rows: pd.DataFrame, settings: Settings) -> bool:
    """Some labs count 1, 2, 3 within each mix. Such ids say nothing of the sample."""
    identity = ["sample_ref", "cast_date", "origin"]
    mix = [name for name in settings.inputs if settings.field(name).role == "mix"]
    mixes = rows[[*identity, *mix]].dropna(subset="sample_ref").drop_duplicates()
    if not mixes.duplicated(identity).any():
        return False
    several = mixes.groupby(identity, dropna=False).nunique().gt(1).any(axis=1)
    return bool(several.sum() > max(1, len(several) / 2))


def _are_bare_results(rows: pd.DataFrame, settings: Settings) -> bool:
    """In a list of dates, targets and strengths, nothing says that two rows are replicates."""
    given = set(rows.columns[rows.notna().any()])
    return (
        {"cast_date", "target_mpa"} <= given
        and not given & {"sample_id", "specimen_id", "pour_id"}
        and not any(settings.field(name).role == "mix" for name in given)
        and rows["planned_age_days"].fillna(rows["age_days"]).nunique() == 1
    )


def _one_sample_a_row(rows: pd.DataFrame, taken: set[str]) -> list[str]:
    places = list(_tuples(rows[["sample_key", "source_sheet", "source_row"]]))
    keys = {
        place: _free_key(place[0], None, Origin.PLANT, taken) for place in dict.fromkeys(places)
    }
    return [keys[place] for place in places]


def _in_named_samples(
    rows: pd.DataFrame, stored: pd.DataFrame, today: date, *, entry: bool
) -> pd.DataFrame:
    namesakes, current = _namesakes(stored)
    # Where the cast date is not given, the age or the test date may tell namesakes apart.
    undated = rows["cast_date"].isna() | (rows["worked_out"] == "cast_date")
    asked = rows[["sample_ref", "origin"]].assign(
        cast=rows["cast_date"].mask(undated),
        test=rows["test_date"].where(undated),
        age=rows["age_days"].where(undated),
    )
    groups = defaultdict(list)
    for position, question in enumerate(_tuples(asked)):
        if question[0] is not None:
            groups[question].append(position)

    keys: list[str | None] = [None] * len(rows)
    taken, new_keys = set(stored["sample_key"]), dict[tuple[object, ...], str]()
    described = list(_tuples(rows[["sample_id", "cast_date", "ucs_mpa"]]))
    # Dated rows first, so that an id alone can mean a sample which this file brings.
    for question in sorted(groups, key=lambda question: question[2] is None):
        ref, origin, cast, test, age = question
        strengths = {described[row][2] for row in groups[question]} - {None}
        among = _of_origin(namesakes[ref], origin, is_dated=cast is not None)
        if cast is not None:
            found = _cast_on(cast, among, current, strengths)
        else:
            found = _meant_by_id(among, test, age, set() if entry else strengths, today)
        if found is None:
            sample_id, cast, _ = described[groups[question][0]]
            identity = (ref, cast, origin or Origin.PLANT.value)
            if identity not in new_keys:
                new_keys[identity] = _free_key(sample_id, cast, identity[2], taken)
            found = _Namesake(new_keys[identity], *identity, is_live=True)
            namesakes[ref].append(current.setdefault(found.key, found))
        for row in groups[question]:
            keys[row] = found.key
    return _with_sample_dates(rows.assign(sample_key=pd.array(keys, dtype="str")), current)


def _namesakes(stored: pd.DataFrame) -> tuple[dict[str, list[_Namesake]], dict[str, _Namesake]]:
    """Return the samples by every id that they have had, and by key as they stand."""
    found: dict[tuple[Any, ...], _Namesake] = {}
    columns = ["sample_key", "sample_ref", "cast_date", "origin"]
    named = stored.loc[stored["sample_ref"].notna()]
    facts = named[[*columns, "status", "state", "planned_age_days", "ucs_mpa"]]
    current: dict[str, _Namesake] = {}
    for *identity, status, state, planned, ucs_mpa in _tuples(facts):
        sample = found.get(key := tuple(identity)) or found.setdefault(key, _Namesake(*identity))
        sample.is_live |= status in LIVE
        if ucs_mpa is not None:
            sample.strengths.add(ucs_mpa)
        if state == State.PENDING and status == Status.ACCEPTED:
            sample.due.add(planned)
        if status == Status.ACCEPTED or not current.setdefault(sample.key, sample).is_live:
            current[sample.key] = sample
    by_ref = defaultdict(list)
    for sample in found.values():
        by_ref[sample.ref].append(sample)
    return by_ref, current


def _of_origin(samples: list[_Namesake], origin: str | None, *, is_dated: bool) -> list[_Namesake]:
    """A row is the plant's unless it says otherwise, but a bare id may be a trial's or a core's."""
    same = [sample for sample in samples if sample.origin == (origin or Origin.PLANT)]
    if same or origin or is_dated:
        return same
    return [sample for sample in samples if sample.origin != Origin.EXTERNAL]


def _cast_on(
    cast: pd.Timestamp, among: list[_Namesake], current: dict[str, _Namesake], strengths: set[float]
) -> _Namesake | None:
    for sample in sorted(among, key=lambda sample: (sample.cast != cast, not sample.is_live)):
        # An id that QA corrected may since have gone to another sample, with other results.
        is_renamed = current[sample.key].ref != sample.ref
        if is_renamed and sample.strengths and not sample.strengths & strengths:
            continue
        if sample.cast == cast or (sample.is_live and current[sample.key].cast is None):
            return sample
    return None


def _meant_by_id(
    among: list[_Namesake],
    test: pd.Timestamp | None,
    age_days: float | None,
    strengths: set[float],
    today: date,
) -> _Namesake | None:
    """Return the sample whose break is possible and still open, or else the latest."""

    def age_of(sample: _Namesake) -> float | None:
        return (test - sample.cast).days if test and sample.cast else age_days

    def standing_of(sample: _Namesake) -> tuple[object, ...]:
        age, so_far = age_of(sample), (today - sample.cast.date()).days if sample.cast else None
        is_possible = age is not None and (so_far is None or so_far >= age or takes(age, so_far))
        is_open = is_possible and age is not None and break_for(age, sample.due) is not None
        # A log that is sent again is of the sample that has its results already.
        has_them = bool(strengths) and strengths <= sample.strengths
        is_cast = not (test and sample.cast and test < sample.cast)
        return has_them, is_open, sample.is_live, is_cast, sample.cast or pd.Timestamp.min

    if test and age_days is not None:
        among = [s for s in among if (age := age_of(s)) == age_days or takes(age_days, age)]
    among = [s for s in among if s.is_live or s.strengths & strengths]
    return max(among, key=standing_of, default=None)


def _free_key(sample_id: str, cast: pd.Timestamp | None, origin: str, taken: set[str]) -> str:
    """Labs restart their numbering, so an id alone may be taken."""
    key = sample_id if origin == Origin.PLANT else f"{sample_id} ({origin})"
    if key in taken and cast is not None:
        key = f"{key} {cast:%Y-%m-%d}"
    stem, number = key, 1
    while key in taken:
        number += 1
        key = f"{stem} #{number}"
    taken.add(key)
    return key


def _with_sample_dates(rows: pd.DataFrame, current: dict[str, _Namesake]) -> pd.DataFrame:
    """Count ages from the cast date on record, which the row may lack or QA may have corrected."""
    casts = pd.Series({key: sample.cast for key, sample in current.items()}, dtype=object)
    cast = pd.to_datetime(rows["sample_key"].map(casts)).fillna(rows["cast_date"])
    origin = rows["sample_key"].map({key: sample.origin for key, sample in current.items()})
    moved = cast.notna() & (cast != rows["cast_date"])
    rows = rows.assign(origin=origin.astype("str").fillna(rows["origin"]))
    if not moved.any():
        return rows
    dated = moved & is_dated(rows)
    times = complete_times(
        rows.assign(
            cast_date=cast,
            test_date=rows["test_date"].mask(moved & ~dated),
            age_days=rows["age_days"].mask(dated),
        )
    )
    # What the row left blank stays so until it has been matched, since a blank agrees with all.
    blank = rows["cast_date"].isna()
    return times.assign(
        cast_date=times["cast_date"].mask(blank),
        test_date=times["test_date"].mask(blank & ~dated),
    )


def _planned_ages(rows: pd.DataFrame, stored: pd.DataFrame, settings: Settings) -> pd.Series:
    usual = (*settings.site.break_ages_days, settings.site.target_age_days)
    plans: dict[str, Plan] = defaultdict(lambda: Plan(usual))
    stored = stored[stored["sample_key"].isin(rows["sample_key"])]
    on_record = _reports(stored).assign(is_live=stored["status"].isin(LIVE)).drop_duplicates()
    for key, *cells, is_live in _tuples(on_record):
        plans[key].note(Report(*cells), is_live=is_live)
    reports, by_sample = _reports(rows), defaultdict(set)
    distinct = [(key, Report(*cells)) for key, *cells in _tuples(reports.drop_duplicates())]
    for key, report in distinct:
        by_sample[key].add(report)
    breaks = {key: plans[key].place(own) for key, own in by_sample.items()}
    planned = np.array([breaks[key][report] for key, report in distinct], dtype=float)
    alike = reports.groupby(list(reports), dropna=False, sort=False).ngroup()
    return pd.Series(planned[alike], rows.index)


def _reports(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each row's sample, and then the cells of its `Report`."""
    return rows[["sample_key", "planned_age_days", "age_days"]].assign(
        is_dated=is_dated(rows), is_broken=rows["state"].isin(BROKEN)
    )


def _tuples(frame: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """Yield each row's cells, with None for a blank, so that equal rows are equal keys."""
    columns = []
    for _, cells in frame.items():
        # Making an object of each cell is slow, and most are repeats. A blank's code is -1.
        codes, distinct = pd.factorize(cells)
        columns.append(np.array([*distinct, None], dtype=object)[codes].tolist())
    return zip(*columns, strict=True)

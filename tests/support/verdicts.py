"""Samples written out by hand, as types and as a lab's rows, for the tests of verdicts."""

from datetime import date, datetime, timedelta
from itertools import count

import pandas as pd
from support.intake import Lab

from stopewatch.actions.verdicts.samples import judged
from stopewatch.domain.record.entities import Break, Sample, Specimen
from stopewatch.domain.record.states import BreakState, Origin, Query, State, Status
from stopewatch.domain.settings import Settings
from stopewatch.domain.verdicts.samples import judge

TODAY = date(2025, 6, 30)
SOFT = "too soft"
ENGINEER = {"who": "Eve", "reason": "Cores from <this> lift reached target"}
_ids = count(1)


def specimen(strength, status=Status.ACCEPTED, query=None, lineage_id=None, shape=None, **stated):
    value_id = next(_ids)
    state, ucs_mpa = (State.TOO_SOFT, None) if strength == SOFT else (State.MEASURED, strength)
    return Specimen(
        value_id, lineage_id or value_id, None, state, status, query, None, None, ucs_mpa, shape,
        1, datetime(2025, 1, 1), stated,
    )  # fmt: skip


def held(strength):
    return specimen(strength, Status.HELD, Query.HELD)


def corrected(old, new, **stated):
    """Return a result in use, and a held correction of it."""
    first = specimen(old)
    return [first, specimen(new, Status.HELD, Query.CORRECTION, first.lineage_id, **stated)]


def sample(breaks, *, days_old=100, target=(1.0, 28), origin="plant", stope="A", pour_id=None):
    """`breaks` gives each planned age a state, such as "due", or its strengths or specimens."""
    cast_date = TODAY - timedelta(days=days_old)
    made = []
    for age, given in sorted(breaks.items()):
        due_on = cast_date + timedelta(days=age)
        if given in list(BreakState):
            made.append(Break(age, BreakState(given), due_on, ()))
        else:
            listed = given if isinstance(given, list) else [given]
            specimens = tuple(s if isinstance(s, Specimen) else specimen(s) for s in listed)
            made.append(Break(age, BreakState.MADE, due_on, specimens))
    key = f"S{next(_ids)}"
    return Sample(
        key, key, Origin(origin), cast_date, stope, pour_id, None, None, *target, {}, tuple(made)
    )


def judge_all(*samples, acceptances=None, **settings):
    return judge(samples, Settings.model_validate(settings), TODAY, acceptances or {})


COLUMNS = [
    "sample_id", "specimen_id", "pour_id", "stope", "pour_type", "origin", "cast_date",
    "binder_pct", "solids_pct", "slump_mm", "dry_tonnes", "target_mpa", "target_age_days",
    "age_days", "ucs_mpa",
]  # fmt: skip


def rows(name, days_old, breaks, **cells):
    """Return a sample's rows, cast so many days ago. A break of None is still to come."""
    usual = {"sample_id": name, "pour_id": f"P-{name}", "stope": "14-1", "pour_type": "main"}
    usual |= {"binder_pct": 5, "solids_pct": 75, "slump_mm": 200, "target_mpa": 1.0}
    usual |= {"cast_date": date.today() - timedelta(days=days_old)}
    return [
        usual | {"specimen_id": f"{name}-{age}-{n}", "age_days": age, "ucs_mpa": ucs_mpa} | cells
        for age, given in breaks.items()
        for n, ucs_mpa in enumerate(given if isinstance(given, list) else [given])
    ]


class Mine(Lab):
    """A site with targets and stopes, and no model."""

    def __init__(self, folder, more=""):
        super().__init__(folder, COLUMNS, more)
        self.files = count(1)

    def send(self, *samples):
        lines = [",".join(COLUMNS)] + [
            ",".join("" if row.get(name) is None else str(row[name]) for name in COLUMNS)
            for each in samples
            for row in each
        ]
        return self.take("\n".join(lines), f"lab-{next(self.files)}.csv")

    def verdict(self, stope="14-1"):
        return judged(self.site).stopes[stope].verdict

    def value_id(self, specimen_id):
        values = self.values()
        return int(values.loc[values["specimen_id"] == specimen_id, "value_id"].item())


def plain_count(table, by, today, target_age_days=28):
    """Judge a long table with pandas alone, for a lab whose last break is at the target age."""
    age = table["planned_age_days" if "planned_age_days" in table else "age_days"]
    cast = pd.to_datetime(table["cast_date"])
    days_old = (pd.Timestamp(today) - cast).dt.days
    tests = table.assign(age=age, is_late=days_old > table["age_days"]).groupby([*by, "age"])
    tests = tests.agg(
        mpa=("ucs_mpa", "mean"), target=("target_mpa", "max"), is_late=("is_late", "any")
    )
    verdicts = {}
    for name, own in tests.groupby(level=by):
        made = own.dropna(subset="mpa")
        last_age = made.index.get_level_values("age").max()
        if len(made) and round(made["mpa"].iloc[-1], 9) >= own["target"].max():
            verdicts[name] = "pass"
        elif last_age == target_age_days:
            verdicts[name] = "fail"
        else:
            verdicts[name] = "missed" if own["is_late"].iloc[-1] else "pending"
    return pd.Series(verdicts)

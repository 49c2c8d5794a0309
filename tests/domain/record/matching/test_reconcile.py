"""The pure reconciliation, on a ledger that applies its plans as the warehouse does."""

from collections import Counter
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stopewatch.domain.record.ages import true_ages
from stopewatch.domain.record.cells import plain_ids, typed
from stopewatch.domain.record.matching.placement import placed
from stopewatch.domain.record.matching.reconcile import Arrival, reconcile
from stopewatch.domain.settings import parse_settings

SETTINGS = parse_settings("[columns.binder_pct]\n[columns.solids_pct]\n[columns.age_days]")
FACTS = [
    *("sample_id", "specimen_id", "origin", "cast_date", "test_date", "planned_age_days"),
    *("operator", "ucs_mpa", *SETTINGS.inputs),
]
KEPT = ["sample_key", "lineage_id", "status", "absent", "workbook_id", "file_id"]
IDS = {
    "specimens": [],
    "samples": ["specimen_id"],
    "dates": ["specimen_id", "sample_id"],
    "none": ["specimen_id", "sample_id", "cast_date"],
}
few = settings(max_examples=6)


class Ledger:
    def __init__(self, *files):
        self.rows, self.n_files, self.workbooks = [], 0, {}
        for file in files:
            self.take(file)

    def take(self, file, name=None, entry=False):
        """Return how many rows were of each kind, with `vanished` among them."""
        self.n_files += 1
        file = true_ages(typed(file.reset_index(drop=True).reindex(columns=FACTS), SETTINGS))
        file = file.assign(
            state=np.where(file["ucs_mpa"].isna(), "pending", "measured"),
            sample_ref=plain_ids(file["sample_id"]),
            source_sheet="",
            source_row=file.index + 2,
            source_column="UCS",
        )
        stored = typed(pd.DataFrame(self.rows, columns=[*file, *KEPT]), SETTINGS)
        file = placed(file, stored, SETTINGS, date(2026, 1, 1), entry=entry)
        arrival = Arrival(entry, self.workbooks.get(name), usual_specimens=2)
        found = reconcile(stored, file, FACTS, SETTINGS, arrival)
        workbook_id = None if entry else found.workbook_id or self.n_files
        if name:
            self.workbooks[name] = workbook_id
        for row in found.rows.to_dict("records"):
            kind, partner = row["match_kind"], row["partner"]
            if kind == "successor" or (
                kind == "correction" and self.rows[partner]["status"] == "held"
            ):
                self.rows[partner]["status"] = "replaced"
            if kind != "duplicate":
                row["lineage_id"] = (
                    len(self.rows) if kind == "new" else self.rows[partner]["lineage_id"]
                )
                row["status"] = "held" if kind == "correction" else "accepted"
                self.rows.append(
                    row
                    | {
                        "absent": False,
                        "workbook_id": workbook_id or np.nan,
                        "file_id": self.n_files,
                    }
                )
        for position in found.vanished:
            self.rows[position]["absent"] = True
        return +Counter({**Counter(found.rows["match_kind"]), "vanished": len(found.vanished)})

    def confirm(self):
        for held in [row for row in self.rows if row["status"] == "held"]:
            for row in self.rows:
                if row["lineage_id"] == held["lineage_id"]:
                    row["status"] = "accepted" if row is held else "replaced"

    def in_use(self, state="measured"):
        rows = [row for row in self.rows if (row["status"], row["state"]) == ("accepted", state)]
        return sorted(row["ucs_mpa"] for row in rows)


def workbook(ids, seed=0, samples=range(6), specimens=2):
    """Coarse strengths, so that equal replicates and equal rows are common."""
    rows = []
    for sample in samples:
        random = np.random.default_rng([seed, sample])
        rows += [
            {
                "sample_id": f"S{sample}",
                "specimen_id": "ABC"[specimen],
                "cast_date": pd.Timestamp("2024-01-01") + pd.Timedelta(days=sample),
                "binder_pct": 4 + sample / 2,
                "solids_pct": 74.0,
                "age_days": age,
                "ucs_mpa": round(age / 28 + random.integers(1, 4) / 10, 2),
            }
            for age in (7.0, 28.0)
            for specimen in range(specimens)
        ]
    return pd.DataFrame(rows).drop(columns=IDS[ids])


def edited(file, row, **cells):
    file = file.copy()
    file.loc[row, list(cells)] = list(cells.values())
    return file


any_ids, seeds, rows = st.sampled_from(list(IDS)), st.integers(0, 10**6), st.integers(0, 23)
each_ids = pytest.mark.parametrize("ids", IDS)


@few
@given(any_ids, seeds)
def test_equal_replicates_are_kept_and_a_shuffled_copy_adds_nothing(ids, seed):
    file = workbook(ids, seed)
    ledger = Ledger(file)
    assert ledger.take(file.sample(frac=1, random_state=seed)) == {"duplicate": len(file)}
    assert ledger.in_use() == sorted(file["ucs_mpa"])


@few
@given(any_ids, seeds)
def test_a_workbook_that_grows_and_is_filled_in_ends_as_its_last_edition(ids, seed):
    file, random = workbook(ids, seed, specimens=3), np.random.default_rng(seed)
    entered = random.integers(0, 3, len(file))
    broken = entered + random.integers(0, 2, len(file))
    ledger = Ledger()
    for day in range(4):
        edition = file.assign(ucs_mpa=file["ucs_mpa"].where(broken <= day))[entered <= day]
        assert ledger.take(edition).keys() <= {"new", "duplicate", "successor"}
        assert ledger.in_use() == sorted(edition["ucs_mpa"].dropna())
        assert len(ledger.in_use("pending")) == edition["ucs_mpa"].isna().sum()


@settings(max_examples=20)
@given(
    any_ids,
    seeds,
    rows,
    st.sets(st.sampled_from(["ucs_mpa", "solids_pct", "age_days"]), min_size=1, max_size=2),
)
def test_an_edited_row_awaits_qa_and_is_never_counted_twice(ids, seed, row, columns):
    file = workbook(ids, seed)
    new = edited(file, row, **{name: file.loc[row, name] + 1 for name in columns})
    grown = pd.concat([new, workbook(ids, seed, [6])])
    ledger = Ledger(file)
    assert ledger.take(grown) == {"duplicate": 23, "correction": 1, "new": 4}
    assert ledger.take(grown) == {"duplicate": 28}
    ledger.confirm()
    assert ledger.take(file)["duplicate"] == 24
    assert ledger.in_use() == sorted(grown["ucs_mpa"])


@few
@given(any_ids, seeds, rows, st.sampled_from(["solids_pct", "age_days"]))
def test_a_row_edited_twice_in_a_sheet_sorted_anew_is_not_counted_twice(ids, seed, row, other):
    file = workbook(ids, seed)
    new = edited(file, row, ucs_mpa=3.0, **{other: file.loc[row, other] + 1})
    ledger = Ledger(file)
    assert ledger.take(new.sample(frac=1, random_state=seed)) == {"duplicate": 23, "correction": 1}
    assert ledger.in_use() == sorted(file["ucs_mpa"])


@few
@given(any_ids, seeds, st.integers(0, 19))
def test_a_deleted_row_is_queried_once_and_new_rows_still_go_in(ids, seed, row):
    file = workbook(ids, seed)
    later = pd.concat([file.drop(row), workbook(ids, seed, [6])])
    ledger = Ledger(file)
    assert ledger.take(later) == {"duplicate": 23, "vanished": 1, "new": 4}
    assert ledger.take(later) == {"duplicate": 27}


@few
@given(any_ids, seeds)
def test_a_separate_file_under_the_same_name_is_all_new_and_nothing_vanishes(ids, seed):
    ledger = Ledger()
    ledger.take(workbook(ids, seed), name="today.csv")
    assert ledger.take(workbook(ids, seed + 1, range(6, 9)), name="today.csv") == {"new": 12}


@each_ids
def test_an_extract_with_new_rows_makes_nothing_vanish(ids):
    ledger = Ledger(workbook(ids))
    assert ledger.take(workbook(ids, samples=range(5, 8))) == {"duplicate": 4, "new": 8}


@each_ids
def test_a_later_age_in_a_file_of_its_own_fills_the_pending_breaks(ids):
    file = workbook(ids)
    ledger = Ledger(file.assign(ucs_mpa=file["ucs_mpa"].where(file["age_days"] == 7)))
    assert ledger.take(file[file["age_days"] == 28]) == {"successor": 12}


@each_ids
def test_an_old_edition_does_not_reopen_breaks_that_were_made(ids):
    file = workbook(ids)
    old = edited(file, 3, ucs_mpa=np.nan)
    ledger = Ledger(old, file)
    assert ledger.take(old)["duplicate"] == 24
    assert ledger.in_use("pending") == []


@each_ids
def test_mending_a_whole_column_corrects_every_row(ids):
    file = workbook(ids)
    assert Ledger(file.assign(solids_pct=0.74)).take(file) == {"correction": 24}


@each_ids
def test_a_column_added_or_dropped_duplicates_nothing(ids):
    file = workbook(ids)
    ledger = Ledger(file.iloc[:12].drop(columns="solids_pct"), file.iloc[12:])
    assert ledger.take(file.assign(operator="Li")) == {"duplicate": 24}
    assert ledger.take(file.drop(columns="solids_pct")) == {"duplicate": 24}


def test_a_second_campaign_on_the_same_mixes_is_new():
    file = workbook("none")
    assert Ledger(file).take(file.assign(ucs_mpa=file["ucs_mpa"] + 0.03)) == {"new": 24}


def test_a_known_specimen_in_a_file_of_its_own_is_a_correction():
    file = workbook("specimens")
    assert Ledger(file).take(edited(file, 5, ucs_mpa=3.0).iloc[[5]]) == {"correction": 1}


def test_a_restarted_sample_number_is_another_sample():
    file = workbook("specimens")
    assert Ledger(file).take(file.iloc[:2].assign(cast_date=pd.Timestamp("2025-01-01"))) == {
        "new": 2
    }


def test_the_old_workbook_adds_nothing_after_a_chain_of_corrections():
    def edition(*strengths):
        return workbook("none", samples=[0], specimens=3).assign(ucs_mpa=[*strengths, 1, 2, 3])

    ledger = Ledger(edition(1.2, 1.3, 1.4))
    for strengths in ((1.2, 1.3, 1.5), (1.2, 1.4, 1.5), (1.3, 1.4, 1.5)):
        assert ledger.take(edition(*strengths))["correction"] == 1
        ledger.confirm()
    assert ledger.take(edition(1.2, 1.3, 1.4)) == {"duplicate": 6}


def test_saving_as_text_may_round_numbers_and_strip_zeros_from_ids():
    file = workbook("samples").assign(sample_id=lambda f: f["sample_id"].str.replace("S", "00"))
    file[["ucs_mpa", "binder_pct"]] *= 1.0123456789
    saved = file.round({"ucs_mpa": 2, "binder_pct": 1}).assign(sample_id=file["sample_id"].str[2:])
    assert Ledger(file).take(saved) == {"duplicate": 24}


def test_one_more_decimal_is_an_edit_and_not_rounding():
    file = workbook("samples").assign(ucs_mpa=1.2)
    assert Ledger(file).take(edited(file, 0, ucs_mpa=1.21))["correction"] == 1


@pytest.mark.parametrize("ids", ["samples", "dates", "none"])
def test_an_entry_that_repeats_the_workbook_adds_nothing(ids):
    file = workbook(ids)
    ledger = Ledger(file)
    assert ledger.take(file.iloc[:2], entry=True) == {"duplicate": 2}
    assert ledger.take(file.iloc[[0]], entry=True) == {"duplicate": 1}


@pytest.mark.parametrize("ids", ["samples", "dates", "none"])
def test_equal_specimens_entered_one_at_a_time_are_two_and_the_workbook_repeats_both(ids):
    one, ledger = workbook(ids).iloc[[0]], Ledger()
    assert [ledger.take(one, entry=True) for _ in range(2)] == [{"new": 1}] * 2
    assert ledger.take(pd.concat([one, one])) == {"duplicate": 2}


def test_an_entry_that_may_be_a_repeat_or_the_missing_replicate_is_put_to_qa():
    one = workbook("samples").iloc[[0]]
    assert Ledger(one).take(one, entry=True) == {"correction": 1}


def test_an_entry_for_a_known_specimen_is_a_duplicate_or_a_correction():
    file = workbook("specimens")
    ledger = Ledger(file)
    assert ledger.take(file.iloc[[0]], entry=True) == {"duplicate": 1}
    assert ledger.take(file.iloc[[0]].assign(ucs_mpa=3.0), entry=True) == {"correction": 1}


@pytest.mark.parametrize(
    ("age_days", "outcome"), [(28, "successor"), (27, "successor"), (33, "successor"), (14, "new")]
)
def test_a_break_near_its_planned_age_ends_the_pending_one(age_days, outcome):
    due = workbook("samples", samples=[0], specimens=1).iloc[[1]].assign(ucs_mpa=np.nan)
    ledger = Ledger(due)
    assert ledger.take(due.assign(age_days=float(age_days), ucs_mpa=1.1), entry=True) == {
        outcome: 1
    }

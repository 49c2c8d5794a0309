"""One true, simulated lab history, told to a site through a random mixture of its ways in."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd
from support.intake import MIX, Lab

from stopewatch.actions.ingest import intake, results
from stopewatch.domain.record import typed_rows

START = pd.Timestamp("2024-02-05")
SAMPLE = ["sample_id", "cast_date", "stope", "binder_pct", "solids_pct"]
BREAK = ["sample_id", "cast_date", "planned_age_days"]


@dataclass(frozen=True)
class Tally:
    specimens: int
    counted_twice: int
    lost: int
    # The history has no slip in it, so all that QA is shown is needless.
    sent_to_qa: int


def true_history(random, weeks, start=START):
    """Days with several samples of one mix, breaks a little off, and replicates often equal."""
    rows, replicates = [], random.integers(2, 4)
    days = np.sort(random.integers(0, 7 * weeks, 5 * weeks))
    for number, day in enumerate(days, 1):
        cast, binder = start + timedelta(days=int(day)), random.choice([4.0, 6.0])
        sample = [f"S{number}", cast, f"14-{day // 20}", binder, 74.0]
        for planned in (7, 28):
            age = planned + random.choice([0, 0, 0, -1, 1, 2])
            mean = 0.04 * binder * age**0.5 * random.lognormal(0, 0.08)
            rows += [
                dict(zip(SAMPLE, sample, strict=True))
                | {
                    "specimen_id": f"{planned}{'ABC'[place]}",
                    "planned_age_days": planned,
                    "test_date": cast + timedelta(days=int(age)),
                    "ucs_mpa": round(mean * random.lognormal(0, 0.04), 2),
                }
                for place in range(replicates)
            ]
    return pd.DataFrame(rows)


class Telling:
    """A lab's habits, drawn once, and then each week's entries and files."""

    def __init__(self, folder, seed, weeks):
        self.random = random = np.random.default_rng(seed)
        self.lab = Lab(folder, (*MIX, "sample_id", "cast_date", "stope"))
        self.weeks, self.truth = weeks, true_history(random, weeks)
        self.told = pd.Series(False, self.truth.index)
        self.known = set()
        self.ids_in_files, self.ids_in_entries = random.random(2) < 0.5
        self.layout = random.choice(["wide", "long", "long with no test date"])
        self.cut_by = random.choice(["cast_date", "test_date"])
        self.last_year = self.truth.iloc[:0]
        if random.random() < 0.5:
            self.last_year = true_history(random, weeks, START - timedelta(days=364))
            self.send(self.as_sheet(self.last_year, START), "last year.csv")

    def play(self):
        for week in range(1, self.weeks + 6):
            today = START + timedelta(days=7 * week)
            ways = [
                self.register,
                self.forms,
                self.posts,
                self.workbook,
                self.export,
                self.day_file,
            ]
            for way in self.random.choice(ways, self.random.integers(1, 4), replace=False):
                way(today)
        return self.tally()

    def register(self, today):
        new = self.truth[
            (self.truth["cast_date"] < today) & ~self.truth["sample_id"].isin(self.known)
        ]
        planned = new.drop_duplicates(BREAK)[[*SAMPLE, "planned_age_days"]]
        self.enter(planned, "form")
        self.known |= set(new["sample_id"])

    def forms(self, today):
        """Some of the week's breaks, whether or not a file has brought them already."""
        for _, rows in list(self.this_week(today).groupby(BREAK))[: self.random.integers(1, 3)]:
            self.enter(self.with_ids(rows, self.ids_in_entries), "form")
            self.note(rows)

    def posts(self, today):
        rows = self.with_ids(self.this_week(today), self.ids_in_entries)
        style = self.random.choice(["whole", "bare", "singly"])
        if style == "bare":
            rows = rows[rows["sample_id"].isin(self.known)]
            bare = rows.drop(columns=[*SAMPLE[1:], "test_date"])
            self.enter(bare.rename(columns={"planned_age_days": "age_days"}), "api")
        elif style == "singly":
            rows = rows.merge(rows[BREAK].head(1), on=BREAK, how="left", indicator=True).set_axis(
                rows.index
            )
            rows = rows[rows.pop("_merge") == "both"]
            for index in rows.index:
                self.enter(rows.loc[[index]].drop(columns="planned_age_days"), "api")
        else:
            self.enter(rows.drop(columns="planned_age_days"), "api")
        self.note(rows)

    def workbook(self, today):
        self.file(self.truth[self.truth["cast_date"] < today], today, "register.csv")

    def export(self, today):
        """The last 30 days, by one date or the other."""
        cut_by = "cast_date" if self.layout == "wide" else self.cut_by
        recent = self.truth[cut_by].between(today - timedelta(days=30), today, inclusive="left")
        self.file(self.truth[recent], today, f"export {today:%m%d}.csv")

    def day_file(self, today):
        self.file(self.this_week(today), today, "today.csv")

    def this_week(self, today):
        tested = self.truth["test_date"]
        return self.truth[tested.between(today - timedelta(days=7), today, inclusive="left")]

    def file(self, rows, today, name):
        if len(rows):
            self.send(self.as_sheet(rows, today), name)
            self.note(rows[rows["test_date"] < today])
            self.known |= set(rows["sample_id"])

    def as_sheet(self, rows, today):
        made = rows["test_date"] < today
        rows = rows.assign(
            ucs_mpa=rows["ucs_mpa"].where(made), test_date=rows["test_date"].where(made)
        )
        if self.layout == "wide":
            sheet = rows.drop_duplicates("sample_id").set_index("sample_id")[SAMPLE[1:]]
            for planned, own in rows.groupby("planned_age_days"):
                sheet[f"Test date {planned} d"] = own.groupby("sample_id")["test_date"].first()
                for number, (_, cells) in enumerate(own.groupby("specimen_id"), 1):
                    sheet[f"UCS {planned} d {number} (MPa)"] = cells.set_index("sample_id")[
                        "ucs_mpa"
                    ]
            sheet = sheet.reset_index()
        else:
            sheet = self.with_ids(rows, self.ids_in_files).rename(
                columns={"planned_age_days": "age_days"}
            )
            sheet = sheet if self.layout == "long" else sheet.drop(columns="test_date")
        order = self.random.choice(["as entered", "newest first", "shuffled"], p=[0.6, 0.2, 0.2])
        if order == "shuffled":
            return sheet.sample(frac=1, random_state=self.random)
        return sheet if order == "as entered" else sheet.iloc[::-1]

    def with_ids(self, rows, has_ids):
        return rows if has_ids else rows.drop(columns="specimen_id")

    def note(self, rows):
        self.told[rows.index] = True

    def enter(self, rows, channel):
        if len(rows):
            content = typed_rows.encode(rows.to_dict("records"))
            self.send(content, f"entry{typed_rows.SUFFIX}", channel)

    def send(self, content, name, channel="upload"):
        site = self.lab.site
        file_id = self.lab.receive(content, name, channel)
        given = intake.read_pending(site, file_id)
        plan = given and intake.validate(site, given)
        assert plan, intake.file_state(site, file_id)["reason"]
        intake.store(site, given, plan)

    def tally(self):
        def specimens(frame):
            return Counter(frame[[*BREAK, "ucs_mpa"]].itertuples(index=False, name=None))

        true = specimens(pd.concat([self.last_year, self.truth[self.told]]))
        in_use, held = (
            specimens(results.load_values(self.lab.site, statuses=(status,)))
            for status in ("accepted", "held")
        )
        twice, lost = (in_use - true).total(), (true - in_use - held).total()
        return Tally(true.total(), twice, lost, self.lab.counts()["to_review"])

import io
from datetime import date, timedelta

import pandas as pd
import pytest
from support.monitored import Monitored
from support.verdicts import Mine, plain_count, rows

from stopewatch.actions.verdicts.samples import judged
from stopewatch.simulation.plant import Loss, simulate

REGISTER = b"""\
Sample,Date cast,Stope,Pour type,Binder (% of solids),Solids (%),Design UCS (kPa),\
Design age (days),\
28 day,,,56 day,,
,,,,,,,,Date tested,UCS A (kPa),UCS B (kPa),Date tested,UCS A (kPa),UCS B (kPa)
K1,2025-02-03,7-1,Plug,7.2,74.0,900,28,2025-03-05,871,890,,,
K2,2025-02-06,7-1,Main,4.4,74.5,450,56,2025-03-06,391,402,2025-04-04,540,551
K3,2025-02-20,7-2,Main,4.6,75.1,450,56,2025-03-19,410,395,2025-04-17,503,512
"""


def test_verdicts_agree_with_a_plain_count_of_a_simulated_plant(tmp_path, cli):
    start = date.today() - timedelta(days=99)
    content = simulate(4, days=100, start=start, losses=[Loss(0.35, 40, until_day=60)]).csv(94)
    made = Monitored.made_from(tmp_path, content)
    table = pd.read_csv(io.BytesIO(content))
    expected = plain_count(table, ["sample_id"], made.site.today())
    expected.index = expected.index.get_level_values(0)
    assert set(expected) == {"pass", "fail", "pending", "missed"}

    counts = cli("compliance", "--site", tmp_path, "--out", tmp_path / "out.csv")["counts"]
    written = pd.read_csv(tmp_path / "out.csv", index_col="sample_id")
    assert written["verdict"].to_dict() == expected.to_dict()
    assert counts == expected.value_counts().to_dict() | {"unclear": 0}
    for stope, own in expected.groupby(table.groupby("sample_id")["stope"].first()):
        plain = (
            "failed" if "fail" in set(own) else "passed" if set(own) == {"pass"} else "incomplete"
        )
        assert judged(made.site).stopes[stope].verdict == plain


def test_each_sample_of_a_wide_register_is_judged_at_its_own_age(tmp_path, cli):
    site = Monitored.made_from(tmp_path, REGISTER).site
    cli("compliance", "--site", tmp_path, "--out", tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv")
    assert written[["verdict", "ucs_mpa", "age_days"]].values.tolist() == [
        ["fail", 0.8805, 30],
        ["pass", 0.5455, 57],
        ["pass", 0.5075, 56],
    ]
    assert {name: fill.verdict for name, fill in judged(site).stopes.items()} == {
        "7-1": "failed",
        "7-2": "passed",
    }


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    mine = Mine(tmp_path_factory.mktemp("mine"))
    mine.send(
        rows("=A1", 60, {28: 0.5}),
        rows("B", 50, {28: "too soft"}, stope="14-10"),
        rows("C", 40, {28: 1.5}),
        rows("Bare", 40, {28: 1.5}, target_mpa=None),
        rows("Trial", 40, {28: 0.5}, origin="trial"),
    )
    return mine


def test_a_period_and_a_stope_are_taken_exactly(mine, cli):
    def failing(*options, **more):
        answer = cli("compliance", "--site", mine.folder, *options, **more)
        return answer if more else answer["counts"]["fail"]

    day = date.today() - timedelta(days=50)
    assert (failing(), failing("--stope", "14-1"), failing("--from", day, "--to", day)) == (2, 1, 1)
    assert "latest stopes are 14-1, 14-10" in failing("--stope", "14", exits=1)
    assert "after its end" in failing("--from", date.today(), "--to", day, exits=1)


def test_the_table_has_every_sample_with_a_target_and_the_counts_only_the_plants(mine, cli):
    answer = cli("compliance", "--site", mine.folder, "--out", mine.folder / "out.csv")
    written = pd.read_csv(mine.folder / "out.csv")
    assert written[["sample_id", "ucs_mpa", "origin"]].values.tolist() == [
        ["'=A1", 0.5, "plant"],
        ["B", 0, "plant"],
        ["C", 1.5, "plant"],
        ["Trial", 0.5, "trial"],
    ]
    assert (sum(answer["counts"].values()), answer["without_target"]) == (3, 1)

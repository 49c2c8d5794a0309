from datetime import date
from pathlib import Path

import pytest
from support.monitored import Monitored
from support.operations import configure
from support.verdicts import ENGINEER, Mine, rows
from support.web import Browser, text_of

from stopewatch.actions.attention import needs_attention
from stopewatch.actions.ingest import review
from stopewatch.actions.verdicts.month_report import month_report
from stopewatch.domain.months import Month
from stopewatch.simulation.plant import simulate

MARCH = Month.parse("2025-03")


def cast(name, day, breaks, **cells):
    return rows(name, 0, breaks, cast_date=day, **cells)


@pytest.fixture
def mine(tmp_path):
    mine = Mine(tmp_path, "[design]\nprice_per_t = {binder = 200, tailings = 5}\n")
    plug = {"pour_type": "plug", "binder_pct": 8, "target_mpa": 1.5}
    mine.send(
        cast("Feb", "2025-02-20", {28: 0.7}),
        cast("Night", "2025-02-28", {28: 1.1}, pour_id="P1", dry_tonnes=1000),
        cast("A", "2025-03-01", {28: [0.9, 1.1]}, pour_id="P1", dry_tonnes=1000),
        cast("B", "2025-03-02", {28: [1.8, 2.2]}, pour_id="P2", dry_tonnes=300),
        cast("C", "2025-03-02", {7: 0.5}, pour_id="P2", dry_tonnes=200),
        cast("D", "2025-03-31", {28: 1.2}, dry_tonnes=100, **plug),
        cast("E", "2025-03-31", {28: 1.6}, **plug),
        cast("Trial", "2025-03-10", {28: 3.0}, origin="trial", dry_tonnes=900),
    )
    return mine


def test_the_months_figures_are_those_worked_by_hand(mine, cli):
    report = cli("report", "--month", "2025-03", "--site", mine.folder)
    main, plug = report["recipes"]
    assert (main["n_tests"], main["mean_mpa"], main["counts"]["missed"]) == (2, 1.5, 1)
    assert (main["pass_rate"], plug["pass_rate"]) == (pytest.approx(2 / 3), 0.5)
    assert (main["cv_between"], main["cv_within"]) == pytest.approx((0.4714, 0.1414), abs=1e-4)
    assert report["failed_from_earlier"] == ["Feb"]
    # Half of P1, which began in February; both parts of P2; and the one plug with tonnes.
    binder_t = 0.05 * (500 + 300 + 200) + 0.08 * 100
    assert report["binder"] == pytest.approx(
        {"dry_tonnes": 1100, "binder_t": binder_t, "cost": 200 * binder_t}
        | {"saving_t": None, "saving_cost": None}
    )
    page = Path(report["report"]).read_text()
    assert "1 sample has no tonnes" in page and "no champion model yet" in page


def test_a_month_that_is_mistyped_or_before_the_record_is_refused(mine, cli):
    for month, words in {"2025-13": "not a month", "2015-03": "cast from 2025-02"}.items():
        assert words in cli("report", "--month", month, "--site", mine.folder, exits=1)
        assert words in text_of(Browser(mine.folder).get(f"/month?month={month}"))
    assert cli("report", "--month", "2025-05", "--site", mine.folder)["pass_rate"] is None


def test_a_signed_month_is_flagged_when_one_of_its_results_changes(mine):
    Browser(mine.folder).send_form("/month?month=2025-03", scope="sign", **ENGINEER)
    review.correct(mine.site, mine.value_id("Feb-28-0"), {"ucs_mpa": "0.8"}, **ENGINEER)
    assert "out of date" not in str(needs_attention(mine.site))
    review.correct(mine.site, mine.value_id("E-28-0"), {"ucs_mpa": "1.4"}, **ENGINEER)
    assert "The signed report for 2025-03 is out of date" in str(needs_attention(mine.site))


def test_volumes_give_the_same_binder_as_tonnes_and_a_surer_design_saves_less(tmp_path):
    plant = simulate(2, days=90, start=date(2025, 1, 1), roughness=0.4)
    content = plant.values[list(plant.columns)].drop(columns="dry_tonnes").to_csv(index=False)
    Monitored.made_from(tmp_path, content.encode()).retrain()
    totals = []
    for confidence in (0.8, 0.97):
        tables = {"design": {"confidence": confidence}, "compliance": {"solids_density_t_m3": 2.9}}
        totals.append(month_report(configure(tmp_path, **tables), MARCH).binder.total)

    samples = plant.values[plant.values["cast_date"].dt.month == 3].groupby("sample_id").first()
    pours = samples.groupby("pour_id")[["dry_tonnes", "binder_pct"]].mean()
    assert totals[0].binder_t == pytest.approx(pours.prod(axis=1).sum() / 100, rel=0.01)
    assert totals[0].saving_t > max(totals[1].saving_t, 0)

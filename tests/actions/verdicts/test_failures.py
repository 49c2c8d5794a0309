import pytest
from support.verdicts import ENGINEER, Mine, rows

from stopewatch import warehouse
from stopewatch.actions.attention import needs_attention
from stopewatch.actions.ingest import review
from stopewatch.actions.verdicts import alerts, statements
from stopewatch.actions.verdicts.failures import unanswered
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.warehouse.storage.rows import fetch

WEAK_PLUG = [rows(f"W{n}", 30, {28: [0.6, 0.62]}, pour_type="plug") for n in range(4)]


@pytest.fixture
def mine(tmp_path):
    return Mine(tmp_path / "site")


def waiting(mine):
    return {stope: [each.name for each in found] for stope, found in unanswered(mine.site).items()}


def test_recent_failures_need_one_answer_for_each_stope_and_stay_failed(mine, cli):
    mine.send(*WEAK_PLUG, rows("N1", 30, {28: 0.5}, stope=None), rows("G1", 30, {28: 1.2}))
    attention = cli("status", "--site", mine.folder)["attention"]
    assert len(attention) == 2 and "Stope 14-1 has failed, and 4 failures" in attention[0]

    cli("answer-failure", "--stope", "14-1", "--reason", "Barricade kept", "--site", mine.folder)
    assert waiting(mine) == {None: ["N1"]} and mine.verdict() == "failed"
    statements.answer(mine.site, None, **ENGINEER)
    status = cli("status", "--site", mine.folder)
    assert status["attention"] == [] and status["failed_stopes"] == ["14-1"]
    with pytest.raises(StopewatchError, match="awaits an answer"):
        statements.answer(mine.site, "14-1", **ENGINEER)


def test_an_imported_history_is_no_queue_and_sends_no_alert(mine, cli):
    mine.send(*(rows(f"H{n}", 400 - 20 * n, {28: 0.7}, stope=f"S{n}") for n in range(10)))
    mine.send(rows("Older", 900, {28: 0.7}))
    assert waiting(mine) == {} and alerts.announce(mine.site) == []
    assert cli("status", "--site", mine.folder)["stopes"]["failed"] == 11


def test_a_lab_that_is_behind_with_its_files_still_has_its_newest_failure_raised(mine):
    mine.send(rows("H1", 400, {28: 0.7}))
    mine.send(rows("L1", 300, {28: 0.7}))
    assert waiting(mine) == {"14-1": ["L1"]}


def test_an_unanswered_failure_outlasts_time_and_a_correction_of_its_slump(mine):
    mine.send(rows("W1", 130, {28: 0.6}))
    with warehouse.transaction(mine.site.database) as db:
        db.execute("UPDATE records SET stored_at = stored_at - INTERVAL 100 DAYS")
        db.execute("UPDATE verdicts_began SET began_at = began_at - INTERVAL 100 DAYS")
    review.correct(mine.site, mine.value_id("W1-28-0"), {"slump_mm": "210"}, **ENGINEER)
    assert waiting(mine) == {"14-1": ["W1"]}


def test_failures_from_long_before_an_upgrade_are_history(mine):
    mine.send(rows("W1", 130, {28: 0.6}))
    with warehouse.transaction(mine.site.database) as db:
        db.execute("UPDATE records SET stored_at = stored_at - INTERVAL 100 DAYS")
    assert waiting(mine) == {}


def test_each_failure_is_alerted_once_and_a_later_one_again(mine):
    mine.send(rows("W1", 56, {28: 0.6}))
    assert len(alerts.announce(mine.site)) == 1 and alerts.announce(mine.site) == []
    statements.accept(mine.site, ["W1"], **ENGINEER)
    assert mine.verdict() == "passed" and waiting(mine) == {}

    mine.send(rows("W1", 56, {56: 0.65}))
    assert mine.verdict() == "failed" and waiting(mine) == {"14-1": ["W1"]}
    alerts.announce(mine.site)
    with warehouse.reading(mine.site.database) as db:
        sent = fetch(db, "FROM notices WHERE kind = 'alarm' ORDER BY notice_id")
    assert len(sent) == 2 and "0.650 MPa at 56 days" in sent[1]["body"]


def test_only_a_failed_or_missed_sample_is_accepted_and_that_can_be_withdrawn(mine, cli):
    def accept(*words, **options):
        return cli("accept-failure", *words, "--reason", "Cored", "--site", mine.folder, **options)

    mine.send(rows("W1", 40, {28: 0.6}), rows("M1", 40, {7: 0.5}), rows("G1", 40, {28: 1.2}))
    assert "G1 is pass" in accept("W1", "G1", exits=1)
    assert "no sample 'X'" in accept("X", exits=1)
    assert mine.verdict() == "failed"
    accept("W1")
    assert mine.verdict() == "incomplete" and "already accepted" in accept("W1", exits=1)
    accept("M1")
    assert mine.verdict() == "passed"
    accept("W1", "--withdraw")
    assert mine.verdict() == "failed" and waiting(mine) == {"14-1": ["W1"]}


def test_an_acceptance_needs_a_reason(mine):
    mine.send(rows("W1", 40, {28: 0.6}))
    with pytest.raises(StopewatchError, match="reason"):
        statements.accept(mine.site, ["W1"], who="Eve", reason=" ")
    assert mine.verdict() == "failed"


def test_a_held_weak_break_is_named_and_fails_once_it_is_released(mine):
    mine.send(rows("G1", 40, {28: 1.2}), rows("W1", 30, {28: 0.6}, slump_mm=2000))
    assert mine.verdict() == "incomplete"
    assert "1 sample has no verdict yet" in [each.title for each in needs_attention(mine.site)]
    review.release(mine.site, [mine.queue()[0]["value_id"]], **ENGINEER)
    assert waiting(mine) == {"14-1": ["W1"]}


def test_a_change_to_the_sites_rule_or_target_shows_at_once(mine):
    mine.send(rows("A", 41, {28: 1.3}, target_mpa=None), rows("B", 40, {28: 0.9}, target_mpa=None))
    found = [mine.verdict()]
    for lines in ("[site]\ntarget_mpa = 1\n", "[compliance]\nmean_of_tests = 2\nfloor_pct = 85\n"):
        with (mine.folder / "site.toml").open("a") as file:
            file.write(lines)
        mine.site = Site.open(mine.folder)
        found.append(mine.verdict())
    assert found == ["incomplete", "failed", "passed"]


def test_an_id_that_was_used_twice_accepts_only_the_sample_that_is_meant(mine, cli):
    mine.send(rows("S1", 400, {28: 0.6}, stope="9-1"), rows("S1", 40, {28: 0.7}))
    words = ("accept-failure", "S1", "--reason", "Cored", "--site", mine.folder)
    assert "Add --stope" in cli(*words, exits=1)
    cli(*words, "--stope", "14-1")
    assert (mine.verdict("9-1"), mine.verdict("14-1")) == ("failed", "passed")


def test_an_impossible_target_is_held_and_passes_nothing(mine, cli):
    mine.send(
        rows("A", 40, {28: 0.6}, target_age_days=1e12), rows("B", 40, {28: 0.6}, target_mpa=-1)
    )
    assert cli("stope", "14-1", "--site", mine.folder)["counts"]["pass"] == 0
    assert cli("status", "--site", mine.folder)["stopes"]["incomplete"] == 1

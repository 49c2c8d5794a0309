import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from support.web import Browser

from stopewatch.actions.ingest import intake, results
from stopewatch.actions.monitor.alarms import training_set
from stopewatch.actions.operate import accounts
from stopewatch.actions.train import champion

DOCUMENT = Path(__file__).parents[3] / "docs" / "api.md"
ROW = {
    "sample_id": "L-1",
    "cast_date": "2024-03-04",
    "age_days": 7,
    "binder_pct": 5,
    "solids_pct": 74,
    "ucs_mpa": 0.5,
}


def connect(browser, name="LIMS", role="lab"):
    token = accounts.add_token(browser.site, name, role, who="Quinn")
    browser.headers["Authorization"] = f"Bearer {token}"
    return browser


def post(lims, rows, key="one"):
    return lims.post("/api/v1/results", json={"results": rows}, headers={"Idempotency-Key": key})


@pytest.fixture
def lims(new_site):
    return connect(Browser(new_site()))


def test_the_documented_examples_work(plant):
    lims, answers = connect(plant), []
    for example in re.findall(r"```sh\n(curl .*?)```", DOCUMENT.read_text(), flags=re.S):
        _, address, *options = shlex.split(example)
        given = list(zip(options[::2], options[1::2], strict=True))
        headers = dict(v.split(": ") for option, v in given if option == "-H" and "$" not in v)
        body = next((json.loads(value) for option, value in given if option == "--json"), None)
        address = address.replace("$API", "/api/v1")
        answer = lims.request("POST" if body else "GET", address, json=body, headers=headers)
        answers.append(answer.raise_for_status().json())
        lims.run_ingest()
    posted, _, followed, predicted, listed, compliance, stope = answers
    assert compliance["counts"]["pass"] > 0 and stope["stope"] == "ST-101"
    assert posted == {"entry_id": 4, "repeated": False}
    assert (followed["state"], followed["counts"]["accepted"]) == ("stored", 2)
    assert followed["tests"][0]["ucs_mpa"] == pytest.approx(0.535)
    assert len(predicted["predictions"]) == 1
    assert [(row["ucs_mpa"], row["binder_pct"]) for row in listed["results"]] == [
        (0.91, 5.5),
        (0.55, 5.5),
        (0.52, 5.5),
    ]


def test_every_call_is_documented(lims):
    paths = lims.get("/api/v1/openapi.json").json()["paths"]
    calls = {f"{m.upper()} {p.removeprefix('/api/v1')}" for p in paths for m in paths[p]}
    documented = set(re.findall(r"^\| `((?:GET|POST) \S+)`", DOCUMENT.read_text(), flags=re.M))
    assert documented == calls | {"GET /openapi.json"}
    assert lims.get("/api/v1/status").json()["results"] == 0
    assert {"name": "ucs_mpa", "unit": "MPa"}.items() <= (
        lims.get("/api/v1/columns").json()["columns"][4].items()
    )


def test_a_retry_stores_once_a_new_key_stores_again_and_a_reused_key_is_refused(lims):
    assert post(lims, [ROW]).json() == {"entry_id": 1, "repeated": False}
    assert post(lims, [dict(reversed(ROW.items()))]).json() == {"entry_id": 1, "repeated": True}
    assert post(lims, [ROW | {"ucs_mpa": 0.6}]).status_code == 409
    assert post(lims, [ROW], key="two").status_code == 202
    other = post(connect(lims, "Other system"), [ROW | {"ucs_mpa": 0.6}])
    assert other.json()["repeated"] is False
    lims.run_ingest()
    assert results.load_values(lims.site)["ucs_mpa"].tolist() == [0.5, 0.5, 0.6]


def test_a_retry_is_known_after_its_token_was_replaced(lims):
    post(lims, [ROW])
    accounts.revoke_token(lims.site, "LIMS", who="Quinn")
    assert post(connect(lims, "LIMS 2027"), [ROW]).json() == {"entry_id": 1, "repeated": True}


def test_a_filter_is_honoured_or_refused_and_never_ignored(lims):
    post(lims, [ROW, ROW | {"sample_id": "L-10", "ucs_mpa": 0.6}])
    lims.run_ingest()
    found = lims.get("/api/v1/results?sample_id=l-1").json()
    assert [row["sample_id"] for row in found["results"]] == ["L-1"]
    for query, says in [
        ("results?sample=L-1", "'sample' is not a parameter"),
        ("results?sample_id=", "Give a name"),
        ("results?sample_id=L-1&sample_id=L-10", "once"),
        ("results?cast_from=March", "year-month-day"),
        ("status?stope=14-1", "It takes none"),
    ]:
        answer = lims.get(f"/api/v1/{query}")
        assert answer.status_code == 400 and says in answer.json()["error"]


def test_the_entry_of_an_upload_gives_its_findings_by_row(lims):
    book = b"Sample ID,Age (d),binder_pct,Cw (%),UCS (MPa)\nA,7,5,74,0.5\nB,7,5,740,0.5\n"
    intake.receive(lims.site, book, "lab.csv", who="Lee", channel="upload")
    lims.run_ingest()
    [finding] = lims.get("/api/v1/entries/1").json()["findings"]
    wanted = {"index": None, "row": 3, "sample_id": "B", "column": "Cw (%)", "severity": "hold"}
    assert wanted.items() <= finding.items()


def test_each_kind_of_row_ends_as_documented(lims):
    strengths = [0.5, 850, "too soft"]
    rows = [ROW | {"specimen_id": str(n), "ucs_mpa": ucs} for n, ucs in enumerate(strengths)]
    followed = post(lims, [*rows, ROW | {"age_days": 28, "ucs_mpa": None}]).headers["location"]
    assert lims.get(followed).json()["state"] == "pending"
    lims.run_ingest()
    outcome = lims.get(followed).json()
    assert [outcome["counts"][k] for k in ("accepted", "held", "too_soft", "pending")] == [1] * 4
    holds = {(f["index"], f["column"]) for f in outcome["findings"] if f["severity"] == "hold"}
    assert holds == {(1, "ucs_mpa")}
    assert [test["ucs_mpa"] for test in outcome["tests"]] == [0.5]

    post(lims, [rows[0] | {"ucs_mpa": 0.6}], key="two")
    assert lims.run_ingest().corrections == 1


@pytest.mark.parametrize(
    ("rows", "status", "says"),
    [
        ([ROW | {"ucs_kpa": 500}], 400, "'ucs_kpa' is not a column"),
        ([ROW | {"ucs_mpa": "strong"}], 400, "strong"),
        ([ROW, {}], 400, "index 1"),
        ([{"ucs_mpa": 1}], 400, "age"),
        ([ROW | {"ucs_mpa": True}], 422, "ucs_mpa"),
        ([ROW | {"ucs_mpa": [1]}], 422, "ucs_mpa"),
        ([], 422, "at least 1"),
        ([ROW] * 1001, 422, "at most 1000"),
    ],
)
def test_a_bad_post_says_why_and_stores_nothing(lims, rows, status, says):
    answer = post(lims, rows)
    assert answer.status_code == status and says in answer.json()["error"]
    assert not intake.pending_files(lims.site)


def test_posting_needs_a_key_and_a_token_that_may_post(lims):
    assert (
        "idempotency-key" in lims.post("/api/v1/results", json={"results": [ROW]}).json()["error"]
    )
    assert post(connect(lims, "Dashboard", "viewer"), [ROW]).status_code == 403
    assert lims.get("/api/v1/results").status_code == 200
    lims.send_form("/accounts/tokens/revoke", "/accounts", name="Dashboard", who="Quinn")
    assert lims.get("/api/v1/results").status_code == 401


def test_a_warehouse_that_cannot_be_written_asks_for_a_retry(lims):
    lims.get("/api/v1/status")
    lims.site.database.write_bytes(b"damaged" * 1000)
    assert post(lims, [ROW]).status_code == 503


def test_predictions_are_the_champions_lowered_during_an_alarm(plant):
    mixes = training_set(plant.site).tests[list(plant.site.settings.inputs)].head(3)
    answer = connect(plant).post("/api/v1/predictions", json={"mixes": mixes.to_dict("records")})
    given, sound = answer.json(), champion.current(plant.site)[1].predict(mixes)
    assert given["loss_fraction"] > 0.2 and "Lowered" in given["note"]
    assert pd.DataFrame(given["predictions"])["predicted_mpa"].tolist() == pytest.approx(
        (sound["predicted_mpa"] * (1 - given["loss_fraction"])).tolist(), rel=0.01
    )

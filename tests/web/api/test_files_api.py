import json

import pytest
from support.web import Browser

from stopewatch.actions.ingest import intake, results
from stopewatch.actions.operate import accounts
from stopewatch.domain.site import Site

FILE = b"Sample,binder_pct,solids_pct,Fines,Age,UCS\nA,4,72,31,7,410\nB,6,74,45,7,620\n"


def client(folder, role="lab"):
    lims = Browser(folder)
    lims.headers["Authorization"] = f"Bearer {accounts.add_token(lims.site, role, role, who='Q')}"
    return lims


def send(lims, call, answers=None):
    query = {"name": "lab.csv", "answers": json.dumps(answers or {})}
    return lims.post(f"/api/v1{call}", params=query, content=FILE)


def test_questions_come_as_data_and_a_choices_answers_settle_the_file(new_site):
    lims = client(new_site())
    refused = send(lims, "/files")
    assert refused.status_code == 400 and "--" not in refused.json()["error"]
    [question] = refused.json()["questions"]
    assert send(lims, "/files/check").json()["questions"] == [question]
    answers = next(c["answers"] for c in question["choices"] if c["label"] == "In kPa")

    checked = send(lims, "/files/check", answers).json()
    assert (checked["ready"], checked["counts"]["accepted"]) == (True, 2)
    assert [q["required"] for q in checked["questions"]] == [False]
    assert {"header": "UCS", "taken_for": "Strength", "unit": "kPa"}.items() <= checked["columns"][
        -1
    ].items()
    assert not intake.pending_files(lims.site)

    assert send(lims, "/files", answers).json() == {"entry_id": 1, "repeated": False}
    assert send(lims, "/files", answers).json() == {"entry_id": 1, "repeated": True}
    lims.site = Site.open(lims.site.root)
    lims.run_ingest()
    assert results.load_values(lims.site)["ucs_mpa"].tolist() == [0.41, 0.62]
    assert send(lims, "/files/check").json()["ready"]


@pytest.mark.parametrize(
    ("role", "answers", "status", "said"),
    [
        ("viewer", {}, 403, "may only read"),
        ("lab", {"headers": {"UCS": "ucs_kpa", "Fines": "input"}}, 400, "needs QA"),
        ("lab", {"date_order": "sideways"}, 400, "cannot be used"),
    ],
)
def test_a_refused_file_says_why_and_leaves_nothing(new_site, role, answers, status, said):
    lims = client(new_site(), role)
    before = (lims.site.root / "site.toml").read_text()
    refused = send(lims, "/files", answers)
    assert (refused.status_code, said in refused.json()["error"]) == (status, True)
    assert (lims.site.root / "site.toml").read_text() == before
    assert not intake.pending_files(lims.site)

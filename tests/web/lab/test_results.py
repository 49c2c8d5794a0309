"""Searching results, and exporting what the search shows."""

import io
import re

import pandas as pd
import pytest
from support.web import Browser, text_of

from stopewatch.actions.ingest import intake, results

BOOK = b"""sample_id,stope,age_days,binder_pct,solids_pct,ucs_mpa
A,14-1,28,5,74,0.9
A,14-1,28,5,74,too soft
B,14-1,28,5,740,0.2
C,14-10,28,5,74,1.1
C,14-10,56,5,74,
"""


@pytest.fixture
def lab(new_site):
    columns = ["sample_id", "stope", "age_days", "binder_pct", "solids_pct", "ucs_mpa"]
    browser = Browser(new_site(columns))
    intake.receive(browser.site, BOOK, "lab.csv", who="Lee", channel="upload")
    browser.run_ingest()
    return browser


def listed(page):
    return sorted(map(int, re.findall(r"/results/values/(\d+)", page.text)))


def test_one_stope_is_found_without_those_that_begin_like_it_and_its_held_rows_are_counted(lab):
    page = lab.get("/results?stope=14-1")
    assert listed(page) == [1, 2] and "Not in this list: 1 held" in text_of(page)
    assert listed(lab.get("/results?q=14-1")) == [1, 2, 4]


@pytest.mark.parametrize("query", ["", "stope=14-1", "show=held", "show=pending"])
def test_an_export_holds_the_rows_shown(lab, query):
    exported = pd.read_excel(io.BytesIO(lab.get(f"/results/export?{query}").content))
    assert exported["value_id"].tolist() == listed(lab.get(f"/results?{query}"))
    assert ("status" in exported) == (query == "show=held")


def test_a_specimen_too_soft_to_test_is_exported_as_such_and_never_as_a_number(lab, tmp_path):
    results.export(lab.site, tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv")
    assert table["state"].tolist() == ["measured", "too_soft", "measured"]
    assert table["ucs_mpa"].isna().tolist() == [False, True, False]

"""From an empty folder to a prediction, with one command and a real browser."""

import re

import pytest
from playwright.sync_api import expect
from support.browser import chromium, needs_chromium
from support.register import register, strength_kpa
from support.serving import PATIENCE_SECONDS, serving

from stopewatch.actions.ingest import results
from stopewatch.domain.site import Site


@needs_chromium
def test_a_lab_goes_from_an_empty_folder_to_a_prediction(tmp_path):
    (content, count), folder = register(), tmp_path / "site"
    folder.mkdir()
    with serving(folder) as served, chromium() as browser:
        page = browser.new_page(base_url=served.url)
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.goto("/")
        file = {"name": "register.csv", "mimeType": "text/csv", "buffer": content}
        page.get_by_label("File").set_input_files(file)
        page.get_by_role("button", name="Continue").click()
        expect(page.get_by_label("The model uses Binder type")).to_be_checked()
        page.get_by_role("button", name="Continue").click()
        page.get_by_label("Name", exact=True).fill("North paste plant")
        page.get_by_label("Time zone").fill("Australia/Perth")
        page.get_by_label("Your name").fill("Ana")
        page.get_by_label("These results are simulated").check()
        assert not list(folder.iterdir())
        page.get_by_role("button", name="Store and train").click()
        page.wait_for_url(f"{served.url}/")
        text = page.inner_text("body")
        assert "North paste plant" in text and "its first model is trained" in text
        assert "no champion" not in text

        page.goto("/predict")
        page.get_by_label("Binder in dry solids").fill("7")
        page.get_by_label("Solids by mass").fill("74")
        page.get_by_text("Materials and curing").click()
        page.get_by_label("Binder type").fill("GP")
        page.get_by_label("Age (days)").fill("28")
        page.get_by_role("button", name="Predict", exact=True).click()
        predicted_mpa = float(re.search(r"([\d.]+) MPa", page.inner_text(".tile"))[1])
    assert predicted_mpa == pytest.approx(strength_kpa(7, 74, 28, "GP") / 1000, rel=0.05)
    site = Site.open(folder)
    assert len(results.load_values(site)) == count
    assert site.settings.site.timezone == "Australia/Perth"

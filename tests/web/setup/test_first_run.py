import pytest
from fastapi.testclient import TestClient
from support import steps
from support.html_form import PageForm
from support.web import Browser, text_of

from stopewatch.actions.ingest import results
from stopewatch.domain.site import Site
from stopewatch.web.setup.first_run import first_run_app

SHEET = b"Sample,Binder (%),Solids (%),UCS (MPa)\nA,5,74,0.8\nB,6,75,1.1\nC,4,73,0.6\n"


class Newcomer(TestClient):
    def __init__(self, tmp_path):
        self.folder, self.made = tmp_path / "site", []
        app = first_run_app(self.folder, tmp_path, self.made.append, host="127.0.0.1", tls=False)
        super().__init__(app, base_url="http://localhost")

    def upload(self, content=SHEET):
        return self.submit(self.get("/"), "/setup", files={"file": ("lab.csv", content)})

    def submit(self, page, path, files=None, **typed):
        """Post a page's form as it stands, with these fields changed."""
        return self.post(path, data=PageForm(page).sent | typed, files=files)

    def to_the_last_step(self):
        page = self.upload()
        assert ">Continue<" not in page.text
        answered = PageForm(page).choose("All at 28 days").choose("of all dry solids")
        page = self.post("/setup/columns", data=answered.sent | {"do": "check"})
        return self.submit(page, "/setup/columns", do="next")


@pytest.fixture
def newcomer(tmp_path):
    return Newcomer(tmp_path)


def test_answers_and_targets_make_the_site_once_however_often_the_button_is_pressed(newcomer):
    page = newcomer.to_the_last_step()
    assert "3 accepted" in text_of(page)
    for _ in range(2):
        done = newcomer.submit(page, "/setup/plant", who="Ana", **{"site.target_mpa": "0,7"})
        assert "Storing the results" in text_of(done)
    [site] = newcomer.made
    assert site == Site.open(newcomer.folder) and site.settings.site.target_mpa == 0.7
    assert steps.take_in(site).accepted == 3
    stored = results.load_values(site)
    assert (stored["binder_pct"].tolist(), set(stored["age_days"])) == ([5, 6, 4], {28})
    assert "Made from lab.csv" in text_of(Browser(site.root).get("/audit"))


def test_a_mistyped_setting_keeps_the_answers_and_writes_nothing(newcomer):
    page = newcomer.to_the_last_step()
    page = newcomer.submit(page, "/setup/plant", who="Ana", **{"site.timezone": "Perth"})
    assert "not a time zone" in text_of(page) and "3 accepted" in text_of(page)
    assert not newcomer.folder.exists()


def test_a_page_about_an_earlier_upload_makes_no_site(newcomer):
    page = newcomer.to_the_last_step()
    newcomer.upload(SHEET.replace(b"0.8", b"8"))
    assert "earlier upload" in text_of(newcomer.submit(page, "/setup/plant", who="Ana"))
    assert not newcomer.folder.exists()


def test_a_file_that_is_no_table_is_refused_with_a_way_back(newcomer):
    page = newcomer.upload(b"\x89PNG\r\n\x1a\n\x00\x00")
    assert page.status_code == 422 and "Choose another file" in text_of(page)

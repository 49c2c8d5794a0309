import shutil

import pytest
from argon2 import PasswordHasher, profiles
from support.web import Browser, add_people, make_plant

from stopewatch.actions.operate import accounts
from stopewatch.domain.site import Site

COLUMNS = ["sample_id", "cast_date", "test_date", "age_days", "ucs_mpa", "binder_pct", "solids_pct"]


@pytest.fixture(scope="session")
def plant_original(tmp_path_factory):
    return make_plant(tmp_path_factory.mktemp("plant")).root


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    monkeypatch.setattr(accounts, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))


@pytest.fixture
def plant(plant_original, tmp_path):
    """A browser on a copy of the simulated plant, which has no accounts."""
    return Browser(shutil.copytree(plant_original, tmp_path / "plant"))


@pytest.fixture
def new_site(tmp_path):
    """Make an empty site with these columns and further settings, and return its folder."""

    def make(columns=COLUMNS, more=""):
        tables = "".join(f"[columns.{name}]\n" for name in columns)
        (tmp_path / "site.toml").write_text(tables + more)
        return tmp_path

    return make


@pytest.fixture
def staffed(new_site):
    folder = new_site()
    add_people(Site.open(folder))
    return folder

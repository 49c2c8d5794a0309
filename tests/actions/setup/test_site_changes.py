import pytest

from stopewatch import warehouse
from stopewatch.actions.setup.site_changes import change_settings
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.warehouse import audit

QA = {"who": "Ana", "reason": "New contract"}
TEXT = """# Our own remark.
[site]
target_mpa = 1.0

[columns]
binder_pct = {}

[design]
limits = {solids_pct = {low = 70}}
"""


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site.toml").write_text(TEXT)
    (tmp_path / "site.toml").chmod(0o600)
    return Site.open(tmp_path)


def subjects(site):
    with warehouse.reading(site.database) as db:
        return [entry["subject"] for entry in reversed(audit.entries(db))]


def test_each_real_change_is_written_and_audited_and_the_rest_of_the_file_stays(site):
    changes = {
        ("site", "target_mpa"): None,
        ("site", "target_age_days"): 28,
        ("columns", "slump_mm"): {"input": False},
        ("reading", "headers", 'Slump "mm"'): "slump_mm",
        ("design", "limits", "solids_pct", "high"): 78,
        ("design", "limits", "binder_pct", "low"): 3,
        ("design", "price_per_t", "slag"): None,
    }
    changed = change_settings(site, changes, **QA)
    assert changed == Site.open(site.root)
    assert list(changed.settings.columns) == ["binder_pct", "slump_mm"]
    assert subjects(site) == [
        "site.target_mpa: from 1 to unset",
        "columns.slump_mm: from unset to {input = False}",
        'reading.headers.Slump "mm": from unset to slump_mm',
        "design.limits.solids_pct.high: from unset to 78",
        "design.limits.binder_pct.low: from unset to 3",
    ]
    path = site.root / "site.toml"
    assert path.read_text().startswith("# Our own remark.")
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("changes", "by"),
    [({("site", "target_mpa"): -1}, QA), ({("site", "target_mpa"): 2}, QA | {"reason": " "})],
)
def test_a_refused_change_leaves_the_file_and_the_audit_trail_alone(site, changes, by):
    with pytest.raises(StopewatchError):
        change_settings(site, changes, **by)
    assert (site.root / "site.toml").read_text() == TEXT
    assert subjects(site) == []

"""What a stored model predicts changes only with the format's number."""

from pathlib import Path

import pytest

from stopewatch.modelling.archive import FORMAT
from stopewatch.modelling.curve import features
from stopewatch.modelling.model import OutdatedModel, StrengthModel

RECORDED = sorted(Path(__file__).with_name("models").glob(f"*-format-{FORMAT}.zip"))


def test_the_current_format_has_recorded_models():
    assert RECORDED, "Run: python tests/released/make_models.py"


@pytest.mark.parametrize("path", RECORDED, ids=lambda path: path.stem)
def test_predictions_change_only_with_the_format(path):
    # If this fails, raise archive.FORMAT and run tests/released/make_models.py.
    assert StrengthModel.from_bytes(path.read_bytes()).to_bytes()


def test_the_recorded_models_notice_one_changed_constant(monkeypatch):
    monkeypatch.setattr(features, "FARTHEST", 0.5)
    with pytest.raises(OutdatedModel):
        StrengthModel.from_bytes(RECORDED[0].read_bytes())

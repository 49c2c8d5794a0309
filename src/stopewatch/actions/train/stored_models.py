"""Loading a stored model. One that other code made is first refitted, under its own id."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

import pandas as pd

from stopewatch import warehouse
from stopewatch.actions.monitor.level import changes_known_to
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.settings.training import Training
from stopewatch.domain.site import Site
from stopewatch.modelling.archive import NewerFormat
from stopewatch.modelling.model import OutdatedModel, StrengthModel
from stopewatch.system.locks import locked
from stopewatch.system.progress import progress
from stopewatch.warehouse import Row, models, notices
from stopewatch.warehouse.storage import blobs

_KEPT_IN_MEMORY = 4
_loaded: dict[str, StrengthModel] = {}


class DamagedModel(StopewatchError):
    """A stored model that cannot be read. Results are still taken in without it."""


class NewerModel(DamagedModel):
    """A sound model that only a later release can read, and that no night may replace."""


def load(site: Site, model_id: int) -> StrengthModel:
    return model_of(site, _row(site, model_id))


def model_of(site: Site, row: Row) -> StrengthModel:
    try:
        return _read(site, row)
    except OutdatedModel:
        # Pages and flows may all ask at once. The first refits, and the others find that done.
        with locked(site.state / "refit.lock"):
            row = _row(site, row["model_id"])
            try:
                return _read(site, row)
            except OutdatedModel as earlier:
                return _refit(site, row, earlier)


def _row(site: Site, model_id: int) -> Row:
    with warehouse.reading(site.database) as db:
        if row := models.model(db, model_id):
            return row
    raise StopewatchError(f"There is no model {model_id}. `stopewatch models` lists them.")


def _read(site: Site, row: Row) -> StrengthModel:
    if model := _loaded.get(row["sha256"]):
        return model
    with warehouse.reading(site.database) as db, _as_damage(row):
        content = blobs.get(db, row["sha256"])
    # Loading conditions the curve again, and writers must not wait for that.
    with _as_damage(row):
        model = StrengthModel.from_bytes(content)
    if len(_loaded) >= _KEPT_IN_MEMORY:
        _loaded.clear()
    _loaded[row["sha256"]] = model
    return model


def _refit(site: Site, row: Row, earlier: OutdatedModel) -> StrengthModel:
    from stopewatch.modelling.refit import refit

    model_id = row["model_id"]
    progress.info(f"Refitting model {model_id} for this release")
    with warehouse.reading(site.database) as db, _as_damage(row):
        tests = pd.read_parquet(io.BytesIO(models.snapshot_tests(db, row["data_hash"])))
        made = models.tournament_that_made(db, model_id)
        changes = changes_known_to(db, site, row, tests)
    settings = made["settings"] if made else {}
    training = Training(**{key: settings[key] for key in Training.model_fields if key in settings})
    with _as_damage(row):
        model, moved = refit(earlier, tests, row["inputs"], training, changes)
    stand_in = f", as {model.recipe} since {row['recipe']} failed" * (model.recipe != row["recipe"])
    message = (
        f"Model {model_id} was made by another release of Stopewatch, so it was fitted again to "
        f"the same {row['n_tests']:,} tests{stand_in}. Its predictions for {len(earlier.rows)} of "
        f"them moved by {moved.mean_abs_pct:.1f}% on average, and by {moved.max_abs_mpa:.3f} MPa "
        f"at most. Its held-out error was {row['rmse_mpa']:.3g} MPa and is "
        f"{model.rmse_mpa:.3g} MPa. Past predictions and decisions are unchanged."
    )
    content = model.to_bytes()
    scores = {"recipe": model.recipe, "rmse_mpa": model.rmse_mpa, "r2": model.r2}
    with warehouse.transaction(site.database) as db:
        models.add_refit(db, row, content, scores, moved=asdict(moved), message=message)
        notices.queue(db, "promotion", f"Model {model_id} was refitted after an upgrade", message)
    return model


@contextmanager
def _as_damage(row: Row) -> Iterator[None]:
    try:
        yield
    except OutdatedModel:
        raise
    except NewerFormat as error:
        raise NewerModel(f"Model {row['model_id']} cannot be used. {error}") from error
    except StopewatchError as error:
        raise DamagedModel(
            f"Model {row['model_id']} cannot be used. {error} Roll back to an earlier model, "
            "or run `stopewatch retrain` to replace it."
        ) from error

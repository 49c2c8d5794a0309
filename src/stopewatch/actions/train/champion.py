"""The serving model: loading it, predicting with it, and QA's say over which one it is."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import pandas as pd

from stopewatch import warehouse
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.modelling.model import StrengthModel
from stopewatch.warehouse import Db, Row, alarms, audit, models, notices
from stopewatch.warehouse.storage import blobs

NO_CHAMPION = (
    "There is no champion model yet. Take in results with `stopewatch ingest`, "
    "then run `stopewatch retrain`."
)
_KEPT_IN_MEMORY = 4
_loaded: dict[str, StrengthModel] = {}


class DamagedModel(StopewatchError):
    """A stored model that no longer gives the predictions it was stored with."""


@dataclass(frozen=True)
class Serving:
    model_id: int
    model: StrengthModel
    loss_fraction: float
    note: str


def load(site: Site, model_id: int) -> StrengthModel:
    with warehouse.reading(site.database) as db:
        row = _stored(db, model_id)
    return model_of(site, row)


def current(site: Site) -> tuple[int, StrengthModel] | None:
    """Return the champion as it was trained, for scoring and the gate."""
    with warehouse.reading(site.database) as db:
        row = models.champion(db)
    return (row["model_id"], model_of(site, row)) if row else None


def serving(site: Site) -> Serving:
    """Return the champion as people should use it: lowered while strength is known to be lost."""
    with warehouse.reading(site.database) as db:
        row, loss = _champion(db), alarms.open_loss(db)
    model = model_of(site, row)
    if not loss:
        return Serving(row["model_id"], model, 0.0, "")
    note = f"Lowered by {loss:.0%} for the loss of strength that monitoring has found."
    return Serving(row["model_id"], model.lowered(loss), loss, note)


def predict(site: Site, mixes: pd.DataFrame, served: Serving | None = None) -> pd.DataFrame:
    """Return the four prediction columns, row for row. An impossible mix gets no number."""
    from stopewatch.actions.ingest.results import with_materials

    predicted = (served or serving(site)).model.predict(with_materials(site, mixes))
    outside = ~predicted["in_range"].to_numpy()
    for name in mixes.columns.intersection(site.settings.inputs):
        field = site.settings.field(name)
        if field.kind == "number":
            cells = mixes[name].astype(float)
            impossible = (cells.notna() & (cells.clip(field.low, field.high) != cells)).to_numpy()
            # QA may have released results beyond a limit, and then the model knows such mixes.
            predicted.loc[outside & impossible, ["predicted_mpa", "lower_mpa", "upper_mpa"]] = None
    return predicted


def promote(site: Site, model_id: int, *, who: str, reason: str) -> None:
    _switch(site, model_id, how="manual promotion", who=who, reason=reason)


def roll_back(site: Site, *, who: str, reason: str) -> int:
    with warehouse.reading(site.database) as db:
        _champion(db)
        model_id = models.predecessor(db)
    if model_id is None:
        raise StopewatchError("No model served before this one, so there is none to go back to.")
    _switch(site, model_id, how="rollback", who=who, reason=reason)
    return model_id


def pin(site: Site, pinned: bool, *, who: str, reason: str) -> None:
    """While pinned, a model that passes the gate waits for QA instead of serving."""
    how = "pin" if pinned else "unpin"
    with warehouse.transaction(site.database) as db:
        row = _champion(db)
        if row["pinned"] == pinned:
            raise StopewatchError(f"Model {row['model_id']} is already {how}ned.")
        audit.record(db, who=who, action=how, subject=f"model {row['model_id']}", reason=reason)
        models.serve(db, row["model_id"], how=how, who=who, reason=reason, pinned=pinned)


def _switch(site: Site, model_id: int, *, how: str, who: str, reason: str) -> None:
    from stopewatch.actions.monitor.scoring import score_new_results

    load(site, model_id)
    # Rolling back is how QA gets away from a damaged champion.
    with suppress(DamagedModel):
        score_new_results(site)
    with warehouse.transaction(site.database) as db:
        before = models.champion(db)
        if before and before["model_id"] == model_id:
            raise StopewatchError(f"Model {model_id} is already the champion.")
        audit.record(db, who=who, action=how, subject=f"model {model_id}", reason=reason)
        pinned = bool(before and before["pinned"])
        models.serve(db, model_id, how=how, who=who, reason=reason, pinned=pinned)
        notices.queue(db, "promotion", f"Model {model_id} now serves ({how})", f"{who}: {reason}")


def _champion(db: Db) -> Row:
    if row := models.champion(db):
        return row
    if waiting := models.awaiting_approval(db):
        raise StopewatchError(
            f"There is no champion model yet: model {waiting['model_id']} awaits QA's approval. "
            f"Promote it in the web app, or with `stopewatch promote {waiting['model_id']}`."
        )
    raise StopewatchError(NO_CHAMPION)


def _stored(db: Db, model_id: int) -> Row:
    if row := models.model(db, model_id):
        return row
    raise StopewatchError(f"There is no model {model_id}. `stopewatch models` lists them.")


def model_of(site: Site, row: Row) -> StrengthModel:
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


@contextmanager
def _as_damage(row: Row) -> Iterator[None]:
    try:
        yield
    except StopewatchError as error:
        raise DamagedModel(
            f"Model {row['model_id']} cannot be used. {error} Roll back to an earlier model, "
            "or run `stopewatch retrain` to replace it."
        ) from error

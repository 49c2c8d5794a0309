"""The serving model, and predicting with it."""

from dataclasses import dataclass

import pandas as pd

from stopewatch import warehouse
from stopewatch.actions.monitor.level import at_level, stored_alarms
from stopewatch.actions.train.stored_models import DamagedModel, load, model_of
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.modelling.model import StrengthModel
from stopewatch.monitoring.alarms import unlearned_loss
from stopewatch.warehouse import Db, Row, models

__all__ = ["DamagedModel", "load", "model_of"]

NO_CHAMPION = (
    "There is no champion model yet. Take in results with `stopewatch ingest`, "
    "then run `stopewatch retrain`."
)


@dataclass(frozen=True)
class Serving:
    model_id: int
    model: StrengthModel
    # How far below the champion as trained an alarm has put new fill. `model` allows for it.
    loss_fraction: float
    note: str


def current(site: Site) -> tuple[int, StrengthModel] | None:
    """Return the champion as it was trained, for scoring and the gate."""
    with warehouse.reading(site.database) as db:
        row = models.champion(db)
    return (row["model_id"], model_of(site, row)) if row else None


def serving(site: Site) -> Serving:
    """Return the champion as people should use it: at the level that the results show."""
    with warehouse.reading(site.database) as db:
        row, known = champion_row(db), stored_alarms(db, site).values()
    trained = model_of(site, row)
    model = at_level(site, trained)
    loss = unlearned_loss(trained, model, known, site.settings.site.target_age_days)
    note = f"Lowered by {loss:.0%} for the loss of strength that monitoring has found."
    return Serving(row["model_id"], model, loss, note if loss else "")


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


def champion_row(db: Db) -> Row:
    if row := models.champion(db):
        return row
    if waiting := models.awaiting_approval(db):
        raise StopewatchError(
            f"There is no champion model yet: model {waiting['model_id']} awaits QA's approval. "
            f"Promote it in the web app, or with `stopewatch promote {waiting['model_id']}`."
        )
    if (last := models.last_tournament(db)) and last["model_id"]:
        raise StopewatchError(
            f"There is no champion model yet: QA declined model {last['model_id']}. Another is "
            "trained once a result or setting changes."
        )
    raise StopewatchError(NO_CHAMPION)

"""QA's say over which model serves."""

from contextlib import suppress

from stopewatch import warehouse
from stopewatch.actions.monitor.scoring import score_new_results
from stopewatch.actions.train.champion import DamagedModel, champion_row, load
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.warehouse import audit, models, notices


def promote(site: Site, model_id: int, *, who: str, reason: str) -> None:
    _switch(site, model_id, how="manual promotion", who=who, reason=reason)


def decline(site: Site, model_id: int, *, who: str, reason: str) -> None:
    """Turn down the model that awaits approval. It stays stored, and can still be promoted."""
    with warehouse.transaction(site.database) as db:
        waiting = models.awaiting_approval(db)
        if not waiting or waiting["model_id"] != model_id:
            instead = f"model {waiting['model_id']} does" if waiting else "nor does any other"
            raise StopewatchError(f"Model {model_id} does not await approval; {instead}.")
        audit.record(db, who=who, action="decline", subject=f"model {model_id}", reason=reason)


def roll_back(site: Site, *, who: str, reason: str) -> int:
    with warehouse.reading(site.database) as db:
        champion_row(db)
        model_id = models.predecessor(db)
    if model_id is None:
        raise StopewatchError("No model served before this one, so there is none to go back to.")
    _switch(site, model_id, how="rollback", who=who, reason=reason)
    return model_id


def pin(site: Site, pinned: bool, *, who: str, reason: str) -> None:
    """While pinned, a model that passes the gate waits for QA instead of serving."""
    how = "pin" if pinned else "unpin"
    with warehouse.transaction(site.database) as db:
        row = champion_row(db)
        if row["pinned"] == pinned:
            raise StopewatchError(f"Model {row['model_id']} is already {how}ned.")
        audit.record(db, who=who, action=how, subject=f"model {row['model_id']}", reason=reason)
        models.serve(db, row["model_id"], how=how, who=who, reason=reason, pinned=pinned)


def _switch(site: Site, model_id: int, *, how: str, who: str, reason: str) -> None:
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

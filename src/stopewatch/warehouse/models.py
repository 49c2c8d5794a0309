"""Snapshots, models, the gate's decisions, and which model served when."""

from collections.abc import Sequence

from stopewatch.domain.row import Row
from stopewatch.system.clock import utc_now
from stopewatch.warehouse.storage import blobs
from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.rows import fetch, fetch_one, insert, next_id, scalar

_SIZES = "(SELECT data_hash, n_samples, n_tests FROM snapshots)"
_MODELS = f"(FROM models JOIN {_SIZES} USING (data_hash))"
_REPORT = """(
    SELECT max(report_id) FROM reports WHERE run_id = decisions.run_id AND kind = 'model'
) AS report_id"""


def add_snapshot(db: Db, data_hash: str, *, n_samples: int, n_tests: int, tests: bytes) -> None:
    if not scalar(db, "SELECT count(*) FROM snapshots WHERE data_hash = ?", [data_hash]):
        insert(
            db,
            "snapshots",
            data_hash=data_hash,
            n_samples=n_samples,
            n_tests=n_tests,
            sha256=blobs.add(db, tests),
        )


def snapshot_tests(db: Db, data_hash: str) -> bytes:
    sha256 = scalar(db, "SELECT sha256 FROM snapshots WHERE data_hash = ?", [data_hash])
    return blobs.get(db, sha256)


def add_model(
    db: Db,
    content: bytes,
    *,
    recipe: str,
    rmse_mpa: float,
    r2: float,
    inputs: Sequence[str],
    data_hash: str,
    revision: int,
) -> int:
    model_id = next_id(db, "models", "model_id")
    insert(
        db,
        "models",
        model_id=model_id,
        made_at=utc_now(),
        recipe=recipe,
        rmse_mpa=rmse_mpa,
        r2=r2,
        inputs=list(inputs),
        data_hash=data_hash,
        revision=revision,
        sha256=blobs.add(db, content),
    )
    return model_id


def model(db: Db, model_id: int) -> Row | None:
    return fetch_one(db, f"FROM {_MODELS} WHERE model_id = ?", [model_id])


def add_refit(db: Db, row: Row, content: bytes, scores: Row, *, moved: Row, message: str) -> None:
    """Put a new fit in the place of that model's, and keep the earlier one on record."""
    insert(
        db,
        "refits",
        refit_id=next_id(db, "refits", "refit_id"),
        model_id=row["model_id"],
        made_at=utc_now(),
        earlier_sha256=row["sha256"],
        earlier_rmse_mpa=row["rmse_mpa"],
        moved=moved,
        message=message,
    )
    db.execute(
        "UPDATE models SET sha256 = $sha256, recipe = $recipe, rmse_mpa = $rmse_mpa, r2 = $r2 "
        "WHERE model_id = $model_id",
        scores | {"sha256": blobs.add(db, content), "model_id": row["model_id"]},
    )


def refits(db: Db, model_id: int) -> list[Row]:
    return fetch(db, "FROM refits WHERE model_id = ? ORDER BY refit_id DESC", [model_id])


def serve(db: Db, model_id: int, *, how: str, who: str, reason: str, pinned: bool = False) -> None:
    insert(
        db,
        "serving",
        entry_id=next_id(db, "serving", "entry_id"),
        model_id=model_id,
        since=utc_now(),
        how=how,
        who=who,
        reason=reason,
        pinned=pinned,
    )


def champion(db: Db) -> Row | None:
    return next(iter(history(db, limit=1)), None)


def history(db: Db, *, limit: int = 100, offset: int = 0) -> list[Row]:
    """Return which model served when, newest first; `until` is None for the champion."""
    return fetch(
        db,
        f"""
        SELECT *, lead(since) OVER (ORDER BY entry_id) AS until
        FROM serving JOIN {_MODELS} USING (model_id) ORDER BY entry_id DESC LIMIT ? OFFSET ?
        """,
        [limit, offset],
    )


def predecessor(db: Db) -> int | None:
    """Return the model that served before the champion first did, so rollbacks keep going back."""
    model_id: int | None = scalar(
        db,
        """
        SELECT arg_max(model_id, entry_id) FROM serving WHERE entry_id < (
            SELECT min(entry_id) FROM serving
            WHERE model_id = (SELECT arg_max(model_id, entry_id) FROM serving)
        )
        """,
    )
    return model_id


def awaiting_approval(db: Db) -> Row | None:
    """Return the newest model if it passed the gate, and has neither served nor been declined."""
    newest = "(SELECT max(model_id) FROM models)"
    unserved = "model_id NOT IN (SELECT model_id FROM serving)"
    row = fetch_one(db, f"FROM {_MODELS} WHERE model_id = {newest} AND {unserved}")
    return None if row is None or declined(db, row["model_id"]) else row


def declined(db: Db, model_id: int) -> Row | None:
    """Return the entry in the audit trail with which QA declined that model."""
    sql = "FROM audit WHERE action = 'decline' AND subject = 'model ' || ?"
    return fetch_one(db, sql, [model_id])


def add_decision(db: Db, run_id: int, decision: str, reason: str, **details: object) -> None:
    insert(
        db,
        "decisions",
        decision_id=next_id(db, "decisions", "decision_id"),
        run_id=run_id,
        made_at=utc_now(),
        decision=decision,
        reason=reason,
        **details,
    )


def decisions(db: Db, *, limit: int = 100, offset: int = 0) -> list[Row]:
    """Return the decisions, newest first, each with the `report_id` of its page or None."""
    sql = f"SELECT *, {_REPORT} FROM decisions ORDER BY decision_id DESC LIMIT ? OFFSET ?"
    return fetch(db, sql, [limit, offset])


def last_tournament(db: Db) -> Row | None:
    """Return the newest decision that fitted models."""
    ran = f"FROM decisions JOIN {_SIZES} USING (data_hash)"
    return fetch_one(db, f"{ran} ORDER BY decision_id DESC LIMIT 1")


def tournament_that_made(db: Db, model_id: int) -> Row | None:
    """Return that decision, with the `report_id` of its page or None."""
    sql = f"SELECT *, {_REPORT} FROM decisions JOIN {_SIZES} USING (data_hash) WHERE model_id = ?"
    return fetch_one(db, sql, [model_id])


def stopped_by_gate(db: Db) -> Row | None:
    """Return the last tournament if its model failed a check against what serves now."""
    last, serving = last_tournament(db), champion(db)
    is_current = last and last["champion_id"] == (serving and serving["model_id"])
    return last if last and is_current and last["model_id"] is None else None


def summary(row: Row) -> Row:
    """Return a model as commands and the API show it."""
    return {"id": row["model_id"], **{key: row[key] for key in ("recipe", "rmse_mpa", "r2")}}

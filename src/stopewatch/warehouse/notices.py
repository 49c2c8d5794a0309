"""Things that people should hear about without opening the web app."""

from typing import Literal

from stopewatch.domain.clock import utc_now
from stopewatch.warehouse.connection import Db
from stopewatch.warehouse.rows import insert, next_id

NoticeKind = Literal["alarm", "failure", "held", "promotion"]


def queue(db: Db, kind: NoticeKind, title: str, body: str) -> None:
    notice_id = next_id(db, "notices", "notice_id")
    insert(db, "notices", notice_id=notice_id, made_at=utc_now(), kind=kind, title=title, body=body)

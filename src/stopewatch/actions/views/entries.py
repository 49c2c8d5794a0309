"""The entries and files that were handed in."""

from stopewatch import warehouse
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.warehouse import search


def received(site: Site, *, limit: int, offset: int) -> list[Row]:
    with warehouse.reading(site.database) as db:
        return search.files(db, limit=limit, offset=offset)


def received_under(site: Site, key: str) -> int | None:
    """Return the file that an earlier request with this key brought in."""
    with warehouse.reading(site.database) as db:
        earlier = search.file_with_key(db, key)
    return earlier["file_id"] if earlier else None

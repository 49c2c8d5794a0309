"""What needs attention in the models: damage, an approval, and inputs that have changed."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from importlib.metadata import version

from stopewatch import warehouse
from stopewatch.actions.attention.concern import Concern
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.system.clock import utc_now
from stopewatch.system.files import write_whole
from stopewatch.warehouse import Row, models
from stopewatch.warehouse.storage import blobs

DAMAGED = "The champion is damaged"
REFIT_SHOWN_FOR = timedelta(days=7)


def concerns(site: Site) -> Iterator[Concern]:
    with warehouse.reading(site.database) as db:
        champion, waiting = models.champion(db), models.awaiting_approval(db)
        stopped = models.stopped_by_gate(db)
    if champion and (fault := _fault(site, champion)):
        yield Concern("alarm", *fault, "/models", "See model", "models")
    elif champion:
        yield from _refitted(site, champion)
    if stopped:
        title = "The gate stopped the latest model"
        yield Concern("watch", title, stopped["reason"], "/models", "See why", "models")
    if waiting:
        model_id = waiting["model_id"]
        title, address = f"Model {model_id} awaits approval", f"/models/{model_id}"
        yield Concern(
            "watch",
            title,
            "It passed the gate. Promote it or decline it.",
            address,
            "Review",
            "promote",
        )
    if champion and (changed := _changed_inputs(site, champion)):
        yield Concern("watch", "The champion has other inputs", changed, "/models", "See model")


def _refitted(site: Site, champion: Row) -> Iterator[Concern]:
    with warehouse.reading(site.database) as db:
        refits = models.refits(db, champion["model_id"])
    if refits and refits[0]["made_at"] > utc_now() - REFIT_SHOWN_FOR:
        title = "The champion was refitted after an upgrade"
        yield Concern("watch", title, refits[0]["message"], "/models", "See model", "models")


def _fault(site: Site, champion: Row) -> tuple[str, str] | None:
    """Return a title and the reason if the champion cannot be loaded.

    Loading is slow, so it is not repeated while the stored bytes read back whole and this release
    has loaded them before.
    """
    path = site.state / "champion-loads"
    loaded = " ".join([champion["sha256"], *map(version, ("stopewatch", "numpy", "scipy"))])
    try:
        with warehouse.reading(site.database) as db:
            blobs.get(db, champion["sha256"])
    except StopewatchError as error:
        detail = f"Model {champion['model_id']} cannot be used. {error} Roll back, or retrain."
        return DAMAGED, detail
    with suppress(OSError):
        if path.read_bytes() == loaded.encode():
            return None

    from stopewatch.actions.train.stored_models import DamagedModel, NewerModel, load

    try:
        load(site, champion["model_id"])
    except NewerModel as error:
        return "The champion needs a newer Stopewatch", str(error)
    except DamagedModel as error:
        return DAMAGED, str(error)
    # A full disk costs only the saving of time.
    with suppress(OSError):
        write_whole(path, loaded.encode())
    return None


def _changed_inputs(site: Site, champion: Row) -> str:
    """Say what follows for the champion when `site.toml` no longer lists its inputs."""
    added = [name for name in site.settings.inputs if name not in champion["inputs"]]
    dropped = [name for name in champion["inputs"] if name not in site.settings.inputs]
    effects = [f"ignores {', '.join(added)}"] * bool(added)
    effects += [f"still uses {', '.join(dropped)}"] * bool(dropped)
    if not effects:
        return ""
    return (
        f"The inputs in site.toml have changed. Model {champion['model_id']} keeps serving and "
        f"{' and '.join(effects)} until a retrain replaces it. Stored results are unaffected."
    )

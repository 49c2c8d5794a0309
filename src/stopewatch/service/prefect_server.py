"""The process that runs a site's Prefect server; `prefect_api.PrefectServer` starts it."""

import asyncio
import gc
import socket
import sys
from pathlib import Path

from stopewatch.service.children import die_with_parent
from stopewatch.system.files import write_whole
from stopewatch.system.locks import locked


def main(descriptor: int, *, temporary: bool) -> None:
    die_with_parent()
    # Start-up builds a great many objects and frees few: collecting costs a quarter of its time.
    gc.disable()
    import uvicorn
    from prefect.server.api.server import create_app

    _migrate(Path.cwd())
    app = create_app(ephemeral=temporary)
    gc.freeze()
    gc.enable()
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([socket.socket(fileno=descriptor)])


def _migrate(home: Path) -> None:
    """Bring Prefect's database up to the installed version, once."""
    import prefect
    from prefect.server.database import provide_database_interface

    stamp = home / "migrated"
    with locked(home / "migration.lock"):
        if not (stamp.exists() and (home / "prefect.db").exists()):
            # A migration that was cut short cannot be resumed, and this database holds no record.
            for path in home.glob("prefect.db*"):
                path.unlink()
        elif stamp.read_text() == prefect.__version__:
            return
        stamp.unlink(missing_ok=True)
        asyncio.run(provide_database_interface().create_db())
        write_whole(stamp, prefect.__version__.encode())


if __name__ == "__main__":
    main(int(sys.argv[1]), temporary=sys.argv[2] == "temporary")

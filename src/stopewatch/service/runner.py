"""The process that registers a site's deployments and starts their flow runs."""

import asyncio
import gc
import logging
import sys
from pathlib import Path

from stopewatch.service.children import die_with_parent

# Each flow run's process imports this module again, so it loads nothing heavy at the top.
# A small run is mostly imports, which free nothing: collecting less often saves an eighth of it.
gc.set_threshold(100_000)


def main(folder: Path, *, shared: bool) -> None:
    die_with_parent()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("stopewatch.service").setLevel(logging.INFO)
    from stopewatch.domain.errors import StopewatchError
    from stopewatch.service.dispatch import run_site

    # Prefect tells of each poll and state; its own pages show those.
    logging.getLogger().handlers[0].addFilter(
        lambda record: record.levelno >= logging.WARNING or not record.name.startswith("prefect")
    )
    try:
        asyncio.run(run_site(folder, shared=shared))
    except StopewatchError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(Path(sys.argv[1]), shared=sys.argv[2] == "shared")

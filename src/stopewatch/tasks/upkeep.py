"""Tasks that follow any change to results or the champion."""

from stopewatch.actions import advice
from stopewatch.actions.operate import backup
from stopewatch.domain.site import Site
from stopewatch.tasks.step import log, step


@step("refresh-forecast", "Forecasting the fill that is still curing")
def refresh_forecast(site: Site) -> None:
    advice.refresh_forecast(site)
    log("The forecast is up to date.")


@step("back-up", "Backing up")
def back_up(site: Site) -> None:
    written = backup.rotate(site)
    log(f"Wrote {written}." if written else "This site keeps no nightly backups.")

"""The task that compares strength with its target."""

from stopewatch.actions.verdicts import alerts
from stopewatch.domain.site import Site
from stopewatch.tasks.step import log, step


@step("announce-failures")
def announce_failures(site: Site) -> list[str]:
    news = alerts.announce(site)
    log(" ".join(news) or "No new failure.")
    return news

"""The demo: the real flows, run on a simulated plant's growing workbook."""

from stopewatch.actions.monitor.monitoring_status import MonitoringStatus
from stopewatch.actions.setup.demo import HANDED_IN_ON_DAYS, save_workbook
from stopewatch.actions.train.model_report import Retrained
from stopewatch.domain.site import Site
from stopewatch.flows.nightly import nightly
from stopewatch.simulation.plant import Simulated


def demo(site: str, simulated: Simulated) -> tuple[MonitoringStatus, Retrained]:
    for day in HANDED_IN_ON_DAYS:
        save_workbook(Site.open(site), simulated, day)
        night = nightly(site)
    return night

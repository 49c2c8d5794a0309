"""The alarms with the monitoring status, and one alarm with its chart and answers."""

from dataclasses import dataclass

from stopewatch import warehouse
from stopewatch.actions.monitor.monitoring_status import MonitoringStatus, read_standing
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.warehouse import alarms, runs


@dataclass(frozen=True)
class AlarmList:
    standing: MonitoringStatus
    alarms: list[Row]
    reference: Row | None
    # The newest drift report, if there is one.
    reports: list[Row]

    @property
    def summaries(self) -> list[Row]:
        return [alarms.summary(row) for row in self.alarms]


@dataclass(frozen=True)
class AlarmDetail:
    alarm: Row
    answers: list[Row]
    chart: str

    @property
    def facts(self) -> list[object]:
        """An answer covers the samples that the alarm names, and more may have joined them."""
        return [self.alarm["details"], self.answers]


def alarm_list(site: Site, **paging: int) -> AlarmList:
    with warehouse.reading(site.database) as db:
        return AlarmList(
            read_standing(site, db),
            alarms.history(db, **paging),
            alarms.reference(db),
            runs.reports(db, "drift", limit=1),
        )


def alarm_detail(site: Site, alarm_id: int) -> AlarmDetail | None:
    # It loads the models' code, which listing alarms at the command line need not wait for.
    from stopewatch.actions.monitor.alarms import alarm_chart

    with warehouse.reading(site.database) as db:
        alarm, answers = alarms.alarm(db, alarm_id), alarms.answers(db, alarm_id)
    return AlarmDetail(alarm, answers, alarm_chart(site, alarm_id)) if alarm else None

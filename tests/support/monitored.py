"""A site that is driven night by night, without Prefect and with the quick recipe."""

from dataclasses import dataclass

import tomlkit

from stopewatch.actions.ingest import intake
from stopewatch.actions.monitor import monitoring
from stopewatch.actions.operate import runs
from stopewatch.actions.setup import new_site
from stopewatch.actions.train import retraining
from stopewatch.domain.site import SETTINGS_FILE, Site


@dataclass
class Monitored:
    site: Site

    @classmethod
    def made_from(cls, folder, content):
        new_site.init_from(folder, content, "lab.csv", about={"simulated": True})
        settings = tomlkit.parse((folder / SETTINGS_FILE).read_text())
        settings["training"] = {"recipes": ["curve"]}
        (folder / SETTINGS_FILE).write_text(tomlkit.dumps(settings))
        made = cls(Site.open(folder))
        made.ingest(content)
        return made

    def ingest(self, content, name="lab.csv"):
        file_id = intake.receive(self.site, content, name, who="lab", channel="cli")
        with runs.recorded(self.site, "ingest") as run:
            taken = intake.take_in(run, [file_id])
        assert not taken.refused, taken.refused
        return taken

    def monitor(self):
        with runs.recorded(self.site, "monitor") as run:
            return monitoring.monitor(run)

    def retrain(self):
        snapshot = retraining.take_snapshot(self.site)
        if isinstance(snapshot, retraining.Decision):
            return snapshot.decision
        with runs.recorded(self.site, "retrain") as run:
            tournament = retraining.run_tournament(self.site, snapshot)
            return retraining.apply_gate(run, snapshot, tournament).decision

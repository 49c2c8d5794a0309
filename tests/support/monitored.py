"""A site that is driven night by night, without Prefect and with the quick recipe."""

from dataclasses import dataclass

import tomlkit
from support import steps

from stopewatch.actions.ingest import intake
from stopewatch.actions.setup import new_site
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
        taken = steps.take_in(self.site, [file_id])
        assert not taken.refused, taken.refused
        return taken

    def monitor(self, with_evidently=False):
        return steps.monitor(self.site, with_evidently)

    def retrain(self):
        return steps.retrain(self.site).decision

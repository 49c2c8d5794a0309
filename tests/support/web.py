"""Sites for the web app's tests, and a client that fills in forms as a browser does."""

import re
import warnings
from datetime import date, timedelta
from html import unescape

from support import steps
from support.monitored import Monitored

from stopewatch.actions.monitor import scoring
from stopewatch.actions.operate import accounts
from stopewatch.domain.site import Site
from stopewatch.simulation.plant import Loss, simulate
from stopewatch.web.app import create_app

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "Using `httpx`")
    from starlette.testclient import TestClient

PASSWORD = "correct horse battery"
PEOPLE = {"qa": "Quinn", "lab": "Lee", "viewer": "Vic"}
DAYS = 90


def make_plant(folder):
    """A dated site with two models, an open alarm, held rows and breaks that are due."""
    start = date.today() - timedelta(days=DAYS - 1)
    plant = simulate(1, steady=True, days=DAYS, start=start, losses=[Loss(0.3, 60)], slips=3)
    made = Monitored.made_from(folder, plant.csv(45))
    assert made.retrain() == "first"
    made.ingest(plant.csv(55))
    assert made.retrain() == "refresh"
    made.ingest(plant.csv(DAYS - 3))
    assert made.monitor(with_evidently=True).status == "alarm"
    return made.site


def add_people(site):
    for role, name in PEOPLE.items():
        accounts.add(site, name, role, PASSWORD, who="set-up")


def text_of(response):
    """The page as it reads, on one line."""
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def hidden_fields(response):
    """Return the CSRF token, the one-time key and what was seen, as a page's forms carry them."""
    found = re.findall(r'name="(csrf|entry_key|seen)" value="([^"]*)"', response.text)
    return dict(found) | {"seen": [value for name, value in found if name == "seen"]}


class Browser(TestClient):
    def __init__(self, folder, role=None, **options):
        self.site, self.woken = Site.open(folder), []
        app = create_app(folder, wake=lambda: self.woken.append(True), **options)
        super().__init__(app, base_url="http://localhost")
        if role:
            self.send_form("/login", name=PEOPLE[role], password=PASSWORD)

    def hidden(self, page):
        return hidden_fields(self.get(page))

    def send_form(self, path, page=None, files=None, **fields):
        return self.post(path, data=self.hidden(page or path) | fields, files=files)

    def run_ingest(self):
        """Do what the flow does when woken, short of monitoring."""
        taken = steps.take_in(self.site)
        scoring.score_new_results(self.site)
        return taken

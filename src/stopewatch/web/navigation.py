"""The two rows of links at the top of every page."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Link:
    label: str
    path: str
    role: str = "viewer"


SECTIONS = {
    "Overview": [Link("Overview", "/")],
    "Lab": [
        Link("Due", "/lab"),
        Link("Register a sample", "/lab/register", "lab"),
        Link("Enter breaks", "/lab/breaks", "lab"),
        Link("Upload a file", "/lab/upload", "lab"),
        Link("Entries and files", "/entries"),
    ],
    "Stopes": [
        Link("Stopes", "/stopes"),
        Link("Failures", "/failures"),
        Link("Samples", "/compliance"),
        Link("Month's report", "/month"),
    ],
    "Results": [Link("Results", "/results")],
    "Advice": [
        Link("Forecast", "/forecast"),
        Link("Predict a mix", "/predict"),
        Link("Design a mix", "/design"),
        Link("Next trials", "/trials"),
    ],
    "Review": [
        Link("Held rows", "/held"),
        Link("Alarms", "/alarms"),
        Link("Level", "/level"),
        Link("Compare", "/compare"),
        Link("Model", "/models"),
        Link("Set aside", "/set-aside"),
    ],
    "Records": [
        Link("Reports", "/reports"),
        Link("Runs", "/runs"),
        Link("Audit trail", "/audit"),
        Link("Settings", "/settings", "qa"),
        Link("Accounts", "/accounts", "qa"),
    ],
}


@dataclass(frozen=True)
class Menu:
    sections: dict[str, list[Link]]
    section: str
    current: Link | None


def menu(path: str, may: Callable[[str], bool]) -> Menu:
    """Return the links that the visitor may follow, and the one that `path` lies under."""
    allowed = {name: [link for link in links if may(link.role)] for name, links in SECTIONS.items()}
    above = [
        (name, link)
        for name, links in allowed.items()
        for link in links
        if path == link.path or path.startswith(f"{link.path}/")
    ]
    section, current = max(above, key=lambda found: len(found[1].path), default=("", None))
    return Menu({name: links for name, links in allowed.items() if links}, section, current)

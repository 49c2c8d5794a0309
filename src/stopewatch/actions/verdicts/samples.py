"""The verdict on every sample of a site."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from stopewatch import warehouse
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.domain.verdicts.fill import JudgedFill, stopes
from stopewatch.domain.verdicts.samples import JudgedSample, judge
from stopewatch.warehouse import verdicts
from stopewatch.warehouse.lab import record

if TYPE_CHECKING:
    pass


class NoSuchStope(StopewatchError):
    """No sample names the stope that was asked for."""


@dataclass(frozen=True)
class JudgedSite:
    # In the order of casting.
    samples: list[JudgedSample]
    struck_out: list[JudgedSample] = field(default_factory=list)

    @cached_property
    def whole(self) -> JudgedFill:
        return JudgedFill(self.samples)

    @cached_property
    def by_key(self) -> dict[str, JudgedSample]:
        return {each.key: each for each in (*self.samples, *self.struck_out)}

    @cached_property
    def stopes(self) -> dict[str, JudgedFill]:
        return stopes(self.samples, self.struck_out)

    def stope_named(self, typed: str) -> str:
        """Return the name as the record spells it."""
        if typed in self.stopes:
            return typed
        alike = [name for name in self.stopes if name.casefold() == typed.strip().casefold()]
        if len(alike) == 1:
            return alike[0]
        if not self.stopes:
            raise NoSuchStope("No sample names a stope. Add a `stope` column to the results.")
        latest = ", ".join(list(self.stopes)[-5:])
        raise NoSuchStope(f"No sample is of stope {typed!r}. The latest stopes are {latest}.")

    def cast_between(self, first: date | None, last: date | None) -> list[JudgedSample]:
        if first is None and last is None:
            return self.samples
        return [
            each
            for each in self.samples
            if (cast := each.sample.cast_date) and (first or cast) <= cast <= (last or cast)
        ]

    def lately(self, days: int, today: date) -> tuple[JudgedFill, date | None]:
        """Return the samples that reached their target age in the last days, and the last of them.

        The days end with the latest such sample, so an idle plant still has a pass rate. Where
        there are no dates, it is every sample.
        """
        of_age = self.whole.of_age
        days_due = [min(each.due_on, today) for each in of_age if each.due_on]
        if not days_due:
            return JudgedFill(of_age), None
        start = max(days_due) - timedelta(days=days)
        return JudgedFill([s for s in of_age if s.due_on and s.due_on > start]), max(days_due)


_last: dict[str, tuple[object, JudgedSite]] = {}


def judged(site: Site) -> JudgedSite:
    """Judge the whole site, unless nothing that a verdict rests on has changed since last time."""
    today = site.today()
    with warehouse.reading(site.database) as db:
        basis = (site.database, site.settings, today, verdicts.fingerprint(db))
        if (last := _last.get("site")) and last[0] == basis:
            return last[1]
        groups = record.samples(db), verdicts.struck_out(db)
        acceptances = verdicts.in_force(db, "accept")
    made = JudgedSite(*(judge(samples, site.settings, today, acceptances) for samples in groups))
    _last["site"] = basis, made
    return made


def verdicts_of(site: Site, sample_keys: Collection[str]) -> dict[str, JudgedSample]:
    """Judge a few samples, by key."""
    if site.settings.compliance.mean_of_tests > 1:
        everything = judged(site).by_key
        return {key: everything[key] for key in sample_keys if key in everything}
    with warehouse.reading(site.database) as db:
        samples = record.samples(db, keys=list(sample_keys))
        acceptances = verdicts.in_force(db, "accept")
    return {each.key: each for each in judge(samples, site.settings, site.today(), acceptances)}


def compliance(
    site: Site, cast_from: date | None = None, cast_to: date | None = None, stope: str = ""
) -> JudgedFill:
    """Return the samples cast between two days, of one stope or of all."""
    if cast_from and cast_to and cast_from > cast_to:
        raise StopewatchError(f"The period starts on {cast_from}, after its end on {cast_to}.")
    found = judged(site)
    chosen = found.cast_between(cast_from, cast_to)
    if stope:
        name = found.stope_named(stope)
        chosen = [each for each in chosen if each.sample.stope == name]
    return JudgedFill(chosen)

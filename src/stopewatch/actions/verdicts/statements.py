"""What people put on record about a failure: an answer, or an engineer's acceptance."""

from collections.abc import Sequence

from stopewatch import warehouse
from stopewatch.actions.ingest.storing import sole_editor
from stopewatch.actions.verdicts.failures import unanswered
from stopewatch.actions.verdicts.samples import JudgedSite, judged
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.site import Site
from stopewatch.domain.verdicts.samples import JudgedSample
from stopewatch.domain.words import listed
from stopewatch.warehouse import audit, verdicts

_AUDITED_AS = {
    "answer": "answer failure",
    "accept": "accept failure",
    "withdraw": "withdraw acceptance",
}


def answer(site: Site, stope: str | None, *, who: str, reason: str) -> list[JudgedSample]:
    """Say what is being done about a stope's failures, or those with no stope. They still fail."""
    with sole_editor(site):
        name = stope and judged(site).stope_named(stope)
        waiting = unanswered(site).get(name or None)
        if not waiting:
            where = f"of stope {name}" if name else "without a stope"
            raise StopewatchError(f"No failure {where} awaits an answer.")
        _put_on_record(site, "answer", waiting, who, reason)
    return waiting


def accept(site: Site, keys: Sequence[str], *, who: str, reason: str) -> list[JudgedSample]:
    """Accept failed or missed samples as they now stand, so that their stope can pass."""
    with sole_editor(site):
        chosen = _with_keys(judged(site), keys)
        for each in chosen:
            if each.acceptance:
                raise StopewatchError(f"{each.acceptance.who} has already accepted {each.name}.")
            if not each.shortfall:
                raise StopewatchError(
                    f"Only a failed or missed sample can be accepted, and {each.name} is "
                    f"{each.verdict or 'without a target'}."
                )
        _put_on_record(site, "accept", chosen, who, reason)
    return chosen


def withdraw(site: Site, keys: Sequence[str], *, who: str, reason: str) -> list[JudgedSample]:
    """Take back acceptances."""
    with sole_editor(site):
        chosen = _with_keys(judged(site), keys)
        for each in chosen:
            if not each.acceptance:
                raise StopewatchError(f"{each.name} has no acceptance to withdraw.")
        _put_on_record(site, "withdraw", chosen, who, reason)
    return chosen


def keys_of(site: Site, names: Sequence[str], stope: str | None) -> list[str]:
    """Find samples by id. Labs restart their numbering, so one id may be several samples'."""
    found, keys = judged(site), []
    stope = stope and found.stope_named(stope)
    for name in names:
        named = [
            each
            for each in found.by_key.values()
            if name in (each.name, each.key) and stope in (None, each.sample.stope)
        ]
        named = [each for each in named if each.shortfall] or named[-1:]
        if not named:
            raise StopewatchError(f"There is no sample {name!r}. Check its id and its stope.")
        if named[1:]:
            stopes = listed([each.sample.stope or "none" for each in named])
            raise StopewatchError(
                f"Samples named {name} have fallen short in stopes {stopes}. Add --stope, or tick "
                "the one that you mean on its stope's page."
            )
        keys.append(named[0].key)
    return keys


def _with_keys(found: JudgedSite, keys: Sequence[str]) -> list[JudgedSample]:
    if not keys or not set(keys) <= set(found.by_key):
        raise StopewatchError("Tick at least one of the samples that are listed.")
    return [found.by_key[key] for key in dict.fromkeys(keys)]


def _put_on_record(
    site: Site, kind: verdicts.StatementKind, samples: list[JudgedSample], who: str, reason: str
) -> None:
    subject = listed([f"{each.name} ({each.shortfall})" for each in samples], most=20)
    value_ids = [
        specimen.value_id
        for each in samples
        for specimen in each.failing_specimens
        or [s for b in each.sample.breaks for s in b.specimens]
    ]
    with warehouse.transaction(site.database) as db:
        action = _AUDITED_AS[kind]
        audit.record(
            db, who=who, action=action, subject=subject, reason=reason, value_ids=value_ids
        )
        verdicts.add_statements(db, kind, samples, who=who, reason=reason)

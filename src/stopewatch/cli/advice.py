"""Commands that answer the engineer's questions."""

from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stopewatch.cli.app import FILE, F, Reply, command, open_site
from stopewatch.domain.errors import StopewatchError

if TYPE_CHECKING:
    from stopewatch.actions.advice_mixes import Adviser
    from stopewatch.advice.checks import Given
    from stopewatch.domain.settings.design import Limit

GIVEN = click.option(
    "--set", "typed", multiple=True, metavar="NAME=VALUE", help="Give an input. May be repeated."
)


def age(default: str = "site.target_age_days") -> Callable[[F], F]:
    return click.option(
        "--age", "age_days", type=float, metavar="DAYS", help=f"Default: {default}."
    )


def target(default: str) -> Callable[[F], F]:
    return click.option("--target-mpa", type=float, metavar="X", help=f"Default: {default}.")


def brief(function: F) -> F:
    confidence = click.option(
        "--confidence",
        type=float,
        metavar="P",
        help="Of one test passing. Default: design.confidence.",
    )
    price = click.option(
        "--price",
        "prices",
        multiple=True,
        metavar="NAME=X",
        help="The price of a tonne of a material or a type of binder.",
    )
    limit = click.option(
        "--limit",
        "limits",
        multiple=True,
        metavar="NAME=LOW..HIGH",
        help="Limit part of the mix, as in solids_pct=72..77 or solids_pct=..77.",
    )
    return age()(target("site.target_mpa")(confidence(GIVEN(limit(price(function))))))


@command()
@click.option("--stope", metavar="NAME", help="Only this stope. Default: all that are curing.")
@click.option(
    "--on",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="DATE",
    help="Strength on this date, in place of at an age.",
)
@age("each sample's own target age")
@target("each sample's own, or else site.target_mpa")
@click.option("--out", type=FILE, metavar="CSV", help="Where to write a row for each sample.")
def forecast(
    folder: Path,
    stope: str | None,
    on: datetime | None,
    age_days: float | None,
    target_mpa: float | None,
    out: Path | None,
) -> Reply:
    """Forecast the fill that is still curing, and the date by which it should reach its target."""
    from stopewatch.actions import advice
    from stopewatch.actions.ingest.results import write_table
    from stopewatch.advice.forecast.tables import LABEL
    from stopewatch.reports.advice.data import forecast_data
    from stopewatch.reports.advice.text import forecast_text

    day = on.date() if on else None
    made = advice.forecast(open_site(folder), age_days, target_mpa, stope=stope, on=day)
    if out:
        write_table(made.table, out)
    text = _joined(forecast_text(made), made.note, LABEL, f"Written to {out}." if out else "")
    return Reply(text, forecast_data(made) | {"out": out})


@command()
@brief
@click.option("--moisture-pct", type=float, help="Water in the tailings, as % of their wet mass.")
@click.option("--batch-kg", type=float, help="Default: a tonne, or a cubic metre of a kg/m³ mix.")
def design(
    folder: Path,
    age_days: float | None,
    target_mpa: float | None,
    confidence: float | None,
    typed: Sequence[str],
    limits: Sequence[str],
    prices: Sequence[str],
    moisture_pct: float | None,
    batch_kg: float | None,
) -> Reply:
    """Find the cheapest mix in the tested region that reaches a target with a stated confidence."""
    from stopewatch.reports.advice.data import design_data
    from stopewatch.reports.advice.text import design_text

    adviser, given = _asked(folder, typed, prices)
    made = adviser.design(adviser.brief(age_days, target_mpa, confidence, given, _limits(limits)))
    batch, nearest = adviser.workings(made, moisture_pct, batch_kg)
    text = design_text(adviser.site.settings, made, batch, nearest)
    return _reply(adviser, text, design_data(made, batch, nearest, adviser.served.note))


@command()
@brief
@click.option("--count", type=int, help="How many mixes to suggest. Default: a few.")
@click.option("--out", type=FILE, metavar="FILE", help="The sheet for the lab: .csv or .xlsx.")
def trials(
    folder: Path,
    age_days: float | None,
    target_mpa: float | None,
    confidence: float | None,
    typed: Sequence[str],
    limits: Sequence[str],
    prices: Sequence[str],
    count: int | None,
    out: Path | None,
) -> Reply:
    """Suggest the mixes whose testing would most sharpen a design, as a sheet for the lab."""
    from stopewatch.actions.ingest.results import write_table
    from stopewatch.reports.advice.text import trials_text
    from stopewatch.reports.advice.wording import records

    adviser, given = _asked(folder, typed, prices)
    asked = adviser.brief(age_days, target_mpa, confidence, given, _limits(limits))
    made = adviser.trials(asked, count)
    then = "Add --out FILE for a sheet that the lab can fill in."
    if out:
        write_table(made.sheet, out)
        then = f"Fill in the blanks in {out}, then take it in with `stopewatch ingest`."
    text = _joined(trials_text(adviser.site.settings, made.mixes), then)
    return _reply(adviser, text, {"trials": records(made.mixes), "out": out})


@command()
@click.argument("file", type=FILE, required=False)
@click.option("--row", type=click.IntRange(1), default=1, help="Which mix of FILE, from 1.")
@age()
@target("none")
@GIVEN
def explain(
    folder: Path,
    file: Path | None,
    row: int,
    age_days: float | None,
    target_mpa: float | None,
    typed: Sequence[str],
) -> Reply:
    """Show the SHAP breakdown and nearest tested mixes of one mix, given by --set or in FILE."""
    from stopewatch.reports.advice.text import breakdown_text
    from stopewatch.reports.advice.wording import records

    if file and typed:
        raise click.UsageError("Give the mix either in FILE or with --set, not both.")
    adviser, given = _asked(folder, typed)
    mix = adviser.row_of(file, row, age_days) if file else adviser.row(given, age_days)
    made = adviser.explain(mix, target_mpa)
    tables = {"effects": records(made.effects), "nearest": records(made.nearest)}
    return _reply(adviser, breakdown_text(adviser.site.settings, made), vars(made) | tables)


def _asked(
    folder: Path, typed: Sequence[str], prices: Sequence[str] = ()
) -> tuple["Adviser", "Given"]:
    from stopewatch.actions.advice_mixes import Adviser
    from stopewatch.advice.checks import parse_inputs
    from stopewatch.domain.numbers import parse_named

    site = open_site(folder)
    given = parse_inputs(_pairs(typed), site.settings)
    per_t = {name: parse_named(text, name, name) for name, text in _pairs(prices).items()}
    return Adviser.at(site).priced(per_t), given


def _pairs(typed: Sequence[str]) -> dict[str, str]:
    pairs = {name.strip(): value.strip() for name, _, value in (t.partition("=") for t in typed)}
    if blank := [name for name, value in pairs.items() if not value]:
        raise StopewatchError(f"{blank[0]!r} has no value. Write NAME=VALUE, as in solids_pct=75.")
    return pairs


def _limits(typed: Sequence[str]) -> dict[str, "Limit"]:
    from stopewatch.advice.limits import limit_of
    from stopewatch.domain.numbers import parse_named

    limits = {}
    for name, text in _pairs(typed).items():
        if len(ends := text.split("..")) != 2:
            raise StopewatchError(f"Write the limit on {name} as LOW..HIGH, as in 72..77 or ..77.")
        low, high = (parse_named(end, name, name) if end.strip() else None for end in ends)
        limits[name] = limit_of(name, low, high)
    return limits


def _reply(adviser: "Adviser", text: str, data: dict[str, Any]) -> Reply:
    return Reply(_joined(adviser.served.note, text), data | adviser.about)


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))

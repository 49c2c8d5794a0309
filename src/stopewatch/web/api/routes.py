"""The JSON API, for a LIMS. It takes tokens only, never the browser's cookie."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, HTTPException, Query, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from stopewatch.actions.ingest import entry, posted
from stopewatch.actions.operate import accounts
from stopewatch.actions.operate.status import status
from stopewatch.actions.train import champion
from stopewatch.actions.verdicts.samples import verdicts_of
from stopewatch.actions.views import entries, results
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record import typed_rows
from stopewatch.domain.row import Row
from stopewatch.domain.search import NAMED, SHOWN
from stopewatch.domain.site import Site
from stopewatch.domain.vocabulary import FIELDS
from stopewatch.web.api import schemas
from stopewatch.web.api.schemas import MAX_ROWS, Mixes, Results, errors
from stopewatch.web.forms import Form
from stopewatch.web.lab.results import read_search
from stopewatch.web.server import Server
from stopewatch.web.visit import RecordId

router = APIRouter(prefix="/api/v1")

_Name = Annotated[str | None, Query(description="The whole name; capitals do not matter.")]
_Day = Annotated[str | None, Query(description="A cast date, as YYYY-MM-DD.")]


@dataclass(frozen=True)
class Client:
    server: Server
    site: Site
    name: str
    role: str


def _client(
    request: Request,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> Client:
    server: Server = request.app.state.server
    site = server.site
    token = accounts.directory(site).token(bearer.credentials) if bearer else None
    if token is None:
        advice = "Send `Authorization: Bearer TOKEN`. QA makes tokens on the Accounts page."
        raise HTTPException(401, f"No valid token. {advice}", {"WWW-Authenticate": "Bearer"})
    _refuse_unknown_parameters(request)
    return Client(server, site, token["name"], token["role"])


def _refuse_unknown_parameters(request: Request) -> None:
    """A filter that was ignored would pass off other samples' results as those asked for."""
    path = request.app.openapi()["paths"].get(request.scope["route"].path, {})
    declared = path.get(request.method.lower(), {}).get("parameters", [])
    known = [parameter["name"] for parameter in declared if parameter["in"] == "query"]
    for name in request.query_params:
        if name not in known:
            takes = ", ".join(known) or "none"
            raise StopewatchError(f"{name[:80]!r} is not a parameter here. It takes {takes}.")
        if len(request.query_params.getlist(name)) > 1:
            raise StopewatchError(f"Give {name} once. Make one call for each value.")


Caller = Annotated[Client, Depends(_client)]


@router.get("/openapi.json", include_in_schema=False)
def schema(client: Caller, request: Request) -> Any:
    return request.app.openapi()


@router.get("/status")
def site_status(client: Caller) -> Row:
    """What the site holds and what needs attention."""
    return status(client.site)


@router.get("/columns", response_model=schemas.ColumnsOut)
def columns(client: Caller) -> Row:
    """The columns that this site records."""
    return {"columns": list(map(vars, client.site.settings.fields.values()))}


@router.post(
    "/results", status_code=202, response_model=schemas.ReceiptOut, responses=errors(403, 409, 413)
)
def post_results(
    client: Caller,
    body: Results,
    idempotency_key: Annotated[str, Header(min_length=1, max_length=200)],
    response: Response,
) -> Row:
    """Store strength values, one row for each specimen. They are validated within seconds."""
    if not accounts.allows(client.role, "lab"):
        raise HTTPException(403, "This token may only read. Ask QA for one that may post.")
    site = client.site
    rows = posted.results(body.results, site.settings)
    # A system whose token has been replaced retries under the new one's name.
    names = [client.name, *(token["name"] for token in accounts.directory(site).tokens)]
    key, *other_keys = (f"api:{name!r}:{idempotency_key}" for name in dict.fromkeys(names))
    who = f"{client.name} (API)"
    try:
        receipt = entry.submit(site, rows, key=key, who=who, channel="api", other_keys=other_keys)
    except entry.KeyReused as reused:
        raise HTTPException(409, f"{reused} Send new results under a new key.") from None
    except StopewatchError as error:
        raise HTTPException(503, str(error)) from None
    client.server.wake()
    response.headers["Location"] = f"{router.prefix}/entries/{receipt.file_id}"
    return {"entry_id": receipt.file_id, "repeated": receipt.repeated}


@router.get("/entries/{entry_id}", response_model=schemas.EntryOut, responses=errors(404))
def get_entry(client: Caller, entry_id: RecordId) -> Row:
    """What became of an entry, and its tests against what was expected."""
    outcome = entries.outcome(client.site, entry_id)
    if outcome is None:
        raise HTTPException(404, f"There is no entry {entry_id}.")
    findings = [row | _place(row, outcome.is_typed) for row in outcome.findings]
    is_checked = outcome.file["state"] == "stored"
    tests = _with_verdicts(client.site, outcome.tests) if is_checked else outcome.tests
    return outcome.file | {"entry_id": entry_id, "findings": findings, "tests": tests}


@router.get("/results", response_model=schemas.ValuesOut)
def get_results(
    client: Caller,
    request: Request,
    q: Annotated[str | None, Query(description="Part of any of the five names.")] = None,
    sample_id: _Name = None,
    specimen_id: _Name = None,
    pour_id: _Name = None,
    stope: _Name = None,
    binder_lot: _Name = None,
    cast_from: _Day = None,
    cast_to: _Day = None,
    age_days: Annotated[str | None, Query(description="The true age, or the break's.")] = None,
    show: Annotated[str, Query(json_schema_extra={"enum": [*SHOWN]})] = "results",
    limit: Annotated[int, Query(ge=1, le=MAX_ROWS)] = 100,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> Row:
    """Strength values, last broken first."""
    # The filters are declared above, and read as the Results page reads them.
    form = Form(request.query_params)
    wanted = read_search(form)
    for name in NAMED:
        if name in form.typed and name not in wanted.names:
            form.errors[name] = "Give a name, or leave this filter out."
    if not form.ok:
        raise StopewatchError(" ".join(f"{name}: {why}" for name, why in form.errors.items()))
    found = results.matching(client.site, wanted, limit=limit, offset=offset)
    names = ("value_id", "sample_key", "state", "status", *FIELDS)
    rows = [{n: row[n] for n in names if n in row} | row["attributes"] for row in found.values]
    return {"results": _with_verdicts(client.site, rows), "counts": found.counts}


@router.post("/predictions", response_model=schemas.PredictionsOut, responses=errors(413))
def predictions(client: Caller, body: Mixes) -> Row:
    """Each mix's expected strength, with a 90% interval for one future test."""
    site = client.site
    mixes = posted.mixes(body.mixes, site.settings)
    served = champion.serving(site)
    return {
        "model_id": served.model_id,
        "loss_fraction": served.loss_fraction,
        "note": served.note,
        "simulated": site.settings.site.simulated,
        "predictions": entries.records(champion.predict(site, mixes, served)),
    }


def _with_verdicts(site: Site, rows: list[Row]) -> list[Row]:
    judged = verdicts_of(site, {row["sample_key"] for row in rows})
    verdicts = {key: each.verdict for key, each in judged.items()}
    return [row | {"verdict": verdicts.get(row["sample_key"])} for row in rows]


def _place(finding: Row, is_typed: bool) -> Row:
    row, sheet = finding["source_row"], finding["source_sheet"] or None
    if is_typed:
        return {
            "index": row - typed_rows.FIRST_ROW,
            "sheet": None,
            "row": None,
            "column": finding["header"],
        }
    return {"index": None, "sheet": sheet, "row": row, "column": finding["header"]}

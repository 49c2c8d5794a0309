"""The JSON API, for a LIMS. It takes tokens only, never the browser's cookie."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, HTTPException, Query, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, ConfigDict, Field, StrictFloat, StrictInt, StrictStr

from stopewatch import sheets
from stopewatch.actions.ingest import entry
from stopewatch.actions.operate import accounts
from stopewatch.actions.operate.status import status
from stopewatch.actions.train import champion
from stopewatch.actions.views import results
from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.row import Row
from stopewatch.domain.site import Site
from stopewatch.domain.vocabulary import FIELDS
from stopewatch.web.forms import Form
from stopewatch.web.lab.results import read_search
from stopewatch.web.server import Server
from stopewatch.web.visit import RecordId

router = APIRouter(prefix="/api/v1")

MAX_ROWS = 1000
_TEST_KEYS = ("sample_key", "sample_id", "age_days", "ucs_mpa", "n_specimens", *entry.EXPECTED)
_FINDING_KEYS = ("severity", "rule", "value", "message", "remedy")

Cells = dict[str, StrictStr | StrictInt | StrictFloat | None]
Rows = Annotated[list[Cells], Field(min_length=1, max_length=MAX_ROWS)]


class Results(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    results: Rows


class Mixes(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    mixes: Rows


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
    return Client(server, site, token["name"], token["role"])


Caller = Annotated[Client, Depends(_client)]


@router.get("/openapi.json", include_in_schema=False)
def schema(client: Caller, request: Request) -> Any:
    return request.app.openapi()


@router.get("/status")
def site_status(client: Caller) -> Row:
    """What the site holds and what needs attention."""
    return status(client.site)


@router.get("/columns")
def columns(client: Caller) -> Row:
    """The columns that this site records."""
    keys = ("name", "label", "kind", "unit", "low", "high", "is_input")
    fields = client.site.settings.fields.values()
    return {"columns": [{key: getattr(field, key) for key in keys} for field in fields]}


@router.post("/results", status_code=202)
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
    content = entry.checked_file(site, _known(site, body.results))
    key, who = f"api:{client.name!r}:{idempotency_key}", f"{client.name} (API)"
    try:
        receipt = entry.submit(site, content, key=key, who=who, channel="api")
    except entry.KeyReused as reused:
        raise HTTPException(409, f"{reused} Send new results under a new key.") from None
    except StopewatchError as error:
        raise HTTPException(503, str(error)) from None
    client.server.wake()
    response.headers["Location"] = f"{router.prefix}/entries/{receipt.file_id}"
    return {"entry_id": receipt.file_id, "repeated": receipt.repeated}


@router.get("/entries/{entry_id}")
def get_entry(client: Caller, entry_id: RecordId) -> Row:
    """What became of an entry, and its tests against what was expected."""
    outcome = entry.outcome(client.site, entry_id)
    if outcome is None:
        raise HTTPException(404, f"There is no entry {entry_id}.")
    return {
        "entry_id": entry_id,
        **{key: outcome.file[key] for key in ("state", "reason", "counts")},
        "findings": [
            {"index": row["source_row"] - entry.FIRST_ROW, "column": row["header"]}
            | {key: row[key] for key in _FINDING_KEYS}
            for row in outcome.findings
        ],
        "tests": [{key: row.get(key) for key in _TEST_KEYS} for row in outcome.tests],
    }


@router.get("/results")
def get_results(
    client: Caller,
    request: Request,
    limit: Annotated[int, Query(ge=1, le=MAX_ROWS)] = 100,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> Row:
    """Strength values, last broken first. Filters: q, cast_from, cast_to, age_days and show."""
    form = Form(request.query_params)
    wanted = read_search(form)
    if not form.ok:
        raise StopewatchError(" ".join(f"{name}: {why}" for name, why in form.errors.items()))
    rows = results.matching(client.site, wanted, limit=limit, offset=offset).values
    names = ("value_id", "sample_key", "state", "status", *FIELDS)
    return {"results": [{n: row[n] for n in names if n in row} | row["attributes"] for row in rows]}


@router.post("/predictions")
def predictions(client: Caller, body: Mixes) -> Row:
    """Each mix's expected strength, with a 90% interval for one future test."""
    site = client.site
    mixes = sheets.read_mixes(
        entry.as_file(_known(site, body.mixes)), "This request", site.settings
    )
    if len(mixes.frame) != len(body.mixes):
        raise StopewatchError("One of the mixes is empty. Give each its inputs.")
    served = champion.serving(site)
    return {
        "model_id": served.model_id,
        "loss_fraction": served.loss_fraction,
        "note": served.note,
        "simulated": site.settings.site.simulated,
        "predictions": entry.records(champion.predict(site, mixes.frame, served)),
    }


def _known(site: Site, rows: list[Cells]) -> list[Cells]:
    """A program's unknown key is a mistake, which must not be kept silently as a remark."""
    unknown = {name for row in rows for name in row} - {*FIELDS, *site.settings.fields}
    if unknown:
        raise StopewatchError(
            f"{', '.join(map(repr, sorted(unknown)[:10]))} is not a column. "
            f"GET {router.prefix}/columns lists this site's."
        )
    return rows

"""The bodies that the API takes and gives, from which its OpenAPI description is made."""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictFloat, StrictInt, StrictStr

from stopewatch.domain.verdicts.samples import SampleVerdict

MAX_ROWS = 1000

Cells = dict[str, StrictStr | StrictInt | StrictFloat | None]
Rows = Annotated[list[Cells], Field(min_length=1, max_length=MAX_ROWS)]


class Results(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    results: Rows


class Mixes(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    mixes: Rows


class Error(BaseModel):
    error: str = Field(description="What is wrong, and what to do.")


def errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Describe the refusals that a route can give. The range stands in for FastAPI's own 422."""
    described: dict[int | str, dict[str, Any]] = {s: {"model": Error} for s in statuses}
    described["4XX"] = {"model": Error}
    if 413 in statuses:
        described[413] = {"content": {"text/plain": {"schema": {"type": "string"}}}}
    return described


class ColumnOut(BaseModel):
    name: str
    label: str
    kind: Literal["number", "text", "category", "date"]
    unit: str
    low: float | None
    high: float | None
    is_input: bool


class ColumnsOut(BaseModel):
    columns: list[ColumnOut]


class ReceiptOut(BaseModel):
    entry_id: int
    repeated: bool


class FindingOut(BaseModel):
    index: int | None = Field(description="Of the posted row, from 0. A file has `row` instead.")
    sheet: str | None
    row: int | None
    sample_id: str | None
    column: str
    severity: Literal["hold", "warn"]
    rule: str
    value: str
    message: str
    remedy: str


class ExpectedOut(BaseModel):
    predicted_mpa: float | None
    lower_mpa: float | None
    upper_mpa: float | None
    in_range: bool | None


class MeasuredOut(ExpectedOut):
    sample_key: str
    sample_id: str | None = None
    age_days: float | None
    ucs_mpa: float
    n_specimens: int
    verdict: SampleVerdict | None = Field(None, description="Of its sample, if that has a target.")


class EntryOut(BaseModel):
    entry_id: int
    state: Literal["pending", "stored", "refused"]
    reason: str | None
    counts: dict[str, int] | None
    findings: list[FindingOut]
    tests: list[MeasuredOut]


class ValueOut(BaseModel):
    """One specimen. The site's other columns stand beside these."""

    model_config = ConfigDict(extra="allow")
    value_id: int
    sample_key: str
    state: Literal["measured", "too_soft", "pending", "lost", "cancelled"]
    status: Literal["accepted", "held", "rejected"]
    sample_id: str | None
    stope: str | None
    cast_date: date | None
    test_date: date | None
    age_days: float | None
    ucs_mpa: float | None
    verdict: SampleVerdict | None = Field(None, description="Of its sample, if that has a target.")


class ValuesOut(BaseModel):
    results: list[ValueOut]
    counts: dict[str, int] = Field(description="How many match under each choice of `show`.")


class PredictionsOut(BaseModel):
    model_id: int
    loss_fraction: float
    note: str
    simulated: bool
    predictions: list[ExpectedOut]

"""Every call, made over a socket by a client that knows only the OpenAPI description."""

import httpx
import pytest
from jsonschema import Draft202012Validator
from support.browser import on_loopback

from stopewatch.actions.ingest import results
from stopewatch.actions.operate import accounts


@pytest.fixture
def client(plant):
    token = accounts.add_token(plant.site, "LIMS", "lab", who="Quinn")
    headers = {"Authorization": f"Bearer {token}"}
    with (
        on_loopback(plant.app) as url,
        httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as made,
    ):
        yield made


def test_every_answer_and_refusal_is_as_the_description_says(plant, client):
    description = client.get("/api/v1/openapi.json").json()

    def call(method, path, given=None, **request):
        answer = client.request(method, path.format_map(given or {}), **request)
        described = description["paths"][path][method]["responses"][str(answer.status_code)]
        kind = answer.headers["content-type"].partition(";")[0]
        schema = described["content"][kind]["schema"] | {"components": description["components"]}
        validator = Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER)
        validator.validate(answer.json() if kind == "application/json" else answer.text)
        return answer.status_code

    stored = results.load_values(plant.site).iloc[0]
    mix = stored[list(plant.site.settings.inputs)].to_dict()
    rows = [mix | {"sample_id": "L-1", "ucs_mpa": ucs} for ucs in (0.5, 850, "too soft", None)]
    key = {"Idempotency-Key": "one"}
    assert [
        call("post", "/api/v1/results", json={"results": rows}, headers=key),
        call("post", "/api/v1/results", json={"results": rows[:1]}, headers=key),
        call("post", "/api/v1/results", json={"results": rows}),
        call("post", "/api/v1/results", json={"results": [{"x": "y" * 10**6}]}, headers=key),
        call("post", "/api/v1/predictions", json={"mixes": [mix, mix | {"solids_pct": 740}]}),
        call("post", "/api/v1/predictions", json={"mixes": [{"strength": 1}]}),
        call("get", "/api/v1/entries/{entry_id}", {"entry_id": 4}),
        call("get", "/api/v1/entries/{entry_id}", {"entry_id": 99}),
    ] == [202, 409, 422, 413, 200, 400, 200, 404]
    plant.run_ingest()
    for entry_id in (3, 4):
        assert call("get", "/api/v1/entries/{entry_id}", {"entry_id": entry_id}) == 200

    for path, calls in description["paths"].items():
        if "get" not in calls or any(p.get("required") for p in calls["get"].get("parameters", [])):
            continue
        assert call("get", path) == 200, path
        assert call("get", path, params={"unheard_of": 1}) == 400, path
        assert call("get", path, headers={"Authorization": "Bearer old"}) == 401, path
        for parameter in calls["get"].get("parameters", []):
            for choice in parameter["schema"].get("enum", []):
                assert call("get", path, params={parameter["name"]: choice}) == 200, choice

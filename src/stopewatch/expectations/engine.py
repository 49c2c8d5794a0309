"""Runs rules as a Great Expectations suite."""

import json
import string
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)

from stopewatch.domain.errors import StopewatchError
from stopewatch.domain.record.cells import shown
from stopewatch.expectations.finding import Finding, Rule

# The library keeps one context for the whole process.
_one_at_a_time = threading.Lock()


def run(rules: Sequence[Rule], table: pd.DataFrame) -> list[Finding]:
    """Return the findings by row, holds first. A held cell gets no warning besides."""
    table = table.reset_index(drop=True)
    # A range passes blanks, so one on an empty column can find nothing.
    recorded = table.notna().any()
    rules = [r for r in rules if recorded.get(r.checked) or (r.low is None and r.high is None)]
    checked = table[list({rule.checked for rule in rules})]
    with _one_at_a_time:
        batch = _batches().get_batch(batch_parameters={"dataframe": checked})
        outcome = batch.validate(_suite("rules", rules), result_format="COMPLETE")
    found: list[Finding] = []
    for result in outcome.results:
        rule = rules[result.expectation_config.meta["number"]]
        positions = result.result.get("unexpected_index_list")
        # An expectation that could not run fails with no rows, which must not count as a pass.
        if not result.success and not positions:
            raise StopewatchError(
                f"The column {rule.column} could not be checked ({rule.name}). "
                "Make sure that it holds only numbers."
            )
        if positions:
            found += _findings(rule, table.loc[positions])
    held = {(f.position, f.column) for f in found if f.severity == "hold"}
    kept = [f for f in found if f.severity == "hold" or (f.position, f.column) not in held]
    return sorted(kept, key=lambda finding: (finding.position, finding.severity, finding.rule))


def as_json(name: str, rules: Sequence[Rule]) -> str:
    with _one_at_a_time:
        _batches()
        return json.dumps(_suite(name, rules).to_json_dict(), indent=2, ensure_ascii=False) + "\n"


@cache
def _batches() -> Any:
    # The default configuration would leave a temporary folder behind.
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(),
        progress_bars=ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    asset = context.data_sources.add_pandas("lab").add_dataframe_asset("rows")
    return asset.add_batch_definition_whole_dataframe("all")


def _suite(name: str, rules: Sequence[Rule]) -> Any:
    return gx.ExpectationSuite(name, [_expectation(n, rule) for n, rule in enumerate(rules)])


def _expectation(number: int, rule: Rule) -> Any:
    common = {
        "column": rule.checked,
        "severity": "critical" if rule.severity == "hold" else "warning",
        "meta": {"number": number, "rule": rule.name, "remedy": rule.remedy},
    }
    if rule.low is None and rule.high is None:
        return gx.expectations.ExpectColumnValuesToNotBeNull(**common)
    return gx.expectations.ExpectColumnValuesToBeBetween(
        min_value=rule.low, max_value=rule.high, **common
    )


def _findings(rule: Rule, rows: pd.DataFrame) -> Iterator[Finding]:
    named = [name for _, name, _, _ in string.Formatter().parse(rule.message) if name]
    cells = rows.reindex(columns=[rule.column, *named])
    for position, value, *others in cells.itertuples(name=None):
        message = rule.message.format_map(dict(zip(named, map(shown, others), strict=True)))
        yield Finding(
            position, rule.severity, rule.name, rule.column, shown(value), message, rule.remedy
        )

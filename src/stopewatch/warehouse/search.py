"""What the web app looks up. Each query returns a page's worth, however large the site."""

from datetime import date, datetime

from stopewatch.domain.search import NAMED, ResultFilter
from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.rows import Row, fetch, fetch_one, scalar

SHOWN = {
    "results": "status = 'accepted' AND state IN ('measured', 'too_soft')",
    "pending": "status = 'accepted' AND state = 'pending'",
    "missed": "status = 'accepted' AND state IN ('lost', 'cancelled')",
    "held": "status = 'held'",
    "rejected": "status = 'rejected'",
}
_NAMES = "concat_ws(chr(31), sample_key, sample_id, specimen_id, pour_id, stope, binder_lot)"
_DUE_ON = "coalesce(test_date, cast_date + round(age_days)::INTEGER)"
_LISTED = """value_id, state, status, query, sample_key, sample_id, specimen_id, pour_id, stope,
    binder_lot, cast_date, test_date, age_days, ucs_mpa, target_mpa"""


def _where(search: ResultFilter) -> tuple[str, list[object]]:
    tests = {
        f"contains(lower({_NAMES}), lower(?))": search.text or None,
        "cast_date >= ?": search.cast_from,
        "cast_date <= ?": search.cast_to,
        "age_days = ?": search.age_days,
        **{f"lower({name}) = lower(?)": search.names.get(name) for name in NAMED},
    }
    given = {test: value for test, value in tests.items() if value is not None}
    return " AND ".join(["true", *given]), list(given.values())


def values(db: Db, search: ResultFilter, *, limit: int, offset: int) -> list[Row]:
    """Return the matches, last broken first."""
    where, parameters = _where(search)
    sql = f"""
        SELECT value_id FROM current_values WHERE {SHOWN[search.shown]} AND {where}
        ORDER BY test_date DESC NULLS LAST, value_id DESC LIMIT ? OFFSET ?
    """
    ids = [row["value_id"] for row in fetch(db, sql, [*parameters, limit, offset])]
    by_id = {row["value_id"]: row for row in _with_ids(db, "records", ids)}
    return [by_id[value_id] for value_id in ids]


def match_counts(db: Db, search: ResultFilter) -> Row:
    """Return how many would match under each choice of what is shown."""
    where, parameters = _where(search)
    counts = ", ".join(f"count(*) FILTER ({test}) AS {shown}" for shown, test in SHOWN.items())
    return fetch(db, f"SELECT {counts} FROM current_values WHERE {where}", parameters)[0]


def matching_ids(db: Db, search: ResultFilter) -> list[int]:
    where, parameters = _where(search)
    sql = f"SELECT value_id FROM current_values WHERE {SHOWN[search.shown]} AND {where}"
    return [value_id for (value_id,) in db.execute(sql, parameters).fetchall()]


def due(db: Db, until: date, *, limit: int, offset: int) -> list[Row]:
    """Return the breaks due by a date, latest first, and then those with no date."""
    sql = f"""
        SELECT {_LISTED}, {_DUE_ON} AS due_on FROM current_values
        WHERE {SHOWN["pending"]} AND (due_on <= ? OR due_on IS NULL)
        QUALIFY value_id = min(value_id) OVER (PARTITION BY sample_key, age_days)
        ORDER BY due_on DESC NULLS LAST, sample_key, age_days LIMIT ? OFFSET ?
    """
    return fetch(db, sql, [until, limit, offset])


def due_before(db: Db, day: date) -> list[int]:
    sql = f"SELECT value_id FROM current_values WHERE {SHOWN['pending']} AND {_DUE_ON} < ?"
    return [row["value_id"] for row in fetch(db, sql, [day])]


def upcoming(db: Db, after: date, *, days: int) -> list[Row]:
    """Return how many breaks fall due on each of the next days."""
    sql = f"""
        SELECT {_DUE_ON} AS due_on, count(DISTINCT (sample_key, age_days)) AS breaks
        FROM current_values WHERE {SHOWN["pending"]} AND due_on - $1 BETWEEN 1 AND $2
        GROUP BY due_on ORDER BY due_on
    """
    return fetch(db, sql, [after, days])


def due_counts(db: Db, today: date) -> Row:
    sql = f"""
        SELECT count(*) FILTER (due_on < $1) AS overdue, count(*) FILTER (due_on = $1) AS today
        FROM (
            SELECT DISTINCT sample_key, age_days, {_DUE_ON} AS due_on
            FROM current_values WHERE {SHOWN["pending"]}
        )
    """
    return fetch(db, sql, [today])[0]


def sample(db: Db, sample_key: str) -> list[Row]:
    sql = "FROM current_values WHERE sample_key = ? ORDER BY age_days, value_id"
    return fetch(db, sql, [sample_key])


def samples_named(db: Db, name: str) -> list[Row]:
    """Return the samples with this id, newest first: labs restart their numbering."""
    sql = """
        SELECT sample_key, any_value(sample_id) AS sample_id, max(cast_date) AS cast_date
        FROM current_values
        WHERE status != 'rejected' AND (lower(sample_id) = lower($1) OR sample_key = $1)
        GROUP BY sample_key ORDER BY cast_date DESC LIMIT 20
    """
    return fetch(db, sql, [name])


def newest_value(db: Db) -> Row | None:
    """Return a value of the sample that was cast last."""
    sql = """
        SELECT value_id FROM current_values WHERE status = 'accepted'
        ORDER BY cast_date DESC NULLS LAST, value_id DESC LIMIT 1
    """
    return next(iter(_with_ids(db, "records", [row["value_id"] for row in fetch(db, sql)])), None)


def value(db: Db, value_id: int) -> Row | None:
    return next(iter(_with_ids(db, "records", [value_id])), None)


def values_with_ids(db: Db, value_ids: list[int]) -> list[Row]:
    return _with_ids(db, "records", value_ids)


def predictions(db: Db, value_ids: list[int]) -> dict[int, Row]:
    return {row["value_id"]: row for row in _with_ids(db, "predictions", value_ids)}


def recent_tests(db: Db, *, values: int) -> list[Row]:
    """Return the tests behind the last values that were predicted, oldest first."""
    sql = """
        WITH latest AS (
            SELECT value_id, sample_key, age_days, test_date, ucs_mpa FROM current_values
            WHERE status = 'accepted' AND state = 'measured'
            ORDER BY test_date DESC NULLS LAST, value_id DESC LIMIT ?
        )
        SELECT max(test_date) AS test_date, avg(ucs_mpa) AS ucs_mpa,
            avg(predicted_mpa) AS predicted_mpa, avg(lower_mpa) AS lower_mpa,
            avg(upper_mpa) AS upper_mpa
        FROM latest JOIN predictions USING (value_id) WHERE predicted_mpa > 0 AND in_range
        GROUP BY sample_key, age_days ORDER BY test_date, min(value_id)
    """
    return fetch(db, sql, [values])


def files(db: Db, *, limit: int, offset: int) -> list[Row]:
    return fetch(db, "FROM files ORDER BY file_id DESC LIMIT ? OFFSET ?", [limit, offset])


def refused_since(db: Db, moment_utc: datetime) -> list[Row]:
    """Return the refusals, newest first, but for files that have since been sent again."""
    sql = """
        SELECT file_id, reason FROM files WHERE received_at > ?
        QUALIFY state = 'refused'
            AND (channel IN ('form', 'api') OR file_id = max(file_id) OVER (PARTITION BY name))
        ORDER BY file_id DESC
    """
    return fetch(db, sql, [moment_utc])


def waiting_since(db: Db, moment_utc: datetime) -> int:
    sql = "SELECT count(*) FROM files WHERE state = 'pending' AND received_at < ?"
    return int(scalar(db, sql, [moment_utc]))


def file_with_key(db: Db, request_key: str) -> Row | None:
    return fetch_one(db, "SELECT file_id, sha256 FROM files WHERE request_key = ?", [request_key])


def values_from(db: Db, file_id: int) -> list[int]:
    rows = fetch(db, "SELECT value_id FROM records WHERE file_id = ?", [file_id])
    return [row["value_id"] for row in rows]


def any_analysis(db: Db) -> bool:
    return bool(fetch(db, "SELECT 1 FROM records WHERE state = 'analysis' LIMIT 1"))


def decision_that_made(db: Db, model_id: int) -> Row | None:
    sql = """
        SELECT reason, candidates, (
            SELECT max(report_id) FROM reports WHERE run_id = decisions.run_id AND kind = 'model'
        ) AS report_id
        FROM decisions WHERE model_id = ?
    """
    return fetch_one(db, sql, [model_id])


def _with_ids(db: Db, table: str, value_ids: list[int]) -> list[Row]:
    """Spell the ids out, so that DuckDB reads the wide columns of those rows alone."""
    if not value_ids:
        return []
    listed = ", ".join(str(int(value_id)) for value_id in value_ids)
    return fetch(db, f"FROM {table} WHERE value_id IN ({listed}) ORDER BY value_id")

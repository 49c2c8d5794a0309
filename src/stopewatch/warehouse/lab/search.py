"""What the web app looks up. Each query returns a page's worth, however large the site."""

from datetime import date, datetime

from stopewatch.domain.record import typed_rows
from stopewatch.domain.row import Row
from stopewatch.domain.search import NAMED, ResultFilter
from stopewatch.warehouse.lab.results import NOT_MOOT
from stopewatch.warehouse.storage.connection import Db
from stopewatch.warehouse.storage.rows import fetch, fetch_one, scalar

SHOWN = {
    "results": "status = 'accepted' AND state IN ('measured', 'too_soft')",
    "pending": f"status = 'accepted' AND state = 'pending' AND {NOT_MOOT}",
    "missed": "status = 'accepted' AND state IN ('lost', 'cancelled')",
    "held": "status = 'held'",
    "rejected": "status = 'rejected'",
}
_NAMES = "concat_ws(chr(31), sample_key, sample_id, specimen_id, pour_id, stope, binder_lot)"
_DUE = "breaks WHERE state = 'due'"


def _where(search: ResultFilter) -> tuple[str, list[object]]:
    tests = {
        f"contains(lower({_NAMES}), lower(?))": search.text or None,
        "cast_date >= ?": search.cast_from,
        "cast_date <= ?": search.cast_to,
        "? IN (age_days, planned_age_days)": search.age_days,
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
        SELECT sample_key, sample_id, origin, cast_date, pour_id, stope, due_on,
            planned_age_days AS age_days
        FROM samples JOIN (FROM {_DUE}) USING (sample_key) WHERE due_on <= ? OR due_on IS NULL
        ORDER BY due_on DESC NULLS LAST, sample_key, age_days LIMIT ? OFFSET ?
    """
    return fetch(db, sql, [until, limit, offset])


def due_before(db: Db, day: date) -> list[int]:
    """Return the planned specimens of the breaks that were due before a date."""
    sql = f"""
        SELECT value_id FROM current_values
        SEMI JOIN (FROM {_DUE} AND due_on < ?) USING (sample_key, planned_age_days)
        WHERE state = 'pending' AND status != 'rejected' ORDER BY value_id
    """
    return [row["value_id"] for row in fetch(db, sql, [day])]


def upcoming(db: Db, after: date, *, days: int) -> list[Row]:
    """Return how many breaks fall due on each of the next days."""
    sql = f"""
        SELECT due_on, count(*) AS breaks FROM {_DUE} AND due_on - $1 BETWEEN 1 AND $2
        GROUP BY due_on ORDER BY due_on
    """
    return fetch(db, sql, [after, days])


def due_counts(db: Db, today: date) -> Row:
    counts = "count(*) FILTER (due_on < $1) AS overdue, count(*) FILTER (due_on = $1) AS today"
    return fetch(db, f"SELECT {counts} FROM {_DUE}", [today])[0]


def usual_ages(db: Db) -> list[float]:
    """Return the ages at which several samples have been or will be broken."""
    sql = "SELECT planned_age_days FROM breaks GROUP BY planned_age_days HAVING count(*) >= 3"
    return [age for (age,) in db.execute(sql).fetchall()]


def sample(db: Db, sample_key: str) -> list[Row]:
    sql = f"""
        FROM current_values WHERE sample_key = ? AND {NOT_MOOT}
        ORDER BY planned_age_days, age_days, value_id
    """
    return fetch(db, sql, [sample_key])


def latest_samples(db: Db, today: date, count: int) -> list[Row]:
    """Return the cells of the samples that were cast last, the plant's own first."""
    sql = """
        FROM samples WHERE cast_date <= ? OR cast_date IS NULL
        ORDER BY origin != 'plant', cast_date DESC NULLS LAST, rowid DESC LIMIT ?
    """
    return [row | row["attributes"] for row in fetch(db, sql, [today, count])]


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


def unchecked_entries(db: Db) -> list[Row]:
    sql = "SELECT file_id, sha256 FROM files WHERE state = 'pending' AND ends_with(name, ?)"
    return fetch(db, sql, [typed_rows.SUFFIX])


def entry_like(db: Db, key_prefix: str, sha256: str) -> int | None:
    """Return the latest entry from that showing of a form, or with that very content."""
    sql = """
        SELECT max(file_id) FROM files
        WHERE state != 'refused' AND (starts_with(request_key, ?) OR sha256 = ?)
    """
    file_id: int | None = scalar(db, sql, [key_prefix, sha256])
    return file_id


def values_from(db: Db, file_id: int) -> list[int]:
    rows = fetch(db, "SELECT value_id FROM records WHERE file_id = ?", [file_id])
    return [row["value_id"] for row in rows]


def any_analysis(db: Db) -> bool:
    return bool(fetch(db, "SELECT 1 FROM records WHERE state = 'analysis' LIMIT 1"))


def _with_ids(db: Db, table: str, value_ids: list[int]) -> list[Row]:
    """Spell the ids out, so that DuckDB reads the wide columns of those rows alone."""
    if not value_ids:
        return []
    listed = ", ".join(str(int(value_id)) for value_id in value_ids)
    return fetch(db, f"FROM {table} WHERE value_id IN ({listed}) ORDER BY value_id")

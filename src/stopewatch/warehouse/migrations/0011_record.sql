-- `records` keeps every version of what the lab reported. `samples`, `breaks` and `specimens` say
-- what stands now; warehouse/lab/record_tables.py fills them, in the transaction of every change.

ALTER TABLE files RENAME book_id TO workbook_id;
-- Whose results the file holds, where its sender said so.
ALTER TABLE files ADD COLUMN origin VARCHAR;

DROP VIEW current_values;
ALTER TABLE records RENAME TO earlier_records;

-- One row per version of a specimen, a break still to come, or a material's analysis. A correction
-- is a new row of the same lineage, which has at most one accepted row and one held row.
CREATE TABLE records (
    value_id INTEGER NOT NULL,
    lineage_id INTEGER NOT NULL,
    state VARCHAR NOT NULL
        CHECK (state IN ('measured', 'too_soft', 'pending', 'lost', 'cancelled', 'analysis')),
    status VARCHAR NOT NULL CHECK (status IN ('accepted', 'held', 'rejected', 'replaced')),
    -- Why QA should look at it; NULL once answered.
    query VARCHAR CHECK (query IN ('held', 'correction', 'vanished', 'too_soft')),
    -- The latest edition of its workbook lacks it.
    absent BOOLEAN NOT NULL DEFAULT false,
    sample_key VARCHAR,
    -- sample_id without the differences that saving a file again can make.
    sample_ref VARCHAR,
    sample_id VARCHAR,
    origin VARCHAR NOT NULL DEFAULT 'plant',
    specimen_id VARCHAR,
    specimen_shape VARCHAR,
    pour_id VARCHAR,
    pour_type VARCHAR,
    stope VARCHAR,
    binder_lot VARCHAR,
    operator VARCHAR,
    cast_date DATE,
    test_date DATE,
    -- The date that the lab did not give, if any.
    worked_out VARCHAR CHECK (worked_out IN ('cast_date', 'test_date')),
    -- The true age, and that of the break which it belongs to.
    age_days DOUBLE,
    planned_age_days DOUBLE,
    ucs_mpa DOUBLE,
    target_mpa DOUBLE,
    target_age_days DOUBLE,
    -- The other canonical and declared columns, by name.
    attributes JSON NOT NULL,
    -- Undeclared columns as text, by header.
    extras JSON NOT NULL,
    file_id INTEGER NOT NULL,
    -- NULL for an entry through the form or the API.
    workbook_id INTEGER,
    source_sheet VARCHAR,
    source_row INTEGER,
    source_column VARCHAR,
    stored_at TIMESTAMP NOT NULL
);

-- A site may have declared a column of its own under one of the new names.
INSERT INTO records BY NAME
SELECT
    * EXCLUDE (book_id, attributes, extras),
    book_id AS workbook_id,
    CASE WHEN lower(attributes ->> 'origin') IN ('trial', 'core', 'external')
        THEN lower(attributes ->> 'origin') ELSE 'plant' END AS origin,
    attributes ->> 'specimen_shape' AS specimen_shape,
    attributes ->> 'pour_type' AS pour_type,
    try_cast(attributes ->> 'target_age_days' AS DOUBLE) AS target_age_days,
    coalesce(try_cast(attributes ->> 'planned_age_days' AS DOUBLE), age_days) AS planned_age_days,
    CASE WHEN file_id NOT IN (
        SELECT file_id FROM files WHERE list_contains(reading ->> '$.columns.*', 'test_date')
    ) THEN 'test_date' END AS worked_out,
    json_merge_patch(
        attributes,
        '{"origin": null, "specimen_shape": null, "pour_type": null, "target_age_days": null,
          "planned_age_days": null}'
    ) AS attributes,
    CASE WHEN lower(attributes ->> 'origin') NOT IN ('plant', 'trial', 'core', 'external')
        THEN json_merge_patch(extras, json_object('origin (2)', attributes ->> 'origin'))
        ELSE extras END AS extras
FROM earlier_records ORDER BY value_id;

DROP TABLE earlier_records;

-- A result made early or late is of the break that was planned, unless another is nearer to it.
UPDATE records SET planned_age_days = nearest.planned
FROM (
    SELECT sample_key, age, arg_min(planned, abs(planned - age)) AS planned
    FROM (
        SELECT DISTINCT sample_key, made.planned_age_days AS age, due.planned_age_days AS planned
        FROM records made JOIN records due USING (sample_key)
        WHERE made.state IN ('measured', 'too_soft') AND due.state = 'pending'
            AND age BETWEEN least(0.8 * planned, greatest(planned - 2, 0.65 * planned))
                AND 1.5 * planned
        QUALIFY abs(planned - age) <= 1 + min(abs(planned - age))
            OVER (PARTITION BY sample_key, planned)
    )
    GROUP BY ALL
) nearest
WHERE records.sample_key = nearest.sample_key AND records.planned_age_days = nearest.age
    AND records.state IN ('measured', 'too_soft');

-- A header's age used to override the dates. Where QA released an age that its dates cannot bear,
-- it was a date that was wrong, and the age stands.
CREATE TABLE mended_ages AS
SELECT value_id, age_days, test_date - cast_date AS true_age_days FROM records
WHERE state IN ('measured', 'too_soft') AND status IN ('accepted', 'held')
    AND true_age_days BETWEEN 0 AND 3650 AND abs(true_age_days - age_days) >= 1
    AND (
        status = 'held'
        OR true_age_days BETWEEN 0.65 * age_days AND 1.5 * age_days
        OR value_id NOT IN (SELECT value_id FROM findings WHERE rule = 'age contradicts dates')
    );
UPDATE records SET age_days = true_age_days FROM mended_ages
WHERE records.value_id = mended_ages.value_id;
INSERT INTO record_events
SELECT value_id, timezone('UTC', now()), 'Stopewatch', 'mend age',
    format('Its dates give {} days. It was stored at {:g}.', true_age_days, age_days)
FROM mended_ages;
UPDATE results_revision SET revision = revision + 1 WHERE EXISTS (FROM mended_ages);
DROP TABLE mended_ages;

-- A sample could have two mixes, pours or stopes. Its values stay in use, and QA is shown one of
-- them. Where most samples do, the ids only number the specimens of each mix.
CREATE TABLE split_samples AS
WITH named AS (FROM records WHERE status = 'accepted' AND sample_ref IS NOT NULL),
cells AS (
    SELECT sample_key, value_id, key AS name, value::VARCHAR AS cell
    FROM named, json_each(json_merge_patch(attributes, json_object('stope', stope, 'pour_id', pour_id)))
    WHERE regexp_matches(key, '^(stope|pour_id|binder_pct|solids_pct|.*_(ratio|kg|kg_m3|parts))$')
),
differing AS (
    SELECT sample_key, name, max(value_id) AS value_id, string_agg(DISTINCT cell, ' and ' ORDER BY cell) AS cells
    FROM cells GROUP BY ALL HAVING count(DISTINCT cell) > 1
)
FROM differing
WHERE (SELECT count(DISTINCT sample_key) FROM differing)
    <= greatest(1, (SELECT count(DISTINCT sample_key) / 2 FROM named));
INSERT INTO findings
SELECT file_id, value_id, 'warn', 'sample differs', name, name, '',
    format('The rows of sample {} give {} as {}.', sample_id, name, cells),
    'Correct that cell, which changes the whole sample, or the id of a row of another sample.'
FROM split_samples JOIN records USING (value_id);
UPDATE records SET query = coalesce(query, 'held')
WHERE value_id IN (SELECT value_id FROM split_samples);
DROP TABLE split_samples;

CREATE VIEW current_values AS
FROM records WHERE status != 'replaced' AND state != 'analysis';

CREATE TABLE samples (
    sample_key VARCHAR PRIMARY KEY,
    sample_ref VARCHAR,
    sample_id VARCHAR,
    origin VARCHAR NOT NULL,
    cast_date DATE,
    stope VARCHAR,
    pour_id VARCHAR,
    pour_type VARCHAR,
    binder_lot VARCHAR,
    target_mpa DOUBLE,
    target_age_days DOUBLE,
    -- Its mix, materials and other columns, by name.
    attributes JSON NOT NULL
);

CREATE TABLE breaks (
    sample_key VARCHAR NOT NULL,
    planned_age_days DOUBLE NOT NULL,
    state VARCHAR NOT NULL CHECK (state IN ('due', 'made', 'lost', 'cancelled')),
    due_on DATE,
    -- Its first specimen; while it is due, its first pending one.
    value_id INTEGER NOT NULL,
    PRIMARY KEY (sample_key, planned_age_days)
);

CREATE TABLE specimens (
    lineage_id INTEGER PRIMARY KEY,
    sample_key VARCHAR NOT NULL,
    planned_age_days DOUBLE,
    -- The version that counts, and the one that waits for QA.
    accepted_value_id INTEGER,
    held_value_id INTEGER
);

-- A pour and a stope own nothing but their samples.
CREATE VIEW pours AS
SELECT stope, pour_id, pour_type, count(*) AS n_samples, min(cast_date) AS first_cast,
    max(cast_date) AS last_cast
FROM samples GROUP BY stope, pour_id, pour_type;

CREATE VIEW stopes AS
SELECT stope, count(*) AS n_pours, sum(n_samples)::INTEGER AS n_samples,
    min(first_cast) AS first_cast, max(last_cast) AS last_cast
FROM pours WHERE stope IS NOT NULL GROUP BY stope;

-- One row each time that a file is handed in, even one seen before.
CREATE TABLE files (
    file_id INTEGER NOT NULL,
    name VARCHAR NOT NULL,
    sha256 VARCHAR NOT NULL,
    channel VARCHAR NOT NULL CHECK (channel IN ('cli', 'upload', 'form', 'inbox', 'api')),
    who VARCHAR NOT NULL,
    received_at TIMESTAMP NOT NULL,
    -- The sender's own token, by which a double submit or a retry is known.
    request_key VARCHAR,
    state VARCHAR NOT NULL CHECK (state IN ('pending', 'stored', 'refused')),
    -- Why it was refused.
    reason VARCHAR,
    -- The workbook of which this file is an edition: the file_id of its first one.
    book_id INTEGER,
    counts JSON,
    -- How it was read: columns, unused headers and notes.
    reading JSON,
    -- Relative to the reports folder.
    report VARCHAR
);

-- One row per version of a strength value, a break still to come, or a material's analysis.
-- A recorded cell never changes: a correction is a new row of the same lineage. A lineage has at
-- most one accepted row and one held row.
CREATE TABLE records (
    value_id INTEGER NOT NULL,
    lineage_id INTEGER NOT NULL,
    state VARCHAR NOT NULL CHECK (state IN ('measured', 'pending', 'too_soft', 'analysis')),
    status VARCHAR NOT NULL CHECK (status IN ('accepted', 'held', 'rejected', 'replaced')),
    -- Why QA should look at it; NULL once answered.
    query VARCHAR CHECK (query IN ('held', 'correction', 'vanished', 'too_soft')),
    -- The latest edition of its workbook lacks it.
    absent BOOLEAN NOT NULL DEFAULT false,
    sample_key VARCHAR,
    -- sample_id without the differences that saving a file again can make.
    sample_ref VARCHAR,
    sample_id VARCHAR,
    specimen_id VARCHAR,
    pour_id VARCHAR,
    stope VARCHAR,
    binder_lot VARCHAR,
    operator VARCHAR,
    cast_date DATE,
    test_date DATE,
    age_days DOUBLE,
    ucs_mpa DOUBLE,
    target_mpa DOUBLE,
    -- The other canonical and declared columns, by name.
    attributes JSON NOT NULL,
    -- Undeclared columns as text, by header.
    extras JSON NOT NULL,
    file_id INTEGER NOT NULL,
    -- NULL for an entry through the form or the API.
    book_id INTEGER,
    source_sheet VARCHAR,
    source_row INTEGER,
    source_column VARCHAR,
    stored_at TIMESTAMP NOT NULL
);

CREATE VIEW current_values AS
FROM records WHERE status != 'replaced' AND state != 'analysis';

-- What happened to a record after its arrival.
CREATE TABLE record_events (
    value_id INTEGER NOT NULL,
    made_at TIMESTAMP NOT NULL,
    who VARCHAR NOT NULL,
    action VARCHAR NOT NULL,
    reason VARCHAR NOT NULL
);

CREATE TABLE findings (
    file_id INTEGER NOT NULL,
    value_id INTEGER NOT NULL,
    severity VARCHAR NOT NULL CHECK (severity IN ('hold', 'warn')),
    rule VARCHAR NOT NULL,
    -- The canonical name, and the header that the file gave it.
    "column" VARCHAR NOT NULL,
    header VARCHAR NOT NULL,
    value VARCHAR NOT NULL,
    message VARCHAR NOT NULL,
    remedy VARCHAR NOT NULL
);

CREATE TABLE results_revision (revision INTEGER NOT NULL);
INSERT INTO results_revision VALUES (0);

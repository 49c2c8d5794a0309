-- Every TIMESTAMP in the warehouse is UTC.

-- Every `sha256` column of another table names one of these.
CREATE TABLE blobs (
    blob_id INTEGER NOT NULL,
    sha256 VARCHAR NOT NULL
);

-- Compressed with zlib and cut short. A commit rewrites a table's last 122,880 rows, which with
-- one row for each content would be everything ever stored.
CREATE TABLE blob_pieces (
    blob_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    piece BLOB NOT NULL USING COMPRESSION uncompressed
);

CREATE TABLE runs (
    run_id INTEGER NOT NULL,
    kind VARCHAR NOT NULL,
    state VARCHAR NOT NULL CHECK (state IN ('running', 'done', 'failed')),
    started_at TIMESTAMP NOT NULL,
    finished_at TIMESTAMP,
    summary VARCHAR,
    flow_run_id VARCHAR
);

CREATE TABLE reports (
    report_id INTEGER NOT NULL,
    run_id INTEGER NOT NULL,
    kind VARCHAR NOT NULL,
    -- Relative to the reports folder, so that a site can move.
    path VARCHAR NOT NULL,
    -- What the page was made from; an equal basis needs no new page.
    basis VARCHAR NOT NULL,
    made_at TIMESTAMP NOT NULL
);

CREATE TABLE sign_offs (
    report_id INTEGER NOT NULL,
    signed_at TIMESTAMP NOT NULL,
    who VARCHAR NOT NULL,
    note VARCHAR NOT NULL,
    -- The page as it was signed: a rebuilt one would not be the one that QA saw.
    sha256 VARCHAR NOT NULL
);

CREATE TABLE audit (
    entry_id INTEGER NOT NULL,
    made_at TIMESTAMP NOT NULL,
    who VARCHAR NOT NULL,
    action VARCHAR NOT NULL,
    subject VARCHAR NOT NULL,
    reason VARCHAR NOT NULL
);

-- Queued in the same transaction as the event that they announce, and delivered afterwards.
CREATE TABLE notices (
    notice_id INTEGER NOT NULL,
    made_at TIMESTAMP NOT NULL,
    kind VARCHAR NOT NULL CHECK (kind IN ('alarm', 'failure', 'held', 'promotion')),
    title VARCHAR NOT NULL,
    body VARCHAR NOT NULL
);

-- Every TIMESTAMP in the warehouse is UTC.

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
    -- The page as it was signed, gzipped: a rebuilt one would not be the one that QA saw.
    page BLOB NOT NULL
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

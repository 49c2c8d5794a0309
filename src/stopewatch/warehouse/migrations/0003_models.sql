-- The tests that a tournament saw, as Parquet.
CREATE TABLE snapshots (
    data_hash VARCHAR NOT NULL,
    n_samples INTEGER NOT NULL,
    n_tests INTEGER NOT NULL,
    sha256 VARCHAR NOT NULL
);

CREATE TABLE models (
    model_id INTEGER NOT NULL,
    made_at TIMESTAMP NOT NULL,
    recipe VARCHAR NOT NULL,
    rmse_mpa DOUBLE NOT NULL,
    r2 DOUBLE,
    inputs JSON NOT NULL,
    data_hash VARCHAR NOT NULL,
    -- The results' revision when the snapshot was taken: later values were not trained on.
    revision BIGINT NOT NULL,
    sha256 VARCHAR NOT NULL
);

CREATE TABLE decisions (
    decision_id INTEGER NOT NULL,
    run_id INTEGER NOT NULL,
    made_at TIMESTAMP NOT NULL,
    decision VARCHAR NOT NULL
        CHECK (decision IN ('first', 'promote', 'refresh', 'keep', 'hold', 'skip')),
    reason VARCHAR NOT NULL,
    -- The champion when the decision was made, and the model that it made, if any.
    champion_id INTEGER,
    model_id INTEGER,
    -- The rest is set only where a tournament ran.
    data_hash VARCHAR,
    fingerprint VARCHAR,
    seed BIGINT,
    settings JSON,
    versions JSON,
    candidates JSON,
    evidence JSON
);

-- The newest row names the champion.
CREATE TABLE serving (
    entry_id INTEGER NOT NULL,
    model_id INTEGER NOT NULL,
    since TIMESTAMP NOT NULL,
    how VARCHAR NOT NULL,
    who VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    pinned BOOLEAN NOT NULL
);

-- Verdicts are worked out from the record whenever they are shown. These hold what people said.

-- An answer says what is being done about a failure. An acceptance lets its stope pass.
CREATE TABLE failure_statements (
    entry_id INTEGER NOT NULL,
    made_at TIMESTAMP NOT NULL,
    kind VARCHAR NOT NULL CHECK (kind IN ('answer', 'accept', 'withdraw')),
    sample_key VARCHAR NOT NULL,
    -- The failing tests, target and stope. A statement holds only while they are unchanged.
    shortfall VARCHAR NOT NULL,
    who VARCHAR NOT NULL,
    reason VARCHAR NOT NULL
);

-- What a stope record or a month's report rested on, as domain/verdicts/evidence.py writes it.
CREATE TABLE report_evidence (
    report_id INTEGER NOT NULL,
    -- The stope's name, or the month.
    subject VARCHAR NOT NULL,
    evidence JSON NOT NULL
);

-- What has been sent as an alert, so that it is sent once.
CREATE TABLE announcements (
    subject VARCHAR NOT NULL,
    made_at TIMESTAMP NOT NULL
);

-- Failures that arrived long before a site was upgraded to have verdicts need no answer.
CREATE TABLE verdicts_began AS SELECT make_timestamp(epoch_us(now())) AS began_at;

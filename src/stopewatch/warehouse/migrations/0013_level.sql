-- The chart now measures results against the champion's curve, so predictions need no second form.
ALTER TABLE predictions DROP COLUMN steady_mpa;
ALTER TABLE predictions DROP COLUMN scatter;
ALTER TABLE predictions DROP COLUMN doubt;
ALTER TABLE predictions DROP COLUMN n_trained;

-- Sentences on where the level stands, and on what declared changes have done.
ALTER TABLE standings ADD COLUMN notes JSON DEFAULT '[]';

-- A planned change of binder, ore or process. The level is free to step from the cast date `since`.
CREATE TABLE declared_changes (
    change_id INTEGER NOT NULL,
    since DATE NOT NULL,
    declared_at TIMESTAMP NOT NULL,
    who VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    withdrawn_at TIMESTAMP,
    -- What it did, in words and in figures. Both follow new results.
    finding VARCHAR,
    effect JSON NOT NULL DEFAULT '{}'
);

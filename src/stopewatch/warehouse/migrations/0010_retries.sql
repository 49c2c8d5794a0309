-- Hashes of the recipients at this address who have had the notice, so that a retry skips them.
ALTER TABLE deliveries ADD COLUMN reached VARCHAR[] DEFAULT [];

-- The refused files that stopped the process which read them, and that QA has yet to retry or drop.
CREATE TABLE set_aside (
    file_id INTEGER NOT NULL,
    made_at TIMESTAMP NOT NULL
);

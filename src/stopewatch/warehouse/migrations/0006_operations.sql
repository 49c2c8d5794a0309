-- One row for each notice and address, so that a retry reaches only those who missed it.
CREATE TABLE deliveries (
    notice_id INTEGER NOT NULL,
    -- A slow hash of the address, which is a secret.
    address_hash VARCHAR NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    attempted_at TIMESTAMP,
    delivered BOOLEAN NOT NULL DEFAULT false,
    problem VARCHAR
);

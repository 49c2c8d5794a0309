CREATE TABLE accounts (
    name VARCHAR NOT NULL,
    role VARCHAR NOT NULL CHECK (role IN ('viewer', 'lab', 'qa')),
    password_hash VARCHAR NOT NULL,
    made_at TIMESTAMP NOT NULL,
    -- A closed account stays, so that its name in the audit trail never comes to mean someone else.
    closed BOOLEAN NOT NULL
);

CREATE TABLE tokens (
    name VARCHAR NOT NULL,
    role VARCHAR NOT NULL CHECK (role IN ('viewer', 'lab')),
    sha256 VARCHAR NOT NULL,
    made_at TIMESTAMP NOT NULL,
    made_by VARCHAR NOT NULL,
    closed BOOLEAN NOT NULL
);

-- The values that an audit entry is about, through which it names and links their samples.
CREATE TABLE audit_values (
    entry_id INTEGER NOT NULL,
    value_id INTEGER NOT NULL
);

-- Until now they stood only in its subject, as in "values 4, 5, 6: Slump 210 to 120".
INSERT INTO audit_values
SELECT entry_id, unnest(string_split(listed, ', ')::INTEGER[])
FROM (SELECT entry_id, action, regexp_extract(subject, '^values? (\d+(, \d+)*)', 1) AS listed FROM audit)
WHERE listed != '' AND action IN ('release', 'keep both', 'reject', 'correct');

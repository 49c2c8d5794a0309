-- Browsers that signed in before this moment must sign in again.
ALTER TABLE accounts ADD COLUMN reopened_at TIMESTAMP;

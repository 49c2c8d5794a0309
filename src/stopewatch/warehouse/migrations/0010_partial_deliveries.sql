-- Hashes of the recipients at this address who have had the notice, so that a retry skips them.
ALTER TABLE deliveries ADD COLUMN reached VARCHAR[] DEFAULT [];

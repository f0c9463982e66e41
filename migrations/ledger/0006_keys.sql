-- A key lists its first 50 conflicts, and counts them all. Null in older rows, whose lists are whole.
ALTER TABLE ledger.keys ADD conflict_count bigint;

-- Pages are read from the key's end, so nothing needs to know where a refold will stop.
ALTER TABLE ledger.pages DROP has_count;

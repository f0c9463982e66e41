-- Stores key rows whose threshold changes stay as they are, and so are not sent.
INSERT INTO ledger.keys (ledger, item, location, opening, threshold, threshold_changes,
                         conflicts, conflict_count, shortage_close, shortage_threshold)
SELECT head.id, k.item, k.location, k.opening, k.threshold, k.threshold_changes,
       k.conflicts, k.conflict_count, k.shortage_close, k.shortage_threshold
FROM ledger.ledgers head, unnest($2::ledger.new_key[]) k
WHERE head.id = $1
ON CONFLICT (ledger, item, location) DO UPDATE
SET opening = excluded.opening,
    threshold = excluded.threshold,
    conflicts = excluded.conflicts,
    conflict_count = excluded.conflict_count,
    shortage_close = excluded.shortage_close,
    shortage_threshold = excluded.shortage_threshold

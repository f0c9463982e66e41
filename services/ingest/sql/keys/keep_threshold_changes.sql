-- Stores settings and key rows whose threshold changes stay as they are, and so are not sent. Parsing and compressing
-- a long list again would be most of the work. The settings of a key that has no row fail on NOT NULL.
WITH logged AS (
    INSERT INTO ledger.settings (ledger, commit, request, item, location,
                                 opening, threshold, threshold_changes, sender, override, changeset)
    SELECT $1, $2, s.request, s.item, s.location, s.opening, s.threshold,
           (SELECT threshold_changes FROM ledger.keys WHERE ledger = $1 AND item = s.item AND location = s.location),
           s.sender, s.override, s.changeset
    FROM unnest($3::ledger.new_settings[]) s
)
INSERT INTO ledger.keys (ledger, item, location, opening, threshold, threshold_changes,
                         conflicts, conflict_count, shortage_close, shortage_threshold)
SELECT $1, k.item, k.location, k.opening, k.threshold, k.threshold_changes,
       k.conflicts, k.conflict_count, k.shortage_close, k.shortage_threshold
FROM unnest($4::ledger.new_key[]) k
ON CONFLICT (ledger, item, location) DO UPDATE
SET opening = excluded.opening,
    threshold = excluded.threshold,
    conflicts = excluded.conflicts,
    conflict_count = excluded.conflict_count,
    shortage_close = excluded.shortage_close,
    shortage_threshold = excluded.shortage_threshold

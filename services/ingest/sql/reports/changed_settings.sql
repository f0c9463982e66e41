-- The keys that match $4 and $5, after the key $6, $7, that were given settings after the commit $2 and up to the
-- commit $3, with their settings at both times.
SELECT
    changed.item AS "item!: Name", changed.location AS "location!: Name",
    now.opening AS "opening!", now.threshold, now.threshold_changes AS "threshold_changes!: Json<ThresholdChanges>",
    now.commit AS "commit!", now.sender, now.changeset AS "changeset: Name",
    (SELECT committed_at FROM ledger.commits WHERE ledger = $1 AND commit = now.commit) AS "committed_at!",
    (
        SELECT override FROM ledger.settings
        WHERE ledger = $1 AND item = changed.item AND location = changed.location AND commit > $2 AND commit <= $3
          AND override IS NOT NULL
        ORDER BY commit DESC, request DESC
        LIMIT 1
    ) AS override_reason,
    old.opening AS "old_opening?", old.threshold AS "old_threshold?",
    old.threshold_changes AS "old_threshold_changes?: Json<ThresholdChanges>"
FROM (
    SELECT DISTINCT item, location FROM ledger.settings
    WHERE ledger = $1 AND commit > $2 AND commit <= $3
      AND ($4::text IS NULL OR item = $4) AND ($5::text IS NULL OR location = $5) AND (item, location) > ($6, $7)
    ORDER BY item, location
    LIMIT $8
) changed
CROSS JOIN LATERAL (
    SELECT opening, threshold, threshold_changes, commit, sender, changeset FROM ledger.settings
    WHERE ledger = $1 AND item = changed.item AND location = changed.location AND commit <= $3
    ORDER BY commit DESC, request DESC
    LIMIT 1
) now
LEFT JOIN LATERAL (
    SELECT opening, threshold, threshold_changes FROM ledger.settings
    WHERE ledger = $1 AND item = changed.item AND location = changed.location AND commit <= $2
    ORDER BY commit DESC, request DESC
    LIMIT 1
) old ON true
ORDER BY changed.item, changed.location

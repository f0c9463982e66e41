-- The keys that match $2 and $3, after the key $4, $5. With $7, only the blocked ones.
SELECT
    item AS "item: Name",
    location AS "location: Name",
    opening,
    threshold,
    threshold_changes AS "threshold_changes: Json<ThresholdChanges>",
    conflicts AS "conflicts: Json<Conflicts>",
    conflict_count
FROM ledger.keys
WHERE ledger = $1
  AND ($2::text IS NULL OR item = $2)
  AND ($3::text IS NULL OR location = $3)
  AND (item, location) > ($4, $5)
  AND (NOT $7 OR conflicts <> '[]')
ORDER BY item, location
LIMIT $6

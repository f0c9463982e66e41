-- Every change up to the commit $2, of the key $3, $4 or of all, in order.
SELECT
    s.item AS "item: Name", s.location AS "location: Name",
    s.opening, s.threshold, s.threshold_changes AS "threshold_changes: Json<ThresholdChanges>",
    s.commit, c.committed_at, s.sender, s.override AS override_reason, s.changeset AS "changeset: Name"
FROM ledger.settings s
JOIN ledger.commits c ON c.ledger = s.ledger AND c.commit = s.commit
WHERE s.ledger = $1 AND c.ledger = $1 AND s.commit <= $2
  AND ($3::text IS NULL OR s.item = $3 AND s.location = $4)
ORDER BY s.commit, s.request, s.item, s.location

SELECT
    id AS "id: Serial", state AS "state: RerunState", action AS "action: RerunAction",
    item AS "item: Name", location AS "location: Name", from_day, movement AS "movement: Name",
    reason, sender, requested_at, merged AS "merged: Json<Vec<MergedRequest>>",
    attempts, error, finished_at, commit, events, locked_day_changed, dismissed_by, dismissed_reason
FROM ledger.reruns
WHERE ledger = $1 AND id = ANY ($2)
ORDER BY item, location

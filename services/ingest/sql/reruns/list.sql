-- The reruns after the id $5 that match the key $2, $3 and the state $4.
SELECT
    id AS "id: Serial", state AS "state: RerunState", action AS "action: RerunAction",
    item AS "item: Name", location AS "location: Name", from_day, movement AS "movement: Name",
    reason, sender, requested_at, merged AS "merged: Json<Vec<MergedRequest>>",
    attempts, error, finished_at, commit, events, locked_day_changed, dismissed_by, dismissed_reason
FROM ledger.reruns
WHERE ledger = $1
  AND ($2::text IS NULL OR item = $2)
  AND ($3::text IS NULL OR location = $3 OR location = '' AND $3 = '*')
  AND ($4::text IS NULL OR state = (SELECT $4::text::ledger.rerun_state))
  AND ($4::text IS NULL OR $4 = 'done' OR state <> 'done') -- lets the partial index serve
  AND id > $5
ORDER BY id
LIMIT $6

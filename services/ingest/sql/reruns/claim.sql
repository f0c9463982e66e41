-- Takes the rerun $2 for $3 seconds, if it is still due, its ledger is not deleted, and nobody is at its row.
UPDATE ledger.reruns
SET state = 'running', fence = fence + 1, attempts = attempts + 1, due_at = now() + make_interval(secs => $3)
WHERE ledger = $1 AND id = (
    SELECT id FROM ledger.reruns
    WHERE ledger = $1 AND id = $2 AND state IN ('pending', 'running') AND due_at <= now()
        AND EXISTS (SELECT FROM ledger.ledgers WHERE id = $1 AND name IS NOT NULL)
    FOR UPDATE SKIP LOCKED
)
RETURNING
    (SELECT name FROM ledger.ledgers WHERE id = $1) AS "ledger_name!: LedgerName",
    item AS "item: Name", location AS "location: Name", action AS "action: RerunAction", from_day, fence, attempts

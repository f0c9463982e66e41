-- A row that is there already could not be read, or it would not have been made again.
INSERT INTO ledger.checkpoints (ledger, item, location, losses, after, commit, shifts, facts)
SELECT head.id, $2, $3, (SELECT count(*) FROM ledger.losses WHERE ledger = head.id AND ledger = $1), $4, $5, $6, $7
FROM ledger.ledgers head
WHERE head.id = $1
ON CONFLICT (ledger, item, location, losses, commit) DO UPDATE
SET after = excluded.after, shifts = excluded.shifts, facts = excluded.facts

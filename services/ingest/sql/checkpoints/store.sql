-- A row that is there already could not be read, or it would not have been made again.
INSERT INTO ledger.checkpoints (ledger, item, location, losses, after, commit, shifts, facts)
VALUES ($1, $2, $3, (SELECT count(*) FROM ledger.losses WHERE ledger = $1), $4, $5, $6, $7)
ON CONFLICT (ledger, item, location, losses, commit) DO UPDATE
SET after = excluded.after, shifts = excluded.shifts, facts = excluded.facts

-- Puts rows that stand in for lost events in the place of whatever is there.
INSERT INTO ledger.outbox (ledger, commit, after, through, first_item, last_item, events)
SELECT head.id, $2, lost.after, lost.through, '', '', lost.events
FROM ledger.ledgers head, unnest($3::bigint[], $4::bigint[], $5::bytea[]) AS lost (after, through, events)
WHERE head.id = $1
ON CONFLICT (ledger, through) DO UPDATE
SET commit = excluded.commit, after = excluded.after, first_item = '', last_item = '', events = excluded.events

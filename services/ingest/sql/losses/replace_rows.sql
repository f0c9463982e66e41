-- Puts rows that stand in for lost events in the place of whatever is there, and gives the bytes that were.
WITH unreadable AS (
    SELECT through, events FROM ledger.outbox WHERE ledger = $1 AND through = ANY ($4)
), replaced AS (
    INSERT INTO ledger.outbox (ledger, commit, after, through, first_item, last_item, events)
    SELECT $1, $2, lost.after, lost.through, '', '', lost.events
    FROM unnest($3::bigint[], $4::bigint[], $5::bytea[]) AS lost (after, through, events)
    ON CONFLICT (ledger, through) DO UPDATE
    SET commit = excluded.commit, after = excluded.after, first_item = '', last_item = '', events = excluded.events
)
SELECT events FROM unreadable ORDER BY through

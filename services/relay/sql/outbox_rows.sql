-- The rows that hold the events above $2 up to $3, each with its commit. A row has at most $4 events.
SELECT
    o.after,
    o.through,
    o.commit,
    o.events,
    c.commit_id AS "commit_id?",
    c.committed_at AS "committed_at?",
    c.sequence AS "commit_sequence?",
    c.backfill AS "backfill?"
FROM ledger.outbox o
LEFT JOIN LATERAL (
    SELECT commit_id, committed_at, sequence, backfill
    FROM ledger.commits
    WHERE ledger = $1 AND commit = o.commit
    LIMIT 1 -- keeps this a probe for each row, whatever the planner believes about the table's size
) c ON true
WHERE o.ledger = $1
    AND o.through > $2
    AND o.through < $3::bigint + $4::bigint
    AND o.after < $3::bigint
ORDER BY o.through

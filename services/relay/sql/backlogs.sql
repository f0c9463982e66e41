-- For each of the cursors $2, in their order: how many events lie beyond it, and when the first was committed.
SELECT
    head.name AS "ledger!",
    head.sequence - subscription.sequence AS "lag!",
    (
        SELECT committed_at
        FROM ledger.commits
        WHERE ledger = $1 AND commit = (
            SELECT commit
            FROM ledger.outbox
            WHERE ledger = $1 AND through > subscription.sequence
            ORDER BY through
            LIMIT 1
        )
    ) AS oldest_undelivered_at
FROM ledger.ledgers head
CROSS JOIN unnest($2::bigint[]) WITH ORDINALITY AS subscription (sequence, number)
WHERE head.id = $1 AND head.name IS NOT NULL
ORDER BY subscription.number

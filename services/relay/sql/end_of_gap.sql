-- Where the outbox goes on after the missing event $2: at its next row, or else at the ledger's head.
SELECT coalesce(
    (SELECT after FROM ledger.outbox WHERE ledger = $1 AND through > $2 ORDER BY through LIMIT 1),
    head.sequence
) AS "through!"
FROM ledger.ledgers head
WHERE head.id = $1

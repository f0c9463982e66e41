-- The ledger's head, if the subscription is active with the fence $3 and the cursor $4.
SELECT
    head.id, head.name AS "name!", head.time_zone, head.sequence,
    (head.valuation ->> 'sequence')::bigint AS valued_after
FROM ledger.ledgers head
CROSS JOIN ledger.subscriptions s
WHERE head.id = $1 AND head.name IS NOT NULL
    AND s.ledger = $1 AND s.name = $2 AND s.fence = $3 AND s.sequence = $4 AND s.state = 'active'

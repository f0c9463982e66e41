-- Extends relay $1's leases with the fences $2 by $3 seconds, and gives the fences that are still its own and active.
WITH renewed AS (
    UPDATE ledger.subscriptions
    SET lease_until = now() + make_interval(secs => $3)
    WHERE (ledger, name) IN (
        SELECT ledger, name
        FROM ledger.subscriptions
        WHERE relay = $1 AND fence = ANY ($2)
        FOR NO KEY UPDATE SKIP LOCKED
    )
)
SELECT fence
FROM ledger.subscriptions
WHERE relay = $1 AND fence = ANY ($2) AND state = 'active'

-- Frees relay $1's subscriptions with the fences $2. One that is locked is left for the next time.
UPDATE ledger.subscriptions
SET relay = NULL
WHERE (ledger, name) IN (
    SELECT ledger, name
    FROM ledger.subscriptions
    WHERE relay = $1 AND fence IN (SELECT unnest($2::bigint[]))
    FOR NO KEY UPDATE SKIP LOCKED
)

-- Leases up to $2 free subscriptions to relay $1.
UPDATE ledger.subscriptions
SET relay = $1,
    fence = nextval('ledger.fences')
WHERE (ledger, name) IN (
    SELECT ledger, name
    FROM ledger.subscriptions
    WHERE state = 'active'
        AND (relay IS NULL OR relay <> ALL (ARRAY(SELECT id FROM ledger.relays WHERE id = $1 OR alive_until >= now())))
    LIMIT $2
    FOR NO KEY UPDATE SKIP LOCKED
)
RETURNING
    ledger, name, fence,
    format, max_events, filter,
    epoch, sequence,
    batch_keys, batch_ends, batch_head, batch_cut_at,
    failures, failing_since,
    greatest(extract(epoch FROM next_attempt_at - now()), 0)::float8 AS "wait_seconds!"

-- Leases up to $2 free subscriptions to relay $1, for $3 seconds.
UPDATE ledger.subscriptions
SET relay = $1,
    fence = nextval('ledger.fences'),
    lease_until = now() + make_interval(secs => $3)
WHERE (ledger, name) IN (
    SELECT ledger, name
    FROM ledger.subscriptions
    WHERE state = 'active' AND (lease_until IS NULL OR lease_until < now())
    LIMIT $2
    FOR NO KEY UPDATE SKIP LOCKED
)
RETURNING
    ledger, name, fence,
    format, max_events, filter,
    epoch, sequence,
    batch_key, batch_through, batch_head, batch_cut_at,
    failures, failing_since,
    greatest(extract(epoch FROM next_attempt_at - now()), 0)::float8 AS "wait_seconds!"

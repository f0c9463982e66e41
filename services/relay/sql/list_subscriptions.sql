-- A page of a ledger's subscriptions: only the one named $2 if that is given, and after the name $3.
SELECT
    name, url, format, max_events, filter,
    state, epoch, sequence, resync_reason, needs_resync,
    failures, last_error, next_attempt_at, delivered_at,
    batch_keys IS NOT NULL AND next_attempt_at IS NULL
        AND EXISTS (SELECT FROM ledger.relays WHERE id = s.relay AND alive_until > now()) AS "in_flight!"
FROM ledger.subscriptions s
WHERE ledger = $1
    AND ($2::text IS NULL OR name = $2)
    AND name > $3
ORDER BY name
LIMIT $4

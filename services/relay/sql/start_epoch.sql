-- An epoch is the time in milliseconds, unless the subscription's or $3 is that high already.
UPDATE ledger.subscriptions
SET epoch = greatest(extract(epoch FROM now()) * 1000, epoch + 1, $3::bigint + 1),
    sequence = 0,
    resync_reason = $4,
    needs_resync = NULL,
    in_doubt = false
WHERE ledger = $1 AND name = $2

-- Stores the batch that is about to be sent, and says where it goes.
UPDATE ledger.subscriptions
SET batch_key = $5,
    batch_through = $6,
    batch_head = $7,
    batch_cut_at = $8,
    next_attempt_at = NULL
WHERE ledger = $1 AND name = $2 AND fence = $3 AND sequence = $4 AND state = 'active'
RETURNING
    url,
    secret,
    CASE WHEN old_secret_until > now() THEN old_secret END AS "old_secret: Secret"

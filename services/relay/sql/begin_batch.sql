-- Stores the batches that are about to be sent, and says where they go.
UPDATE ledger.subscriptions
SET batch_keys = $5,
    batch_ends = $6,
    batch_head = $7,
    batch_cut_at = $8,
    next_attempt_at = NULL
WHERE ledger = $1 AND name = $2 AND fence = $3 AND sequence = $4 AND state = 'active'
RETURNING
    url,
    secret,
    CASE WHEN old_secret_until > now() THEN old_secret END AS "old_secret: Secret"

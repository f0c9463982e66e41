-- The log is a ring: each attempt overwrites the one $4 before it.
WITH counted AS (
    UPDATE ledger.subscriptions
    SET attempts = attempts + 1
    WHERE ledger = $1 AND name = $2
    RETURNING ledger, name, attempts
)
INSERT INTO ledger.attempts (ledger, subscription, slot, number, attempt)
SELECT ledger, name, attempts % $4, attempts, $3
FROM counted
ON CONFLICT (ledger, subscription, slot) DO UPDATE
SET number = excluded.number, attempt = excluded.attempt

-- Moves the cursor from $4 to $5, and logs the attempt $6, if there was one, in a ring of $10.
-- After a failure the cursor stays, $7 is the error, $8 the seconds to wait, and $9 the state if it gives up.
WITH settled AS (
    UPDATE ledger.subscriptions
    SET sequence = $5::bigint,
        batch_key = CASE WHEN sequence = $5::bigint THEN batch_key END,
        batch_through = CASE WHEN sequence = $5::bigint THEN batch_through END,
        batch_head = CASE WHEN sequence = $5::bigint THEN batch_head END,
        batch_cut_at = CASE WHEN sequence = $5::bigint THEN batch_cut_at END,
        attempts = attempts + num_nonnulls($6::jsonb),
        delivered_at = CASE WHEN $6::jsonb IS NOT NULL AND $7::text IS NULL THEN now() ELSE delivered_at END,
        last_error = $7::text,
        failures = CASE WHEN $7::text IS NULL THEN 0 ELSE failures + 1 END,
        failing_since = CASE WHEN $7::text IS NOT NULL THEN coalesce(failing_since, now()) END,
        next_attempt_at = now() + make_interval(secs => $8),
        state = coalesce($9::text::ledger.subscription_state, state)
    WHERE ledger = $1 AND name = $2 AND fence = $3 AND sequence = $4
    RETURNING ledger, name, attempts, failures, failing_since
), logged AS (
    INSERT INTO ledger.attempts (ledger, subscription, slot, number, attempt)
    SELECT ledger, name, attempts % $10, attempts, $6::jsonb
    FROM settled
    WHERE $6::jsonb IS NOT NULL
    ON CONFLICT (ledger, subscription, slot) DO UPDATE
    SET number = excluded.number, attempt = excluded.attempt
)
SELECT failures, failing_since FROM settled

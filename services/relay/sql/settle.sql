-- Moves the cursor from $4 to $5, keeps the last $11 stored batches, and logs the attempts $6 in a ring of $10.
-- After a failure the cursor stays, $7 is the error, $8 the seconds to wait, and $9 the state if it gives up.
WITH settled AS (
    UPDATE ledger.subscriptions
    SET sequence = $5::bigint,
        batch_keys = CASE WHEN $11::integer > 0 THEN batch_keys[cardinality(batch_keys) - $11::integer + 1:] END,
        batch_ends = CASE WHEN $11::integer > 0 THEN batch_ends[cardinality(batch_ends) - $11::integer + 1:] END,
        batch_head = CASE WHEN $11::integer > 0 THEN batch_head END,
        batch_cut_at = CASE WHEN $11::integer > 0 THEN batch_cut_at END,
        attempts = attempts + cardinality($6::jsonb[]),
        delivered_at = CASE WHEN cardinality($6::jsonb[]) > 0 AND $7::text IS NULL THEN now() ELSE delivered_at END,
        last_error = $7::text,
        failures = CASE WHEN $7::text IS NULL THEN 0 ELSE failures + 1 END,
        failing_since = CASE WHEN $7::text IS NOT NULL THEN coalesce(failing_since, now()) END,
        next_attempt_at = now() + make_interval(secs => $8),
        state = coalesce($9::text::ledger.subscription_state, state)
    WHERE ledger = $1 AND name = $2 AND fence = $3 AND sequence = $4
    RETURNING ledger, name, attempts - cardinality($6::jsonb[]) AS earlier_attempts, failures, failing_since
), logged AS (
    INSERT INTO ledger.attempts (ledger, subscription, slot, number, attempt)
    SELECT ledger, name, (earlier_attempts + made.place) % $10, earlier_attempts + made.place, made.attempt
    FROM settled
    CROSS JOIN unnest($6::jsonb[]) WITH ORDINALITY AS made (attempt, place)
    ON CONFLICT (ledger, subscription, slot) DO UPDATE
    SET number = excluded.number, attempt = excluded.attempt
)
SELECT failures, failing_since FROM settled

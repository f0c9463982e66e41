-- Says that relay $1 lives for $2 more seconds, and counts what there is to share.
WITH alive AS (
    INSERT INTO ledger.relays (id, alive_until)
    VALUES ($1, now() + make_interval(secs => $2))
    ON CONFLICT (id) DO UPDATE SET alive_until = excluded.alive_until
)
SELECT
    (SELECT count(*) FROM ledger.subscriptions WHERE state = 'active') AS "subscriptions!",
    (SELECT count(*) + 1 FROM ledger.relays WHERE id <> $1 AND alive_until >= now()) AS "relays!"

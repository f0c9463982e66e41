-- Extends all of relay $1's leases by $2 seconds, and gives the other relays that are alive.
WITH alive AS (
    INSERT INTO ledger.relays (id, alive_until)
    VALUES ($1, now() + make_interval(secs => $2))
    ON CONFLICT (id) DO UPDATE SET alive_until = excluded.alive_until
)
SELECT id FROM ledger.relays WHERE id <> $1 AND alive_until >= now()

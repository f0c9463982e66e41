-- The server as it is, and as the relays last saw it. A WAL file's name starts with its timeline, in hexadecimal.
SELECT
    ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::bigint AS "timeline!",
    current_setting('synchronous_standby_names') <> ''
        AND current_setting('synchronous_commit') NOT IN ('off', 'local') AS "is_synchronous!",
    timeline AS last_timeline,
    is_synchronous AS was_synchronous,
    relays_started,
    extract(epoch FROM now() - roll_call_since)::float8 AS roll_call_seconds
FROM ledger.server

-- What the monitor knows of a server. $1 is the service's schema. Waiting for a standby counts as work for $2 seconds.
WITH working AS (
    SELECT pid,
           application_name,
           wait_event,
           extract(epoch FROM clock_timestamp() - coalesce(xact_start, query_start, backend_start))::float8 AS seconds,
           extract(epoch FROM clock_timestamp() - query_start)::float8 AS statement_seconds
    FROM pg_stat_activity
    WHERE datname = current_database()
      AND usename = session_user
      AND starts_with(application_name, 'refold ')
      AND pid <> pg_backend_pid()
      AND NOT starts_with(state, 'idle')
      AND wait_event_type IS DISTINCT FROM 'Client'
), own AS (
    SELECT pid, seconds
    FROM working
    WHERE application_name = current_setting('application_name')
      AND (wait_event = 'SyncRep' AND statement_seconds > $2) IS NOT TRUE
)
SELECT current_setting('transaction_read_only') = 'off' AS "is_writable!",
       (SELECT c.oid::bigint
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE n.nspname = $1::text::name AND c.relname = 'migrations') AS schema_oid,
       to_regclass('pg_dist_partition') IS NOT NULL AS "has_citus!",
       ARRAY(SELECT pid FROM own WHERE seconds IS NOT NULL ORDER BY pid) AS "working_pids!",
       ARRAY(SELECT seconds FROM own WHERE seconds IS NOT NULL ORDER BY pid) AS "working_seconds!",
       max(statement_seconds) FILTER (WHERE wait_event = 'SyncRep') AS longest_standby_wait
FROM working

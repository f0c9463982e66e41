-- Ends the sessions $1, whose connections this process cut $2 seconds ago, once they wait for their client.
-- One that waits for a standby must go on waiting: ending it would show its commit before that is safe.
SELECT pg_terminate_backend(pid)
FROM pg_stat_activity
JOIN unnest($1::int[], $2::float8[]) AS abandoned (pid, seconds) USING (pid)
WHERE datname = current_database()
  AND usename = session_user
  AND application_name = current_setting('application_name')
  AND wait_event_type = 'Client'
  AND backend_start < clock_timestamp() - make_interval(secs => seconds)

-- Gives the settings named in $1 the values in $2, for the session.
SELECT set_config(name, value, false)
FROM unnest($1::text[], $2::text[]) AS setting (name, value)
UNION ALL
-- A reply promises that its commit is durable. A stronger level that the operator has chosen stays.
SELECT set_config('synchronous_commit', 'on', false)
WHERE current_setting('synchronous_commit') = 'off'

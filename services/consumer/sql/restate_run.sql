-- Restates one key's balances from day $6 to day $7, where version $9 is above the stored one, and gives those days.
-- $8 is a JSON array with a close, or null, for each day from $6 on.
WITH restated AS (
    UPDATE view.facts
    SET earlier_version = version,
        earlier_close = close,
        withdrawn = false,
        close = ($8::jsonb ->> (day - $6::date))::numeric,
        version = $9,
        committed_at = $10,
        cause = $11,
        cause_id = $12,
        cause_revision = $13
    WHERE ledger = $1 AND pass = $2
        AND kind = $3 AND item = $4 AND location = $5
        AND day BETWEEN $6 AND $7
        AND version < $9
        AND $8::jsonb ->> (day - $6::date) IS NOT NULL
    RETURNING day
)
SELECT ARRAY(SELECT day FROM restated ORDER BY day) AS "days!: Vec<Day>"

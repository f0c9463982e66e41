-- Restates one key's balances, or one item's values, from day $6 to day $7, where version $9 is above the stored one,
-- and gives those days. Either $8 has the closes or $14 the values: a JSON array with one, or null, for each day.
WITH restated AS (
    UPDATE view.facts
    SET earlier_version = version,
        earlier_close = close,
        withdrawn = false,
        close = ($8::jsonb ->> (day - $6::date))::numeric,
        valuation = $14::jsonb -> (day - $6::date),
        version = $9,
        committed_at = $10,
        cause = $11,
        cause_id = $12,
        cause_revision = $13
    WHERE ledger = $1 AND pass = $2
        AND kind = $3 AND item = $4 AND location = $5
        AND day BETWEEN $6 AND $7
        AND version < $9
        AND jsonb_typeof(coalesce($8::jsonb, $14::jsonb) -> (day - $6::date)) <> 'null'
    RETURNING day
)
SELECT ARRAY(SELECT day FROM restated ORDER BY day) AS "days!: Vec<Day>"

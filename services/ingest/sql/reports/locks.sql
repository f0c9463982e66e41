-- The moves of the period lock after the one numbered $4, made up to the commit $2 and the time $3.
SELECT number AS "number!", closed_through, commit, set_at, sender, override AS override_reason
FROM (
    SELECT row_number() OVER (ORDER BY id) AS number, closed_through, commit, set_at, sender, override
    FROM ledger.period_locks
    WHERE ledger = $1
) moves
WHERE commit <= $2 AND ($3::timestamptz IS NULL OR set_at <= $3) AND number > $4
ORDER BY number
LIMIT $5

-- A page of items' daily values. $3 is the kind of a value, and $4 that of an item's state.
-- A null filter lets everything through.
SELECT
    f.item, f.location, f.day, f.version, f.withdrawn, f.close, f.threshold, f.state, f.valuation,
    f.committed_at, f.cause, f.cause_id, f.cause_revision, f.earlier_version, f.earlier_close,
    EXISTS (
        SELECT FROM view.facts i
        WHERE i.ledger = $1 AND i.pass = $2
            AND i.kind = $4 AND i.item = f.item
            AND i.valuation ->> 'status' = 'blocked'
    ) AS "is_blocked!"
FROM view.facts f
WHERE f.ledger = $1 AND f.pass = $2 AND f.kind = $3
    AND ($5::text IS NULL OR (f.item = $5 AND f.location = '*'))
    AND f.day BETWEEN $6 AND $7
    AND ($8 OR NOT f.withdrawn)
    AND ($9::text IS NULL OR (f.item, f.location, f.day) > ($9, '*', $10))
ORDER BY f.item, f.location, f.day
LIMIT $11

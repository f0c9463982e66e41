-- A page of keys' facts of kind $3. A null filter lets everything through.
SELECT
    f.item, f.location, f.day, f.version, f.withdrawn, f.close, f.threshold, f.state, f.valuation,
    f.committed_at, f.cause, f.cause_id, f.cause_revision, f.earlier_version, f.earlier_close,
    EXISTS (
        SELECT FROM view.facts k
        WHERE k.ledger = $1 AND k.pass = $2
            AND k.item = f.item AND k.location = f.location
            AND k.state -> 'conflicts' <> '[]'
    ) AS "is_blocked!"
FROM view.facts f
WHERE f.ledger = $1 AND f.pass = $2 AND f.kind = $3
    AND ($4::text IS NULL OR f.item = $4)
    AND ($5::text IS NULL OR f.location = $5)
    AND f.day BETWEEN $6 AND $7
    AND ($8 OR NOT f.withdrawn)
    AND ($9::text IS NULL OR (f.item, f.location, f.day) > ($9, $10, $11))
ORDER BY f.item, f.location, f.day
LIMIT $12

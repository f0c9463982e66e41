-- A page of the blocked keys, after the key ($3, $4) if that is given.
SELECT
    f.item, f.location, f.day, f.version, f.withdrawn, f.close, f.threshold, f.state, f.valuation,
    f.committed_at, f.cause, f.cause_id, f.cause_revision, f.earlier_version, f.earlier_close,
    true AS "is_blocked!"
FROM view.facts f
WHERE f.ledger = $1 AND f.pass = $2
    AND f.state -> 'conflicts' <> '[]'
    AND ($3::text IS NULL OR (f.item, f.location) > ($3, $4))
ORDER BY f.item, f.location
LIMIT $5

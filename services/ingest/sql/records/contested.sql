-- The records that block the key $2, $3: each names it, and is one of several contents of its id's highest revision.
SELECT r.id AS "id!: Name", r.day AS "day!"
FROM (
    (SELECT id, revision, day FROM ledger.records WHERE ledger = $1 AND item = $2 AND location = $3 ORDER BY day)
    UNION ALL
    (SELECT id, revision, day FROM ledger.records WHERE ledger = $1 AND item = $2 AND to_location = $3 ORDER BY day)
) r
CROSS JOIN LATERAL (
    SELECT revision, variant FROM ledger.records
    WHERE ledger = $1 AND id = r.id
    ORDER BY revision DESC, variant DESC
    LIMIT 1
) top
WHERE r.revision = top.revision AND top.variant > 0
ORDER BY r.id

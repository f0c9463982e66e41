-- Those of the ids $2 whose highest revision is a cancel.
SELECT wanted.id AS "id!: Name"
FROM unnest($2::text[]) AS wanted (id)
WHERE (
    SELECT type FROM ledger.records WHERE ledger = $1 AND id = wanted.id
    ORDER BY revision DESC, variant DESC
    LIMIT 1
) = 'cancel'

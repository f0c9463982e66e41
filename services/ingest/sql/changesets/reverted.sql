-- Those of the movements $2 and the documents $3 whose highest revision a revert wrote.
SELECT top.id AS "id!: Name", top.is_document AS "is_document!"
FROM (
    SELECT wanted.id, false AS is_document, (
        SELECT changeset FROM ledger.records WHERE ledger = $1 AND id = wanted.id
        ORDER BY revision DESC, variant DESC
        LIMIT 1
    )
    FROM unnest($2::text[]) AS wanted (id)
    UNION ALL
    SELECT wanted.id, true, (
        SELECT changeset FROM ledger.documents WHERE ledger = $1 AND id = wanted.id
        ORDER BY revision DESC, variant DESC
        LIMIT 1
    )
    FROM unnest($3::text[]) AS wanted (id)
) top
WHERE EXISTS (SELECT FROM ledger.changesets WHERE ledger = $1 AND reverts IS NOT NULL)
  AND top.changeset = ANY (ARRAY(SELECT name FROM ledger.changesets WHERE ledger = $1 AND reverts IS NOT NULL))

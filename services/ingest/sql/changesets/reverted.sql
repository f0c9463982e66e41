-- For those of the movements $2 and the documents $3 that a revert has written: the last revision that one wrote, and
-- the highest one that is neither a revert nor reverted.
WITH reverts AS (
    SELECT name, reverts FROM ledger.changesets WHERE ledger = $1 AND reverts IS NOT NULL
), versions AS (
    SELECT wanted.id, false AS is_document, stored.revision, stored.changeset
    FROM unnest($2::text[]) AS wanted (id)
    CROSS JOIN LATERAL (
        SELECT revision, changeset FROM ledger.records WHERE ledger = $1 AND id = wanted.id
        OFFSET 0 -- keeps this a probe for each id
    ) stored
    UNION ALL
    SELECT wanted.id, true, stored.revision, stored.changeset
    FROM unnest($3::text[]) AS wanted (id)
    CROSS JOIN LATERAL (
        SELECT revision, changeset FROM ledger.documents WHERE ledger = $1 AND id = wanted.id
        OFFSET 0
    ) stored
)
SELECT
    id AS "id!: Name",
    is_document AS "is_document!",
    max(revision) FILTER (WHERE changeset IN (SELECT name FROM reverts)) AS "revision!: Revision",
    max(revision) FILTER (
        WHERE changeset IS NULL OR changeset NOT IN (SELECT name FROM reverts UNION SELECT reverts FROM reverts)
    ) AS "standing: Revision"
FROM versions
WHERE EXISTS (SELECT FROM reverts)
GROUP BY id, is_document
HAVING bool_or(changeset IN (SELECT name FROM reverts))

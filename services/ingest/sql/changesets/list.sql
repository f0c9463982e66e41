-- The changesets after the name $3, or only $2.
SELECT c.name AS "name: Name", c.first_commit, c.last_commit, c.records, c.documents, c.settings,
       c.sender, c.reverts AS "reverts: Name", c.reason,
       (SELECT committed_at FROM ledger.commits WHERE ledger = $1 AND commit = c.first_commit) AS first_committed_at,
       (SELECT committed_at FROM ledger.commits WHERE ledger = $1 AND commit = c.last_commit) AS last_committed_at,
       (
           SELECT name FROM ledger.changesets WHERE ledger = $1 AND reverts = c.name
           ORDER BY last_commit DESC
           LIMIT 1
       ) AS "reverted_by: Name"
FROM ledger.changesets c
WHERE c.ledger = $1 AND ($2::text IS NULL OR c.name = $2) AND c.name > $3
ORDER BY c.name
LIMIT $4

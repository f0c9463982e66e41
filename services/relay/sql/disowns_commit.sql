SELECT
    head.commit < $2 OR EXISTS (
        SELECT FROM ledger.commits
        WHERE ledger = $1 AND commit = $2 AND commit_id IS DISTINCT FROM $3
    ) AS "disowns!"
FROM ledger.ledgers head
WHERE head.id = $1
